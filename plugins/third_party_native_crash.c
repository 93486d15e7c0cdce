/* Crashes in native code that the application chose to call, through JNI or through a foreign function interface. */
#include <j9triage/plugin.h>

#include <inttypes.h>

/* A callback into Java takes more frames than this, so a library beyond them is only an earlier caller. */
static constexpr size_t MAX_JDK_FRAME_COUNT = 4;
static constexpr uint64_t NULL_PAGE_SIZE = 4096;

struct suspect {
    const char *module;
    const struct j9t_native_frame *frame; /* nullptr if there is no stack */
    bool contains_pc;
    size_t jdk_frame_count; /* between the fault and `frame` */
};

static bool is_native_crash(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    /* A signal that another process sent (SI_USER) arrives in arbitrary code. */
    const bool is_external =
        failure->signal_code.known && failure->signal_code.value == 0 && j9t_is(incident->vm.os, "Linux");
    return failure->kind == J9T_FAILURE_ABORT || (failure->kind == J9T_FAILURE_SIGNAL && !is_external);
}

static bool is_java_execution_frame(const struct j9t_native_frame *frame)
{
    return frame->owner == J9T_OWNER_COMPILED_JAVA || j9t_has(frame->module, "j9jit") ||
           (frame->owner == J9T_OWNER_JDK &&
            (j9t_has(frame->symbol, "nterpreter") || j9t_has(frame->symbol, "ytecodeLoop") ||
             j9t_has(frame->symbol, "runCallInMethod")));
}

static struct suspect find_suspect(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_native_frame *nearest = j9t_third_party_frame(failure);
    if (failure->module_owner == J9T_OWNER_THIRD_PARTY && !failure->module_is_forwarding)
        return (struct suspect){failure->module,
                                nearest && j9t_is(nearest->module, failure->module) ? nearest : nullptr, true, 0};
    if (!nearest || failure->compiled_method)
        return (struct suspect){};
    size_t jdk_frame_count = 0;
    for (const struct j9t_native_frame *frame = failure->native_stack.items; frame < nearest; frame++) {
        jdk_frame_count += frame->owner == J9T_OWNER_JDK;
        if (is_java_execution_frame(frame) || jdk_frame_count > MAX_JDK_FRAME_COUNT)
            return (struct suspect){};
    }
    /* A call that triggered a collection or a compilation is not responsible for it. */
    if (jdk_frame_count && failure->vm_state_component && !j9t_is(failure->vm_state_component, "jni"))
        return (struct suspect){};
    return (struct suspect){nearest->module, nearest, nearest == failure->native_stack.items && !failure->module,
                            jdk_frame_count};
}

/* Whether the pc is in a system library or an FFI dispatcher, and no code of the JVM called it. */
static bool is_crash_below_forwarding_frames(const struct j9t_failure *failure)
{
    if (failure->vm_state_component && !j9t_is(failure->vm_state_component, "jni"))
        return false;
    const bool has_stack = failure->native_stack.count > 0;
    return !failure->compiled_method &&
           (failure->module ? failure->module_is_forwarding : has_stack && failure->native_stack.items->is_forwarding);
}

static const char *format_java_frame(struct j9t_context *context, const struct j9t_java_frame *frame)
{
    return frame ? J9T_FORMAT(context, "%s.%s", frame->class_name, frame->method ?: "?") : nullptr;
}

static void describe_fault(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const char *access = failure->access == J9T_ACCESS_READ    ? "read"
                         : failure->access == J9T_ACCESS_WRITE ? "wrote to"
                                                               : "accessed";
    if (failure->fault_address.known)
        J9T_EVIDENCE(context, "It %s address 0x%" PRIx64 "%s.", access, failure->fault_address.value,
                     failure->fault_address.value < NULL_PAGE_SIZE ? ", through a null pointer" : "");
    if (failure->abort_message)
        J9T_EVIDENCE(context, "Abort message: %s", failure->abort_message);
}

static void describe_java_callers(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    J9T_FOR_EACH(frame, failure->native_stack) {
        if (frame->symbol && strncmp(frame->symbol, "Java_", strlen("Java_")) == 0) {
            J9T_EVIDENCE(context, "Java entered native code at %s.", j9t_frame_label(context, frame));
            break;
        }
    }
    const struct j9t_java_frame *top = failure->java_stack.count ? failure->java_stack.items : nullptr;
    const struct j9t_java_frame *application = context->host->find_application_frame(context);
    if (top && top->mode == J9T_MODE_NATIVE && top->class_name)
        J9T_EVIDENCE(context, "The thread was in the native method %s.", format_java_frame(context, top));
    if (application && application != top)
        J9T_EVIDENCE(context, "The innermost application frame is %s.", format_java_frame(context, application));
}

static struct j9t_finding *report_library(struct j9t_context *context, const struct suspect *suspect)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const char *location = suspect->frame ? j9t_frame_label(context, suspect->frame) : suspect->module;
    if (suspect->contains_pc)
        return J9T_REPORT(context, J9T_CAUSE, J9T_CERTAIN, "The crash is in %s, which is not part of the JDK.",
                          location);
    const bool is_uncertain = suspect->jdk_frame_count > 2 ||
                              (suspect->jdk_frame_count && suspect->frame && suspect->frame->trust == J9T_TRUST_SCAN);
    const enum j9t_confidence confidence = is_uncertain ? J9T_POSSIBLE : J9T_LIKELY;
    if (failure->kind == J9T_FAILURE_ABORT && !suspect->jdk_frame_count)
        return J9T_REPORT(context, J9T_CAUSE, confidence, "%s, which is not part of the JDK, aborted the process.",
                          location);
    const char *callee = failure->module ?: failure->native_stack.items->module;
    return J9T_REPORT(context, J9T_CAUSE, confidence, "%s, which is not part of the JDK, %s.", location,
                      callee ? J9T_FORMAT(context, "made a call that crashed in %s", callee)
                             : "jumped to an invalid address");
}

/* A tail call, or a stack that cannot be unwound, leaves no frame of the native method's own library. */
static void examine_native_method(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_java_frame *method = context->host->find_application_frame(context);
    if (!method || method != failure->java_stack.items || method->mode != J9T_MODE_NATIVE ||
        !is_crash_below_forwarding_frames(failure) || j9t_caller_frame(failure))
        return;
    const char *name = format_java_frame(context, method);
    J9T_REPORT(context, J9T_CAUSE, J9T_LIKELY, "The crash is under the application's native method %s.", name)
        ->culprit = name;
    describe_fault(context);
    J9T_ADVISE(context, "Debug the library that implements %s, or send this report to its maintainer.", name);
    J9T_ADVISE(context, "Run with `-Xcheck:jni` to detect misuse of JNI.");
}

static void examine_library(struct j9t_context *context)
{
    if (!is_native_crash(context->incident))
        return;
    const struct suspect suspect = find_suspect(context);
    if (!suspect.module) {
        examine_native_method(context);
        return;
    }
    report_library(context, &suspect)->culprit = suspect.module;
    describe_fault(context);
    describe_java_callers(context);
    J9T_FOR_EACH(library, context->incident->vm.libraries)
        if (j9t_is(library->name, suspect.module) && library->path)
            J9T_EVIDENCE(context, "The library was loaded from %s.", library->path);
    const struct j9t_java_frame *application = context->host->find_application_frame(context);
    const bool is_foreign_call = context->host->is_in_foreign_call(context);
    if (is_foreign_call)
        J9T_ADVISE(context, "Check the function declaration and the arguments that %s passes to %s.",
                   format_java_frame(context, application) ?: "the Java code", suspect.module);
    J9T_ADVISE(context, "Update %s, or send this report to its maintainer.", suspect.module);
    if (!is_foreign_call)
        J9T_ADVISE(context, "Run with `-Xcheck:jni` to detect misuse of JNI.");
}

/* The function that the Java code called: a JNA interface's method, or the last system frame before the dispatcher. */
static const char *find_foreign_function(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_java_frame *application = context->host->find_application_frame(context);
    J9T_FOR_EACH(frame, failure->java_stack) {
        if (frame == application)
            break;
        if (j9t_has(frame->class_name, "$Proxy"))
            return frame->method;
    }
    const char *symbol = nullptr;
    J9T_FOR_EACH(frame, failure->native_stack) {
        if (frame->owner != J9T_OWNER_SYSTEM || frame->trust == J9T_TRUST_SCAN)
            break;
        symbol = frame->symbol;
    }
    return symbol;
}

static void examine_foreign_call(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (!is_native_crash(context->incident) || !is_crash_below_forwarding_frames(failure) ||
        !context->host->is_in_foreign_call(context))
        return;
    const struct suspect suspect = find_suspect(context);
    if (suspect.module && !suspect.jdk_frame_count)
        return;
    const char *caller = format_java_frame(context, context->host->find_application_frame(context));
    const char *function = find_foreign_function(context),
               *module = failure->module ?: failure->native_stack.items->module;
    J9T_REPORT(context, J9T_CAUSE, J9T_LIKELY,
               "%s called %s through a foreign function interface, and the call crashed%s%s. The arguments or the "
               "function declaration are probably invalid.",
               caller ?: "Java code",
               function ? J9T_FORMAT(context, "the native function %s", function) : "a native function",
               module ? " in " : "", module ?: "")
        ->culprit = caller;
    describe_fault(context);
    describe_java_callers(context);
    J9T_ADVISE(context,
               "In %s, check for a null or freed pointer, a buffer that is too small, and a declaration that does not "
               "match the C prototype.",
               caller ?: "the calling Java code");
    J9T_ADVISE(context, "Keep native memory and callback objects reachable for as long as native code can use them.");
}

static const struct j9t_signature signatures[] = {
    {
        .id = "third-party-native-crash",
        .title = "Crash in a third-party native library",
        .explanation = "The pc is in such a library, or in a system or JNI function that it called. A vmState of "
                       "0x00040000 alone, a library that is merely loaded, one that had called back into Java, and "
                       "libffi or JNA's dispatcher, which only forward calls, do not match.",
        .url = "https://github.com/eclipse-openj9/openj9/issues/10128",
        .specificity = J9T_BROAD,
        .examine = examine_library,
    },
    {
        .id = "foreign-call-crash",
        .title = "Crash in a system function called through JNA, JNR or the foreign function API",
        .explanation = "The pc is in a system library or a dispatcher, and only forwarding frames lie between it and "
                       "the Java code. It names the application's frame, not the dispatcher or the JVM.",
        .url = "https://github.com/eclipse-openj9/openj9/issues/11633",
        .specificity = J9T_BROAD + 20,
        .examine = examine_foreign_call,
    },
};

J9T_PLUGIN(signatures);
