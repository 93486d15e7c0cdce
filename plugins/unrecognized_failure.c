/* What can still be said about an assertion or a crash that no signature explains. */
#include <j9triage/plugin.h>

#include <inttypes.h>

static constexpr uint64_t NULL_PAGE_SIZE = 4096;
static constexpr size_t MAX_SEARCH_DEPTH = 6;

static void examine_assertion(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->kind != J9T_FAILURE_ASSERTION)
        return;
    const struct j9t_assertion_meaning meaning = context->host->explain_assertion(context, &failure->assertion);
    if (!meaning.component && !meaning.checks)
        return;
    J9T_REPORT(context, J9T_OBSERVATION, J9T_CERTAIN, "The assertion is in %s.%s", meaning.component ?: "the JVM",
               meaning.checks ? J9T_FORMAT(context, " It checks that %s.", meaning.checks) : "");
    J9T_FOR_EACH(message, failure->messages)
        if (strncmp(*message, "JVMDUMP", strlen("JVMDUMP")) != 0)
            J9T_EVIDENCE(context, "The JVM printed: %s", *message);
    if (j9t_has(failure->assertion.condition, "VM_ACCESS"))
        J9T_ADVISE(context,
                   "Check whether native code or an agent uses a JNIEnv on another thread, or calls JNI from a "
                   "signal handler or a JVMTI callback that does not allow it.");
}

static const char *describe_activity(const struct j9t_native_frame *frame)
{
    static const struct {
        const char *symbol, *activity;
    } activities[] = {
        {"walkStackFrames", "walking a Java stack"},
        {"jimage", "reading the JDK's module image (lib/modules)"},
        {"JImage", "reading the JDK's module image (lib/modules)"},
        {"ZIP_", "reading a jar or zip file"},
        {"zip_", "reading a jar or zip file"},
        {"ROMClassBuilder", "parsing a class file"},
        {"internalCreateRAMClass", "loading a class"},
        {"internalFindClass", "loading a class"},
        {"j9bcv_", "verifying bytecodes"},
        {"omrmem_free_memory", "freeing native memory"},
        {"VirtualThread", "mounting or unmounting a virtual thread"},
        {"Continuation", "switching a virtual thread's continuation"},
        {"MethodHandleNatives", "resolving a method handle"},
        {"jvmti", "in a JVMTI function"},
        {"jitNewObject", "allocating an object for JIT-compiled code"},
        {"BytecodeInterpreter", "interpreting bytecodes"},
    };
    for (size_t i = 0; frame->owner == J9T_OWNER_JDK && i < sizeof activities / sizeof *activities; i++)
        if (j9t_has(frame->symbol, activities[i].symbol))
            return activities[i].activity;
    return nullptr;
}

static const char *describe_native_stack(struct j9t_context *context, const j9t_native_stack *stack)
{
    for (size_t i = 0; i < stack->count && i < MAX_SEARCH_DEPTH; i++) {
        const struct j9t_native_frame *frame = &stack->items[i];
        const char *activity = describe_activity(frame);
        if (frame->trust == J9T_TRUST_SCAN || frame->is_forwarding != (frame->owner == J9T_OWNER_SYSTEM))
            break;
        /* Every Java thread has the interpreter somewhere below. */
        if (activity && (i == 0 || !j9t_has(frame->symbol, "BytecodeInterpreter")))
            return J9T_FORMAT(context, "The JVM was %s (%.*s).", activity, (int)strcspn(frame->symbol, "("),
                              frame->symbol);
    }
    return nullptr;
}

static const char *describe_fault(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->pc.known && failure->pc.value < NULL_PAGE_SIZE)
        return "The thread called a null function pointer.";
    if (!j9t_is(failure->signal, "SIGSEGV"))
        return nullptr;
    if (failure->fault_address.known && failure->fault_address.value < NULL_PAGE_SIZE)
        return "The fault address is in the null page, so this is a null pointer dereference.";
    constexpr uint64_t SI_KERNEL_CODE = 0x80;
    if (failure->signal_code.value == SI_KERNEL_CODE && !failure->fault_address.known)
        return "This is a general protection fault, as from a non-canonical pointer or a misaligned vector access.";
    return nullptr;
}

static void examine_crash(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->kind != J9T_FAILURE_SIGNAL && failure->kind != J9T_FAILURE_UNDETERMINED)
        return;
    const char *fault = describe_fault(context), *activity = describe_native_stack(context, &failure->native_stack);
    if (fault || activity)
        J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY, "%s%s%s", fault ?: "", fault && activity ? " " : "",
                   activity ?: "");
    if (j9t_has(activity, "reading"))
        J9T_ADVISE(context, "Check that the file is intact, and was not replaced while the JVM was running.");
}

static const struct j9t_signature signatures[] = {
    {
        .id = "unrecognized-assertion",
        .title = "The component and the meaning of an assertion that has no signature",
        .explanation = "Any assertion of the JVM, when no signature is the cause. It is an observation, so the cause "
                       "remains unknown.",
        .specificity = J9T_FALLBACK,
        .examine = examine_assertion,
    },
    {
        .id = "unrecognized-crash",
        .title = "The kind of fault and the JVM's activity in a crash that has no signature",
        .explanation = "A null pointer dereference, a general protection fault or a known JVM function near the top of "
                       "the stack, when no signature is the cause. It is an observation, so the cause remains unknown.",
        .specificity = J9T_FALLBACK,
        .examine = examine_crash,
    },
};

J9T_PLUGIN(signatures);
