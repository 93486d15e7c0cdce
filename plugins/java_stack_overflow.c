/* An uncaught StackOverflowError, and the recursion that filled the Java stack. */
#include <j9triage/plugin.h>

static constexpr uint32_t MAX_LISTED_FRAME_COUNT = 8;

static bool is_native_overflow(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(message, failure->messages)
        if (j9t_has(*message, "operating system stack overflow"))
            return true;
    return false;
}

/* Returns the first frame of the cycle that takes the most frames, or nullptr. */
static const struct j9t_java_frame *find_deepest_recursion(const j9t_java_stack *stack)
{
    const struct j9t_java_frame *deepest = nullptr;
    uint64_t deepest_frame_count = 0;
    J9T_FOR_EACH(frame, *stack) {
        const uint64_t frame_count = (uint64_t)frame->cycle.length * frame->cycle.repeats;
        if (frame->cycle.repeats > 1 && frame_count > deepest_frame_count) {
            deepest = frame;
            deepest_frame_count = frame_count;
        }
    }
    return deepest;
}

static const char *format_method(struct j9t_context *context, const struct j9t_java_frame *frame)
{
    return J9T_FORMAT(context, "%s.%s", frame->class_name, frame->method);
}

/* The stack overflows at any point of the cycle, so the method that sorts first names it in every run. */
static const char *name_cycle(struct j9t_context *context, const struct j9t_java_frame *first)
{
    const char *name = format_method(context, first);
    for (uint32_t i = 1; i < first->cycle.length; i++) {
        const char *other = format_method(context, first + i);
        name = strcmp(other, name) < 0 ? other : name;
    }
    return name;
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->kind != J9T_FAILURE_EXCEPTION || !j9t_is(failure->exception, "java/lang/StackOverflowError") ||
        is_native_overflow(failure))
        return;
    const struct j9t_java_frame *first = find_deepest_recursion(&failure->java_stack);
    if (!first) {
        J9T_REPORT(context, J9T_CAUSE, J9T_CERTAIN,
                   "A thread ran out of Java stack. Its printed frames show no recursion.");
        J9T_ADVISE(context, "Raise the size of Java stacks with `-Xss`, as in `-Xss4m`.");
        return;
    }
    const char *name = name_cycle(context, first);
    J9T_REPORT(context, J9T_CAUSE, J9T_CERTAIN, "A recursion through %s filled the Java stack.", name)->culprit = name;
    const char *cycle = format_method(context, first);
    for (uint32_t i = 1; i < first->cycle.length && i < MAX_LISTED_FRAME_COUNT; i++)
        cycle = J9T_FORMAT(context, "%s, %s", cycle, format_method(context, first + i));
    J9T_EVIDENCE(context, "These frames repeat at least %u times: %s%s.", first->cycle.repeats, cycle,
                 first->cycle.length > MAX_LISTED_FRAME_COUNT ? " and others" : "");
    J9T_ADVISE(context, "Find why the recursion through %s does not end. A cycle in the data is a common cause.", name);
    J9T_ADVISE(context, "If it is meant to go this deep, raise the size of Java stacks with `-Xss`, as in `-Xss4m`.");
}

static const struct j9t_signature signatures[] = {{
    .id = "java-stack-overflow",
    .title = "A thread ran out of Java stack",
    .explanation = "An uncaught StackOverflowError with its stack trace, or the dump event for one. One that the "
                   "application caught and logged does not match, nor one in a log that goes on to report a "
                   "successful build.",
    .url = "https://eclipse.dev/openj9/docs/xss/",
    .specificity = J9T_BY_MESSAGE,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
