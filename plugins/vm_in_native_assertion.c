#include <j9triage/plugin.h>

#include <inttypes.h>

#define URL "https://github.com/eclipse-openj9/openj9/issues/22337"
enum { MAX_LISTED_COUNT = 8 };

/* The collector's form of the check may end in the C library's assert. */
static bool failed_in_c_assert(const struct j9t_failure *failure)
{
    bool in_assert = false;
    J9T_FOR_EACH(frame, failure->native_stack) {
        if (in_assert && j9t_has(frame->symbol, "MM_JNICriticalRegion::releaseAccess"))
            return true;
        in_assert = j9t_has(frame->symbol, "__assert_fail");
    }
    return j9t_has(failure->abort_message, "->inNative");
}

static void describe_assertion(struct j9t_context *context, const struct j9t_assertion *assertion, const char *thread,
                               const char *when)
{
    J9T_EVIDENCE(context, "%s %s at %s:%" PRIu64 ": %s",
                 thread ? J9T_FORMAT(context, "Thread \"%s\"", thread) : "A thread", when, assertion->file,
                 assertion->line.value, assertion->condition ?: "");
}

static void describe_threads(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->assertion.file)
        describe_assertion(context, &failure->assertion, failure->thread.name, "failed");
    for (size_t i = 0; i < failure->later_assertions.count && i < MAX_LISTED_COUNT; i++)
        describe_assertion(context, &failure->later_assertions.items[i], failure->later_assertions.items[i].thread,
                           "then failed");
    const j9t_thread_states threads = context->core ? context->core->threads(context) : (j9t_thread_states){0};
    size_t listed = 0;
    /* Allocating (0x20019, 0x2001a) is never done from native code. An idle collector thread does have the flag. */
    J9T_FOR_EACH(thread, threads)
        if (thread->in_native && thread->vm_state.value - 0x20019 < 2 && listed++ < MAX_LISTED_COUNT)
            J9T_EVIDENCE(context, "Thread \"%s\" is allocating an object with its inNative flag set.",
                         thread->name ?: "");
}

/* A method that the JIT calls directly comes first: that call keeps VM access, so a hook must not use JNI or JVMTI. */
static const struct j9t_binding *find_hook(const j9t_bindings *natives)
{
    const struct j9t_binding *found = nullptr;
    J9T_FOR_EACH(native, *natives)
        if (native->is_jdk_method && native->function.owner == J9T_OWNER_THIRD_PARTY &&
            (!found || native->is_compiled > found->is_compiled))
            found = native;
    return found;
}

static void describe_hooks(struct j9t_context *context, const j9t_bindings *natives)
{
    size_t listed = 0;
    J9T_FOR_EACH(native, *natives)
        if (native->is_jdk_method && native->function.owner == J9T_OWNER_THIRD_PARTY && listed++ < MAX_LISTED_COUNT)
            J9T_EVIDENCE(context, "The JDK's native %s is bound to %s%s.", native->name,
                         j9t_frame_label(context, &native->function),
                         native->is_compiled ? ", and the JIT has compiled a direct call to it" : "");
}

static const char *find_profiler(const struct j9t_incident *incident)
{
    J9T_FOR_EACH(library, incident->vm.libraries)
        if (j9t_has(library->name, "asyncProfiler") || j9t_has(library->name, "javaProfiler"))
            return library->name;
    return nullptr;
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (!j9t_has(failure->assertion.condition, "->inNative") &&
        !(failure->kind == J9T_FAILURE_ABORT && failed_in_c_assert(failure)))
        return;
    const j9t_bindings natives = context->core ? context->core->native_methods(context) : (j9t_bindings){0};
    const struct j9t_binding *hook = find_hook(&natives);
    const char *profiler = find_profiler(context->incident);
    struct j9t_finding *finding =
        hook ? J9T_REPORT(context, J9T_CAUSE, hook->is_compiled ? J9T_CERTAIN : J9T_LIKELY,
                          "%s has replaced the JDK's native method %s, and left a thread's inNative flag set "
                          "while it ran Java code. The JVM's assertion on that flag then failed.",
                          hook->function.module, hook->name)
             : J9T_REPORT(context, J9T_CAUSE, J9T_LIKELY,
                          "A thread's inNative flag did not match the code that it was running, and the JVM's "
                          "assertion on it failed.");
    finding->culprit = hook ? hook->function.module : profiler;
    finding->upstream = (struct j9t_upstream){URL, nullptr,
                                              hook || profiler ? J9T_YES
                                              : natives.count  ? J9T_NO
                                                               : J9T_UNKNOWN};
    describe_threads(context);
    describe_hooks(context, &natives);
    if (profiler) {
        J9T_EVIDENCE(context, "The profiler %s is loaded.", profiler);
        J9T_ADVISE(context, "Do not use async-profiler's lock mode (`-e lock`) on OpenJ9: it hooks Unsafe.park.");
    }
    if (hook)
        J9T_ADVISE(context, "Run without %s, or disable its hook on %s. No release of OpenJ9 is known to fix this.",
                   hook->function.module, hook->name);
    if (hook)
        J9T_ADVISE(context, "Tell its authors that OpenJ9 calls some JDK natives without leaving the VM, so a hook on "
                            "them must not call JNI or JVMTI.");
    else if (natives.count)
        J9T_ADVISE(context, "No JDK native is bound to another library. Run with `-Xcheck:jni`, then without agents; "
                            "if it still fails, report it to OpenJ9.");
    else
        J9T_ADVISE(context, "Run `j9triage CORE` to see whether a library has rebound a JDK native, as "
                            "lock profilers do.");
}

static const struct j9t_signature signatures[] = {{
    .id = "vm-in-native-assertion",
    .title = "A thread ran JVM code with its inNative flag set",
    .explanation =
        "An assertion on vmThread->inNative, or a C assert under MM_JNICriticalRegion::releaseAccess. With a "
        "core, it names any library that has rebound a JDK native. Assertions on the VM-access flag are "
        "something else, and no profiler is blamed unless one is loaded.",
    .url = URL,
    .specificity = J9T_ONE_BUG,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
