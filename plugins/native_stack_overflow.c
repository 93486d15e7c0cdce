#include <j9triage/plugin.h>

#include <inttypes.h>

enum { NEAR_BELOW = 32 << 10, NEAR_ABOVE = 16 << 10, MIN_INFINITE_REPEAT_COUNT = 200 };

static struct j9t_number get_stack_pointer(const struct j9t_incident *incident)
{
    const char *arch = incident->vm.arch;
    const char *name = j9t_has(arch, "ppc") ? "r1" : j9t_is(arch, "s390x") ? "r15" : "sp";
    J9T_FOR_EACH(value, incident->failure.registers)
        if (j9t_is(value->name, name) || j9t_is(value->name, "rsp") || j9t_is(value->name, "esp"))
            return J9T_KNOWN(value->value);
    return (struct j9t_number){0};
}

/* All that a log can show. Compiled code on x86 keeps the stack pointer in the Java stack, so it does not count. */
static bool faulted_beside_stack_pointer(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    const struct j9t_number sp = get_stack_pointer(incident);
    const bool is_fault =
        j9t_is(failure->signal, "SIGSEGV") || (j9t_is(failure->signal, "SIGBUS") && j9t_is(incident->vm.os, "macOS"));
    return is_fault && failure->native_stack_exhausted == J9T_UNKNOWN && !failure->compiled_method &&
           failure->fault_address.known && sp.value > NEAR_BELOW && failure->fault_address.value != failure->pc.value &&
           failure->fault_address.value - (sp.value - NEAR_BELOW) < NEAR_BELOW + NEAR_ABOVE;
}

static bool has_overflow_message(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(message, failure->messages)
        if (j9t_has(*message, "operating system stack overflow"))
            return true;
    return false;
}

/* The first frame of the cycle that takes the most frames, or nullptr. */
static const struct j9t_native_frame *find_deepest_recursion(const j9t_native_stack *stack)
{
    const struct j9t_native_frame *deepest = nullptr;
    uint64_t max_frame_count = 0;
    J9T_FOR_EACH(frame, *stack) {
        const uint64_t frames = (uint64_t)frame->cycle.length * frame->cycle.repeats;
        deepest = frames > max_frame_count ? frame : deepest;
        max_frame_count = frames > max_frame_count ? frames : max_frame_count;
    }
    return deepest;
}

/* Returns a third-party frame of the cycle if there is one. */
static const struct j9t_native_frame *find_responsible_frame(const j9t_native_stack *stack,
                                                             const struct j9t_native_frame *first)
{
    for (size_t i = 0; i < first->cycle.length && first + i < stack->items + stack->count; i++)
        if (first[i].owner == J9T_OWNER_THIRD_PARTY && !first[i].is_forwarding)
            return &first[i];
    return first;
}

static void describe_recursion(struct j9t_context *context, struct j9t_finding *finding)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_native_frame *first = find_deepest_recursion(&failure->native_stack);
    finding->culprit =
        failure->module_owner == J9T_OWNER_THIRD_PARTY && !failure->module_is_forwarding ? failure->module : nullptr;
    if (first) {
        const struct j9t_native_frame *frame = find_responsible_frame(&failure->native_stack, first);
        finding->culprit = frame->module;
        J9T_EVIDENCE(context, "%s is on the stack %" PRIu32 " times.", j9t_frame_label(context, frame),
                     first->cycle.repeats);
        if (first->cycle.repeats >= MIN_INFINITE_REPEAT_COUNT)
            J9T_ADVISE(context, "Check whether the recursion in %s terminates. If it does not, no stack size helps.",
                       frame->module ?: "that code");
    } else if (failure->module) {
        J9T_EVIDENCE(context, "The thread was in %s.", failure->module);
    }
    const struct j9t_java_frame *top = failure->java_stack.items;
    if (failure->java_stack.count && top->mode == J9T_MODE_NATIVE && top->class_name)
        J9T_EVIDENCE(context, "It was called through the native method %s.%s.", top->class_name, top->method);
}

static void examine(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_failure *failure = &incident->failure;
    const bool is_exhausted = failure->native_stack_exhausted == J9T_YES,
               is_near = faulted_beside_stack_pointer(incident);
    if (!is_exhausted && !is_near && !has_overflow_message(failure))
        return;
    /* The JVM's error can be caught, so it does not explain a later failure. */
    const bool is_cause =
        is_exhausted || is_near || failure->kind == J9T_FAILURE_NONE || failure->kind == J9T_FAILURE_EXCEPTION;
    struct j9t_finding *finding = J9T_REPORT(
        context, is_cause ? J9T_CAUSE : J9T_OBSERVATION,
        is_near && !has_overflow_message(failure) ? J9T_LIKELY : J9T_CERTAIN, "%s overflowed its native stack.",
        is_cause && failure->thread.name ? J9T_FORMAT(context, "Thread \"%s\"", failure->thread.name) : "A thread");
    if (is_exhausted)
        J9T_EVIDENCE(context, "The stack pointer is at or past the end of the thread's stack.");
    if (is_near)
        J9T_EVIDENCE(context, "The fault at 0x%" PRIx64 " is adjacent to the stack pointer, 0x%" PRIx64 ".",
                     failure->fault_address.value, get_stack_pointer(incident).value);
    if (has_overflow_message(failure))
        J9T_EVIDENCE(context, "The JVM threw StackOverflowError: operating system stack overflow.");
    if (is_cause)
        describe_recursion(context, finding);
    J9T_ADVISE(context,
               "Increase the native stack size with `-Xmso2m` on the command line; the default is usually 256 or 512 "
               "KiB. `-Xss` sets only the Java stack.");
}

static const struct j9t_signature signatures[] = {{
    .id = "native-stack-overflow",
    .title = "Native stack overflow",
    .explanation = "In a core, a stack pointer at or past the end of its stack. In a log, a fault beside the stack "
                   "pointer, or the error \"operating system stack overflow\". A plain StackOverflowError is about the "
                   "Java stack, and does not match.",
    .url = "https://github.com/eclipse-openj9/openj9/issues/16105",
    .specificity = J9T_BY_SIGNAL + 40,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
