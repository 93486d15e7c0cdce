/* Waits that can never end. One dump is enough to show each of them. */
#include <j9triage/hangs.h>

static constexpr size_t MAX_EVIDENCE_COUNT = 32;
static constexpr size_t MAX_CULPRIT_METHOD_COUNT = 4;
static constexpr uint64_t FIRST_VERSION_WITH_VIRTUAL_THREADS = 19;

static const char *find_static_initializers(struct j9t_context *context, const struct j9t_java_thread *thread)
{
    const char *classes = nullptr;
    J9T_FOR_EACH(frame, thread->stack->frames)
        if (j9t_is(frame->method, "<clinit>") && frame->class_name)
            classes = classes ? J9T_FORMAT(context, "%s, %s", classes, frame->class_name) : frame->class_name;
    return classes;
}

static void describe_wait(struct j9t_context *context, const struct j9t_java_thread *thread)
{
    const char *name = j9t_format_thread(context, thread), *owner = j9t_format_thread(context, thread->owner);
    const char *location = j9t_format_location(context, thread), *lock = thread->waits_for.label ?: "a lock";
    const char *initializers = find_static_initializers(context, thread->owner);
    /* A core names the class, and a javacore only the object that stands for its initialization. */
    const bool names_class = thread->waits_for.address && !j9t_has(lock, "@0x");
    switch (thread->waits_for.kind) {
    case J9T_LOCK_CLASS_INITIALIZATION:
        J9T_EVIDENCE(context, "%s waits%s for %s, which %s is %sinitializing%s.", name, location,
                     names_class ? lock : "a class", owner, thread->is_owner_inferred ? "probably " : "",
                     initializers && !names_class
                         ? J9T_FORMAT(context, " (static initializers on its stack: %s)", initializers)
                         : "");
        break;
    case J9T_LOCK_JOIN:
        J9T_EVIDENCE(context, "%s waits%s for %s to terminate.", name, location, owner);
        break;
    case J9T_LOCK_TASK:
        J9T_EVIDENCE(context, "%s waits%s for a task that %s is running.", name, location, owner);
        break;
    default:
        J9T_EVIDENCE(context, "%s waits%s for %s, which %s holds%s.", name, location, lock, owner,
                     thread->is_owner_reader ? " for reading" : "");
    }
}

/* The distinct methods in which the threads wait, sorted: which thread is listed first differs from run to run. */
static const char *list_waiting_methods(struct j9t_context *context, const j9t_java_threads *cycle)
{
    const char *list = nullptr, *previous = "";
    for (size_t count = 0; count < MAX_CULPRIT_METHOD_COUNT; count++) {
        const char *next = nullptr;
        J9T_FOR_EACH(thread, *cycle) {
            const char *method = (*thread)->stack->application_method;
            if (method && strcmp(method, previous) > 0 && (!next || strcmp(method, next) < 0))
                next = method;
        }
        if (!next)
            break;
        list = list ? J9T_FORMAT(context, "%s, %s", list, next) : next;
        previous = next;
    }
    return list;
}

static bool has_wait_kind(const j9t_java_threads *cycle, enum j9t_lock_kind kind)
{
    J9T_FOR_EACH(thread, *cycle)
        if ((*thread)->waits_for.kind == kind)
            return true;
    return false;
}

static void advise_on_cycle(struct j9t_context *context, const j9t_java_threads *cycle)
{
    const bool awaits_thread = has_wait_kind(cycle, J9T_LOCK_JOIN) || has_wait_kind(cycle, J9T_LOCK_TASK);
    if (has_wait_kind(cycle, J9T_LOCK_CLASS_INITIALIZATION))
        J9T_ADVISE(context,
                   "Break the cycle between the static initializers: move what they share into a class of its own, or "
                   "compute it lazily. A static initializer must not take locks or wait for other threads. Until "
                   "then, initialize these classes on one thread at start-up.");
    else if (awaits_thread)
        J9T_ADVISE(context, "Do not wait for a thread or a task while holding a lock that it needs.");
    else if (cycle->count == 1)
        J9T_ADVISE(context, "Release the lock before acquiring it again, or use a reentrant one.");
    else
        J9T_ADVISE(context, "Make these threads take the locks in one order. `j9triage threads DUMP` shows the stacks "
                            "and locks of each.");
}

static size_t count_blocked_outside(const struct j9t_thread_dump *dump)
{
    size_t count = 0;
    J9T_FOR_EACH(thread, dump->threads)
        count += !(*thread)->is_deadlocked && (*thread)->chain && (*thread)->chain->root &&
                 (*thread)->chain->root->is_deadlocked;
    return count;
}

static const char *summarize_cycle(struct j9t_context *context, const j9t_java_threads *cycle)
{
    const char *threads = j9t_format_threads(context, cycle);
    if (cycle->count == 1)
        return J9T_FORMAT(context, "Thread %s is deadlocked: it waits for itself.", threads);
    if (has_wait_kind(cycle, J9T_LOCK_CLASS_INITIALIZATION))
        return J9T_FORMAT(context, "Threads %s are deadlocked in class initialization.", threads);
    const bool awaits_thread = has_wait_kind(cycle, J9T_LOCK_JOIN) || has_wait_kind(cycle, J9T_LOCK_TASK);
    return J9T_FORMAT(context, "Threads %s are deadlocked: each waits for %sthe next.", threads,
                      awaits_thread ? "" : "a lock of ");
}

static enum j9t_confidence get_cycle_confidence(const j9t_java_threads *cycle)
{
    const struct j9t_java_thread *previous = cycle->items[0]->previous;
    if (j9t_is_timed_cycle(cycle))
        return previous && previous->is_deadlocked ? J9T_LIKELY : J9T_POSSIBLE;
    J9T_FOR_EACH(thread, *cycle)
        if ((*thread)->is_owner_inferred)
            return J9T_LIKELY;
    return J9T_CERTAIN;
}

static void report_cycles(struct j9t_context *context, const struct j9t_thread_dump *dump)
{
    const j9t_java_threads *first = dump->deadlocks.items;
    const size_t other_count = dump->deadlocks.count - 1, blocked_count = count_blocked_outside(dump);
    struct j9t_finding *finding =
        J9T_REPORT(context, J9T_OBSERVATION, get_cycle_confidence(first), "%s%s%s", summarize_cycle(context, first),
                   other_count ? J9T_FORMAT(context, " Other such cycles: %zu.", other_count) : "",
                   blocked_count ? J9T_FORMAT(context, " Threads blocked behind them: %zu.", blocked_count) : "");
    j9t_set_finding_thread(finding, first->items[0]);
    finding->culprit = list_waiting_methods(context, first);
    size_t evidence_count = 0;
    J9T_FOR_EACH(cycle, dump->deadlocks)
        for (size_t i = 0; i < cycle->count && evidence_count++ < MAX_EVIDENCE_COUNT; i++)
            describe_wait(context, cycle->items[i]);
    if (j9t_is_timed_cycle(first))
        J9T_EVIDENCE(context, "One of these waits has a timeout, so the cycle lasts until that expires.");
    advise_on_cycle(context, first);
}

static bool report_waiting_initializer(struct j9t_context *context, const struct j9t_thread_dump *dump)
{
    J9T_FOR_EACH(chain, dump->chains) {
        const struct j9t_java_thread *helper = j9t_find_initializer_helper(*chain), *root = (*chain)->root;
        if (!helper)
            continue;
        j9t_set_finding_thread(
            J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY,
                       "Thread %s is deadlocked in class initialization: its static initializer waits for tasks that "
                       "need the same class. Threads blocked behind it: %zu.",
                       j9t_format_thread(context, root), (*chain)->threads.count),
            root);
        J9T_EVIDENCE(context, "%s waits for a result%s.", j9t_format_thread(context, root),
                     j9t_format_location(context, root));
        describe_wait(context, helper);
        J9T_ADVISE(context, "Do not use parallel streams, futures or other threads in a static initializer: their "
                            "lambdas are methods of the class that is being initialized.");
        return true;
    }
    return false;
}

static void examine_deadlock(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_thread_dump *dump = j9t_find_deadlocked_dump(incident);
    if (dump)
        report_cycles(context, dump);
    else if (incident->thread_dumps.count)
        report_waiting_initializer(context, j9t_get_last_dump(incident));
}

static void examine_read_lock_upgrade(struct j9t_context *context)
{
    J9T_FOR_EACH(dump, context->incident->thread_dumps) {
        J9T_FOR_EACH(item, (*dump)->threads) {
            const struct j9t_java_thread *thread = *item;
            if (!j9t_is_upgrading_read_lock(thread))
                continue;
            const char *name = j9t_format_thread(context, thread);
            j9t_set_finding_thread(J9T_REPORT(context, J9T_OBSERVATION, J9T_CERTAIN,
                                              "Thread %s waits for the write lock of a ReentrantReadWriteLock whose "
                                              "read lock it holds. Threads blocked behind it: %llu.",
                                              name, (unsigned long long)thread->blocked_count),
                                   thread);
            J9T_EVIDENCE(context, "%s is parked%s on %s, which counts it among its readers.", name,
                         j9t_format_location(context, thread), thread->waits_for.label);
            J9T_ADVISE(context, "Release the read lock before taking the write lock, and check the condition again "
                                "afterwards: a read lock cannot be upgraded. If the read lock was not meant to be "
                                "held here, look for a path that leaves it without `unlock()`.");
            return;
        }
    }
}

/* A javacore prints an unmounted virtual thread like a terminated one, and a custom lock may leave a stale owner. */
static enum j9t_confidence get_abandonment_confidence(const struct j9t_incident *incident,
                                                      const struct j9t_thread_dump *dump, const struct j9t_lock *lock)
{
    const struct j9t_number version = incident->vm.java_version;
    const bool is_owner_certain =
        dump->source_kind == J9T_SOURCE_CORE || (version.known && version.value < FIRST_VERSION_WITH_VIRTUAL_THREADS);
    const bool is_jdk_lock = lock->kind == J9T_LOCK_MONITOR || j9t_has(lock->class_name, "java/util/concurrent/locks/");
    return is_owner_certain && is_jdk_lock ? J9T_CERTAIN : J9T_LIKELY;
}

static void examine_abandoned_lock(struct j9t_context *context)
{
    const struct j9t_thread_dump *dump = j9t_get_last_dump(context->incident);
    if (!dump)
        return;
    J9T_FOR_EACH(chain, dump->chains) {
        const struct j9t_java_thread *waiter = (*chain)->waiter;
        if (waiter->owner_state != J9T_OWNER_STATE_TERMINATED)
            continue;
        const char *owner = waiter->owner_name ? J9T_FORMAT(context, "Thread \"%s\"", waiter->owner_name) : "A thread";
        j9t_set_finding_thread(
            J9T_REPORT(context, J9T_OBSERVATION,
                       get_abandonment_confidence(context->incident, dump, &waiter->waits_for),
                       "%s terminated while it held a lock%s, which can never be released. Threads blocked on it: %zu.",
                       owner, waiter->is_owner_reader ? " for reading" : "", (*chain)->threads.count),
            waiter);
        J9T_EVIDENCE(context, "The lock is %s.", waiter->waits_for.label);
        J9T_EVIDENCE(context, "Blocked: %s. %s waits%s.", j9t_format_threads(context, &(*chain)->threads),
                     j9t_format_thread(context, waiter), j9t_format_location(context, waiter));
        J9T_ADVISE(context, waiter->waits_for.kind == J9T_LOCK_MONITOR
                                ? "Find the JNI MonitorEnter call that has no MonitorExit."
                                : "Release the lock in a `finally` block wherever it is taken. The terminated thread "
                                  "may have logged an uncaught exception that shows the path.");
        return;
    }
}

static const struct j9t_signature signatures[] = {
    {
        .id = "java-deadlock",
        .title = "Java threads wait for each other",
        .explanation =
            "A cycle of threads through monitors, java.util.concurrent locks, class initialization, joins or futures, "
            "in a core or a javacore. It is never the cause of a JVM's death. Threads that are blocked with no cycle "
            "do not match, nor does a cycle with a timeout unless the javacore itself reports it.",
        .url = "https://github.com/eclipse-openj9/openj9/issues/14037",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_deadlock,
    },
    {
        .id = "read-lock-upgrade",
        .title = "A thread waits for the write lock while it holds the read lock",
        .explanation =
            "A core shows which threads hold the read lock of a ReentrantReadWriteLock. A javacore does not, "
            "and gives lock-contention instead.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_read_lock_upgrade,
    },
    {
        .id = "abandoned-lock",
        .title = "A lock's owner has terminated",
        .explanation =
            "A thread waits for a lock whose owner has terminated. An owner that may be an unmounted virtual "
            "thread does not match.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_abandoned_lock,
    },
};

J9T_PLUGIN(signatures);
