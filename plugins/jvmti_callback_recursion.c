#include <j9triage/plugin.h>

#include <inttypes.h>

#define URL "https://github.com/eclipse-openj9/openj9/issues/16229"
#define FIXED_IN "0.36.0"
/* A few nested callbacks are ordinary. */
enum {
    FIX_DATE = 20221115,
    MIN_REPEAT_COUNT = 16,
    AFFECTED_JAVA = 19,
    MAX_CALLBACK_SIZE = 1 << 14,
    MAX_NAMED_COUNT = 12
};

struct recursion {
    j9t_native_stack frames; /* one iteration of the cycle */
    const struct j9t_native_frame *agent;
    const char *event;
    bool is_callback_on_stack;
};

static const struct j9t_native_frame *find_frame(const j9t_native_stack *frames, const char *module, const char *symbol)
{
    J9T_FOR_EACH(frame, *frames)
        if (j9t_has(frame->module, module) && (!symbol || j9t_has(frame->symbol, symbol)))
            return frame;
    return nullptr;
}

/* The callback whose code holds a return address of the cycle: the nearest that starts below one. */
static void find_callback(struct j9t_context *context, struct recursion *recursion)
{
    const j9t_bindings callbacks = context->core->jvmti_callbacks(context);
    uint64_t nearest = MAX_CALLBACK_SIZE;
    J9T_FOR_EACH(callback, callbacks) {
        J9T_FOR_EACH(frame, recursion->frames) {
            const uint64_t distance = frame->pc.value - callback->function.pc.value;
            if (j9t_is(frame->module, callback->function.module) && distance < nearest) {
                nearest = distance;
                *recursion = (struct recursion){recursion->frames, frame, callback->name, true};
            }
        }
    }
}

/* Without a core, or where the callback left no frame, the JVM's own hook names the event. */
static void find_hook(struct recursion *recursion)
{
    static const char prefix[] = "jvmtiHook";
    const struct j9t_native_frame *hook = find_frame(&recursion->frames, "j9jvmti", prefix);
    if (!hook)
        return;
    const char *event = strstr(hook->symbol, prefix) + strlen(prefix);
    recursion->event = j9t_has(event, "MethodEnter") ? "MethodEntry" : event;
    J9T_FOR_EACH(frame, recursion->frames)
        if (frame->owner == J9T_OWNER_THIRD_PARTY)
            recursion->agent = frame;
}

static struct recursion find_recursion(struct j9t_context *context)
{
    const j9t_native_stack *stack = &context->incident->failure.native_stack;
    for (size_t i = 0; i < stack->count; i++) {
        const struct j9t_cycle cycle = stack->items[i].cycle;
        struct recursion recursion = {.frames = {stack->items + i, cycle.length}};
        if (cycle.repeats < MIN_REPEAT_COUNT || cycle.length > stack->count - i ||
            !find_frame(&recursion.frames, "j9jvmti", nullptr))
            continue;
        if (context->core)
            find_callback(context, &recursion);
        if (!recursion.event)
            find_hook(&recursion);
        if (recursion.event)
            return recursion;
    }
    return (struct recursion){0};
}

/* From the agent on, as the calls were made. Frames without a name are shown by their library, once. */
static const char *describe_cycle(struct j9t_context *context, const struct recursion *recursion)
{
    const j9t_native_stack *frames = &recursion->frames;
    const size_t first = recursion->agent ? (size_t)(recursion->agent - frames->items) : frames->count - 1;
    const char *text = "", *previous = nullptr;
    for (size_t step = 0, named = 0; step < frames->count; step++) {
        const struct j9t_native_frame *frame = &frames->items[(first + frames->count - step) % frames->count];
        const char *name = frame->symbol ?: frame->module;
        if (!name || j9t_is(name, previous))
            continue;
        if (named++ == MAX_NAMED_COUNT)
            return J9T_FORMAT(context, "%s > ...", text);
        text = J9T_FORMAT(context, "%s%s%.*s", text, *text ? " > " : "", (int)strcspn(name, "("), name);
        previous = name;
    }
    return text;
}

/* One irregular iteration, as when a StackOverflowError is created, splits a recursion into several folded runs. */
#define TIMES_ON_STACK(stack, is_same)                              \
    ({                                                              \
        uint64_t times = 0;                                         \
        struct j9t_cycle run = {0};                                 \
        J9T_FOR_EACH(frame, stack) {                                \
            run = frame->cycle.length ? frame->cycle : run;         \
            times += !(is_same) ? 0 : run.length ? run.repeats : 1; \
            run.length -= run.length > 0;                           \
        }                                                           \
        times;                                                      \
    })

static uint64_t count_iterations(const struct j9t_failure *failure, const struct recursion *recursion)
{
    const struct j9t_native_frame *mark = recursion->agent ?: recursion->frames.items;
    return TIMES_ON_STACK(failure->native_stack,
                          frame->pc.value == mark->pc.value && j9t_is(frame->module, mark->module));
}

static void describe_java_side(struct j9t_context *context)
{
    const j9t_java_stack *stack = &context->incident->failure.java_stack;
    J9T_FOR_EACH(mark, *stack) {
        if (mark->cycle.repeats < MIN_REPEAT_COUNT || !mark->class_name)
            continue;
        J9T_EVIDENCE(
            context, "%s.%s is on the Java stack %" PRIu64 " times.", mark->class_name, mark->method,
            TIMES_ON_STACK(*stack, j9t_is(frame->class_name, mark->class_name) && j9t_is(frame->method, mark->method)));
        return;
    }
}

static void advise(struct j9t_context *context, struct j9t_finding *finding, const char *event)
{
    const struct j9t_number java = context->incident->vm.java_version;
    const enum j9t_answer is_old = context->host->is_older_than(context, FIXED_IN, FIX_DATE);
    const bool is_other_java = java.known && java.value != AFFECTED_JAVA;
    const enum j9t_answer applies = is_old == J9T_NO || is_other_java ? J9T_NO : java.known ? is_old : J9T_UNKNOWN;
    finding->upstream = (struct j9t_upstream){URL, FIXED_IN, applies};
    if (applies != J9T_NO)
        J9T_ADVISE(context, "On Java 19, upgrade to OpenJ9 " FIXED_IN
                            " or later: before that, GetThreadInfo itself ran Java code.");
    J9T_ADVISE(context,
               "Guard the %s callback against re-entry with a thread-local flag, or disable the event for the "
               "thread while the callback calls Java.",
               event);
    J9T_ADVISE(context, "A larger stack (`-Xmso`) does not help with infinite recursion.");
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct recursion recursion = find_recursion(context);
    if (!recursion.event || !recursion.frames.items)
        return;
    const bool has_overflowed = failure->native_stack_exhausted == J9T_YES;
    const bool is_cause =
        has_overflowed || (j9t_is(failure->signal, "SIGSEGV") && failure->native_stack_exhausted == J9T_UNKNOWN);
    const char *agent = recursion.agent ? recursion.agent->module : nullptr;
    const uint64_t repeats = count_iterations(failure, &recursion);
    struct j9t_finding *finding = J9T_REPORT(
        context, is_cause ? J9T_CAUSE : J9T_OBSERVATION,
        has_overflowed && recursion.is_callback_on_stack ? J9T_CERTAIN : J9T_LIKELY,
        "The %s callback of %s triggers its own JVMTI event recursively. It nested %" PRIu64 " times%s.",
        recursion.event, agent ?: "an agent", repeats, is_cause ? ", until the native stack overflowed" : "");
    finding->culprit = agent;
    J9T_EVIDENCE(context, "A cycle of %zu native frames repeats %" PRIu64 " times: %s.", recursion.frames.count,
                 repeats, describe_cycle(context, &recursion));
    if (recursion.is_callback_on_stack && recursion.agent)
        J9T_EVIDENCE(context, "%s is in the function that is registered for %s.",
                     j9t_frame_label(context, recursion.agent), recursion.event);
    describe_java_side(context);
    advise(context, finding, recursion.event);
}

static const struct j9t_signature signatures[] = {{
    .id = "jvmti-callback-recursion",
    .title = "A JVMTI callback triggers its own event recursively",
    .explanation =
        "A cycle in the native stack that repeats at least 16 times, and passes through the JVMTI library and "
        "a registered callback. Deep recursion with no callback in it, and a few nested callbacks, do not "
        "match. The upstream bug is one way into this, on Java 19 only.",
    .url = URL,
    .specificity = J9T_ONE_BUG,
    .implies = "native-stack-overflow",
    .examine = examine,
}};

J9T_PLUGIN(signatures);
