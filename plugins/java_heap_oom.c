/* A full Java heap. The host analyzes the heap on request, and then runs the signatures again with `heap_leak` set. */
#include <j9triage/heap.h>
#include <j9triage/plugin.h>

#include <inttypes.h>
#include <string.h>

static constexpr uint64_t MIB = 1 << 20;

static bool is_heap_oom(const struct j9t_failure *failure)
{
    return failure->kind == J9T_FAILURE_OOM && j9t_has(failure->oom_message, "Java heap space");
}

/* Unless it is asked to, the JVM writes a PHD file only for an OutOfMemoryError. */
static bool is_lone_heap_dump(const struct j9t_incident *incident)
{
    for (size_t i = 0; incident->failure.kind == J9T_FAILURE_UNDETERMINED && i < incident->sources.count; i++)
        if (incident->sources.items[i].kind == J9T_SOURCE_PHD)
            return true;
    return false;
}

/* A collection or buffer that grows asks for up to twice the size that it already has. */
static bool is_growing_array(const j9t_java_stack *stack)
{
    static const char *const methods[] = {"grow", "resize", "Capacity", "expand", "rehash", "transfer", "inflate"};
    for (size_t i = 0; i < stack->count && i < 4; i++)
        for (size_t j = 0; j < sizeof methods / sizeof *methods; j++)
            if (j9t_has(stack->items[i].method, methods[j]))
                return true;
    return false;
}

static bool is_oversized(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    const uint64_t size = failure->requested_bytes.value, limit = incident->vm.heap_limit.value;
    return is_heap_oom(failure) && limit && size >= (is_growing_array(&failure->java_stack) ? 2 * limit : limit / 2);
}

static const char *format_bytes(struct j9t_context *context, uint64_t size)
{
    return size < 10 * MIB ? J9T_FORMAT(context, "%" PRIu64 " bytes", size)
                           : J9T_FORMAT(context, "%" PRIu64 " MiB", size / MIB);
}

/* Returns false unless the incident is a full heap, or may be one. */
static bool report_full_heap(struct j9t_context *context, const char *explanation)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_failure *failure = &incident->failure;
    const struct j9t_heap_leak *leak = incident->heap_leak;
    const bool has_holder = leak && leak->kind != J9T_LEAK_NONE;
    if (is_oversized(incident) || !(is_heap_oom(failure) || is_lone_heap_dump(incident)))
        return false;
    context->host->request_heap_evidence(context, J9T_HEAP_LEAK_SUSPECTS);
    if (!is_heap_oom(failure) && !has_holder)
        return false;
    const uint64_t limit = incident->vm.heap_limit.value;
    const char *headline = is_heap_oom(failure)
                               ? J9T_FORMAT(context, "The Java heap%s is full.",
                                            limit >= MIB ? J9T_FORMAT(context, " of %" PRIu64 " MiB", limit / MIB) : "")
                               : "The Java heap was probably full.";
    const enum j9t_confidence confidence = !is_heap_oom(failure) ? J9T_POSSIBLE
                                           : explanation         ? J9T_LIKELY
                                                                 : J9T_CERTAIN;
    struct j9t_finding *finding = J9T_REPORT(context, J9T_CAUSE, confidence, "%s%s%s%s", headline, explanation ?: "",
                                             has_holder ? " " : "", has_holder ? leak->summary : "");
    finding->culprit = has_holder ? leak->culprit : nullptr;
    if (is_heap_oom(failure))
        J9T_EVIDENCE(context, "The JVM threw OutOfMemoryError: %s.", failure->oom_message);
    else
        J9T_EVIDENCE(context,
                     "By default the JVM writes a PHD file only for an OutOfMemoryError. Its javacore would say.");
    if (failure->thread.name)
        J9T_EVIDENCE(
            context, "Thread \"%s\" requested %s, but need not be the one that filled the heap.", failure->thread.name,
            failure->requested_bytes.known ? format_bytes(context, failure->requested_bytes.value) : "the last object");
    return true;
}

static void advise_larger_heap(struct j9t_context *context, const char *condition)
{
    const struct j9t_incident *incident = context->incident;
    const uint64_t limit = incident->vm.heap_limit.value, size = incident->failure.requested_bytes.value;
    /* Under gencon, one object must fit in the tenure space, which is three quarters of the heap. */
    const uint64_t needed = limit + size / 2 * 3;
    if (limit >= MIB)
        J9T_ADVISE(context, "If %s, raise the limit, as with `-Xmx%" PRIu64 "m`.", condition,
                   ((needed > 2 * limit ? needed : 2 * limit) + MIB - 1) / MIB);
    else
        J9T_ADVISE(context, "If %s, raise the limit with `-Xmx`.", condition);
}

/* The field of these holders is not the application's, so the advice names the API that removes an entry. */
static void advise_on_known_holder(struct j9t_context *context, const char *holder)
{
    static const struct {
        const char *names[2], *advice;
    } holders[] = {
        {{"catalina/session/ManagerBase", "catalina/session/StandardManager"},
         "These are HTTP sessions. Check `session-timeout` and `maxActiveSessions`, and whether clients that send no "
         "cookie, such as health checks, create a session with each request."},
        {{"com/sun/jmx/mbeanserver/Repository"}, "An MBean stays registered until `MBeanServer.unregisterMBean`."},
        {{"java/lang/ApplicationShutdownHooks"},
         "A shutdown hook stays registered until `Runtime.removeShutdownHook`."},
        {{"java/sql/DriverManager"}, "A JDBC driver stays registered until `DriverManager.deregisterDriver`."},
        {{"sun/security/jca/Providers"}, "A security provider stays registered until `Security.removeProvider`."},
        {{"java/util/logging/LogManager$RootLogger"}, "A log handler stays registered until `Logger.removeHandler`."},
        {{"java/io/DeleteOnExitHook"},
         "`File.deleteOnExit` keeps each path until the JVM exits. Delete the files when the work is done instead."},
        {{"java/io/ObjectOutputStream"}, "An ObjectOutputStream keeps every object that it wrote until `reset()`."},
    };
    for (size_t i = 0; i < sizeof holders / sizeof *holders; i++)
        if (j9t_has(holder, holders[i].names[0]) || (holders[i].names[1] && j9t_has(holder, holders[i].names[1])))
            J9T_ADVISE(context, "%s", holders[i].advice);
}

static void examine_full_heap(struct j9t_context *context)
{
    if (!report_full_heap(context, nullptr))
        return;
    const struct j9t_heap_leak *leak = context->incident->heap_leak;
    switch (leak ? leak->kind : J9T_LEAK_NONE) {
    case J9T_LEAK_NONE:
        J9T_ADVISE(context, "Run `j9triage heap %s DUMP` on the core or PHD file to see what holds the memory.",
                   leak ? "dominators --by class" : "suspects");
        advise_larger_heap(context, "all of that is needed");
        break;
    case J9T_LEAK_EXECUTOR_QUEUE:
        if (j9t_has(leak->holder, "DelayedWorkQueue"))
            J9T_ADVISE(context, "A scheduled task stays queued until it is due, even if it was cancelled. Schedule "
                                "fewer, or cancel them and call `setRemoveOnCancelPolicy(true)`.");
        else
            J9T_ADVISE(
                context,
                "Tasks arrive faster than the workers finish them. Find what slows or blocks the workers, and bound "
                "the queue so that producers wait or are rejected. A larger heap would only delay the error.");
        break;
    case J9T_LEAK_THREAD_LOCAL:
        J9T_ADVISE(context, "A ThreadLocal's value lives as long as its thread. Call `remove()` when the work is done, "
                            "and keep each ThreadLocal in a static field.");
        break;
    case J9T_LEAK_JNI_GLOBAL:
        J9T_ADVISE(context,
                   "Find the native code that calls NewGlobalRef on these objects without a matching DeleteGlobalRef.");
        break;
    case J9T_LEAK_RETAINED:
        advise_on_known_holder(context, leak->holder);
        J9T_ADVISE(context,
                   "Check what should remove or bound the contents of %s. `j9triage heap suspects DUMP` shows the "
                   "path, and `heap dominators` and `heap inspect` go further down.",
                   leak->holder);
        advise_larger_heap(context, "they are bounded and all needed");
        break;
    default:
        break;
    }
}

static void examine_loader_leak(struct j9t_context *context)
{
    const struct j9t_heap_leak *leak = context->incident->heap_leak;
    if (!leak || leak->kind != J9T_LEAK_CLASS_LOADERS || !report_full_heap(context, " Class loaders are leaking."))
        return;
    const bool is_thread = strncmp(leak->holder, "thread ", strlen("thread ")) == 0;
    J9T_ADVISE(context,
               "When a loader's application or plugin stops, %s %s. One reference keeps all of its classes and their "
               "statics. A larger heap would only delay the error.",
               is_thread ? "stop the threads, timers and executors that it started, such as"
                         : "release its objects from",
               leak->holder);
    advise_on_known_holder(context, leak->holder);
}

static void examine_finalizer_backlog(struct j9t_context *context)
{
    const struct j9t_heap_leak *leak = context->incident->heap_leak;
    if (leak && leak->kind == J9T_LEAK_FINALIZER_QUEUE && report_full_heap(context, " Finalization is not keeping up."))
        J9T_ADVISE(context,
                   "One thread runs every `finalize()`, so none may block or be slow. Release the resource with "
                   "`close()` or a Cleaner, and remove the method. A larger heap would only delay the error.");
}

/* A length that was read from text, such as "GET " or "HTTP", has printable high bytes. */
static bool resembles_text(uint64_t size)
{
    for (unsigned shift = 8; shift < 32; shift += 8)
        if ((size >> shift & 0xff) < 'A' || (size >> shift & 0xff) > 'z')
            return false;
    return size <= INT32_MAX;
}

static void examine_oversized_allocation(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_failure *failure = &incident->failure;
    const bool exceeds_array_limit =
        failure->kind == J9T_FAILURE_OOM && j9t_has(failure->oom_message, "Requested array size exceeds");
    if (!exceeds_array_limit && !is_oversized(incident))
        return;
    const uint64_t size = failure->requested_bytes.value, limit = incident->vm.heap_limit.value;
    const struct j9t_java_frame *frame = context->host->find_application_frame(context);
    const char *method = frame ? J9T_FORMAT(context, "%s.%s", frame->class_name, frame->method ?: "?") : nullptr;
    const char *request = exceeds_array_limit ? "an array that is longer than the JVM allows"
                                              : J9T_FORMAT(context, "one object of %s, and the heap is limited to %s",
                                                           format_bytes(context, size), format_bytes(context, limit));
    J9T_REPORT(context, J9T_CAUSE, exceeds_array_limit || size > limit ? J9T_CERTAIN : J9T_LIKELY, "%s requested %s.",
               method ?: "The application", request)
        ->culprit = method;
    J9T_EVIDENCE(context, "The JVM threw OutOfMemoryError: %s.", failure->oom_message);
    if (!exceeds_array_limit)
        J9T_EVIDENCE(context, "The allocation that failed was of %" PRIu64 " bytes.", size);
    if (resembles_text(size))
        J9T_EVIDENCE(context, "As a big-endian integer, that size starts with three ASCII letters. A peer that speaks "
                              "another protocol, such as HTTP, may have supplied the length.");
    J9T_ADVISE(context, "Validate the length before %s allocates, or process the data in pieces.",
               method ?: "the code");
    if (!exceeds_array_limit && !resembles_text(size) && size <= 4 * limit)
        advise_larger_heap(context, "an object of that size is intended");
}

static const struct j9t_signature signatures[] = {
    {
        .id = "java-heap-oom",
        .title = "The Java heap is full",
        .explanation = "An OutOfMemoryError with the JVM's message \"Java heap space\". The JVM may have lived on. "
                       "With a core or a PHD file, the finding names what holds the memory. An error whose message is "
                       "missing, as in older logs, is not assumed to be this one.",
        .url = "https://github.com/eclipse-openj9/openj9/issues/6382",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_full_heap,
    },
    {
        .id = "class-loader-leak",
        .title = "Class loaders are leaking",
        .explanation =
            "The Java heap is full, and at least a quarter of what is live belongs to three or more loaders of one "
            "class. They define the same classes, or only one holder keeps them alive. It needs a core or a PHD file.",
        .specificity = J9T_BY_MESSAGE + 1,
        .implies = "java-heap-oom",
        .examine = examine_loader_leak,
    },
    {
        .id = "finalizer-backlog",
        .title = "Objects are waiting to be finalized",
        .explanation = "The Java heap is full, and its largest holder is the finalizer queue. It needs a core, or a "
                       "PHD file with a javacore in which a thread is finalizing such an object.",
        .specificity = J9T_BY_MESSAGE + 1,
        .implies = "java-heap-oom",
        .examine = examine_finalizer_backlog,
    },
    {
        .id = "oversized-allocation",
        .title = "One allocation is too large for the heap",
        .explanation = "The allocation that failed takes at least half of the heap limit, or twice the limit if a "
                       "collection or buffer was growing; or the array is longer than the JVM allows. The size comes "
                       "from the trace in a core or a javacore.",
        .specificity = J9T_BY_MESSAGE + 1,
        .examine = examine_oversized_allocation,
    },
};

J9T_PLUGIN(signatures);
