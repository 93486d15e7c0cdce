/*
 * A j9triage plugin to copy. It needs only the installed headers:
 *
 *     cc -shared -fPIC -o example.so example.c
 *     j9triage --plugin ./example.so core.dmp
 */
#include <j9triage/plugin.h>

/* Our shop's code must never reach a crash, so name its innermost frame. */
static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->kind == J9T_FAILURE_NONE)
        return;
    J9T_FOR_EACH(frame, failure->java_stack) {
        if (!frame->class_name || strncmp(frame->class_name, "demo/", strlen("demo/")) != 0)
            continue;
        struct j9t_finding *finding = J9T_REPORT(context, J9T_OBSERVATION, J9T_CERTAIN, "The shop's %s.%s was running.",
                                                 frame->class_name, frame->method);
        finding->culprit = frame->class_name;
        /* A log has no core behind it. */
        if (context->core)
            J9T_EVIDENCE(context, "The JVM had %zu threads.", context->core->threads(context).count);
        J9T_ADVISE(context, "Tell the shop's team.");
        return;
    }
}

static const struct j9t_signature signatures[] = {{
    .id = "example-shop-frame",
    .title = "The shop's code was running",
    .explanation = "A class of the package demo on the failing thread's Java stack.",
    .specificity = J9T_BY_FRAME,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
