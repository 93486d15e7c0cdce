/* Pools whose workers cannot finish their tasks. */
#include <j9triage/hangs.h>

static constexpr size_t MAX_WAIT_DEPTH = 10;
static constexpr size_t MIN_STUCK_COUNT = 3;
/* In one dump, or in threads that make progress, fewer waiters than this are normal. */
static constexpr size_t MIN_QUEUE_LENGTH = 8;
static constexpr size_t MIN_REQUEST_COUNT = 4;

typedef bool thread_predicate(const struct j9t_java_thread *thread);

static size_t count_threads(const j9t_java_threads *threads, thread_predicate *matches, uint64_t min_unchanged_count)
{
    size_t count = 0;
    J9T_FOR_EACH(thread, *threads)
        count += matches(*thread) && (*thread)->unchanged_count >= min_unchanged_count;
    return count;
}

/* Whether most of the matching threads that also matched in the previous dump have made no progress since. */
static bool are_stuck(const j9t_java_threads *threads, thread_predicate *matches, size_t min_count)
{
    size_t repeated_count = 0;
    J9T_FOR_EACH(thread, *threads)
        repeated_count += matches(*thread) && (*thread)->previous && matches((*thread)->previous);
    const size_t stuck_count = count_threads(threads, matches, 1);
    return stuck_count >= min_count && stuck_count * 4 >= repeated_count * 3;
}

/* Returns the number of dumps in which most of those threads made no progress; 1 unless they are stuck. */
static size_t count_stuck_dumps(const j9t_java_threads *threads, thread_predicate *matches, size_t min_count)
{
    size_t dump_count = 1;
    if (are_stuck(threads, matches, min_count))
        while (count_threads(threads, matches, dump_count) * 2 > count_threads(threads, matches, 1))
            dump_count++;
    return dump_count;
}

/* Returns a matching thread whose application method is that of most, if most share one. */
static const struct j9t_java_thread *find_typical_thread(const j9t_java_threads *threads, thread_predicate *matches)
{
    const struct j9t_java_thread *candidate = nullptr;
    size_t lead = 0;
    J9T_FOR_EACH(thread, *threads) {
        if (!matches(*thread))
            continue;
        if (!lead || !candidate)
            candidate = *thread;
        lead = j9t_is(candidate->stack->application_method, (*thread)->stack->application_method) || !lead ? lead + 1
                                                                                                           : lead - 1;
    }
    return candidate;
}

static bool has_wait_frame(const struct j9t_java_thread *thread, const char *class_part)
{
    for (size_t i = 0; i < thread->stack->frames.count && i < MAX_WAIT_DEPTH; i++) {
        const struct j9t_java_frame *frame = &thread->stack->frames.items[i];
        if (j9t_has(frame->class_name, class_part))
            return true;
        if (frame == thread->stack->application_frame)
            break;
    }
    return false;
}

static bool waits_for_task(const struct j9t_java_thread *thread)
{
    return thread->activity == J9T_ACTIVITY_RESULT && thread->waits_for.kind != J9T_LOCK_JOIN &&
           !has_wait_frame(thread, "Process");
}

/* A latch, a barrier or a CompletableFuture may be completed by anything. These are completed by running a task. */
static bool waits_for_submitted_task(const struct j9t_java_thread *thread)
{
    return waits_for_task(thread) && !thread->is_timed &&
           (thread->waits_for.kind == J9T_LOCK_TASK || has_wait_frame(thread, "ForkJoinTask") ||
            has_wait_frame(thread, "CompletionService"));
}

static bool waits_for_unstarted_task(const struct j9t_java_thread *thread)
{
    return thread->owner_state == J9T_OWNER_STATE_NOT_STARTED;
}

/* Only a core shows which thread runs a task. */
static bool waits_for_progressing_task(const struct j9t_java_thread *thread)
{
    return thread->owner && !waits_for_task(thread->owner);
}

/* Whether the thread could be running one of the awaited tasks. One that was idle in the previous dump cannot. */
static bool may_run_task(const struct j9t_java_thread *thread)
{
    return (thread->stack->is_running_future || thread->stack->is_pool_worker) && !thread->is_idle &&
           !thread->is_dumping && !waits_for_task(thread) && !(thread->previous && thread->previous->is_idle);
}

static bool is_running_future(const struct j9t_java_thread *thread)
{
    return thread->stack->is_running_future;
}

/* Returns false unless every worker waits for a task that no thread is running. */
static bool assess_starvation(const struct j9t_incident *incident, const j9t_java_threads *workers,
                              enum j9t_confidence *confidence_ret)
{
    const size_t count = workers->count;
    if (count_threads(workers, waits_for_task, 0) < count || count_threads(workers, waits_for_progressing_task, 0))
        return false;
    const bool is_series = incident->thread_dumps.count > 1,
               is_stuck = are_stuck(workers, waits_for_task, (count + 1) / 2);
    const bool are_submitted = count_threads(workers, waits_for_submitted_task, 0) == count;
    const bool are_unstarted = are_submitted && count_threads(workers, waits_for_unstarted_task, 0) == count;
    if ((is_series && !is_stuck) || (count == 1 && !(are_submitted && (is_stuck || are_unstarted))))
        return false;
    const size_t runner_count = count_threads(&j9t_get_last_dump(incident)->threads, may_run_task, 0);
    const bool is_confirmed = is_stuck || are_unstarted;
    *confidence_ret = !runner_count && (are_submitted || is_stuck) ? J9T_LIKELY : J9T_POSSIBLE;
    if (!runner_count)
        return are_submitted || is_stuck || count >= MIN_REQUEST_COUNT;
    /* A few long-running tasks elsewhere, such as acceptors, do not explain that many waiting workers. */
    return is_confirmed && count >= MIN_REQUEST_COUNT && (runner_count == 1 || runner_count * 4 < count);
}

static void describe_progress(struct j9t_context *context, size_t stuck_dump_count)
{
    if (stuck_dump_count > 1)
        J9T_EVIDENCE(context, "They made no progress in %s.",
                     j9t_format_period(context, context->incident->thread_dumps.count - 1, stuck_dump_count));
    else
        j9t_advise_series(context);
}

static bool report_starved_pool(struct j9t_context *context, const struct j9t_thread_dump *dump)
{
    const struct j9t_thread_group *pool = nullptr;
    enum j9t_confidence confidence = J9T_POSSIBLE;
    J9T_FOR_EACH(candidate, dump->pools) {
        /* Request threads that wait for a starved pool look the same, but do not run futures themselves. */
        const bool is_preferred = !pool || (count_threads(&(*candidate)->threads, is_running_future, 0) &&
                                            !count_threads(&pool->threads, is_running_future, 0));
        enum j9t_confidence candidate_confidence;
        if (is_preferred && assess_starvation(context->incident, &(*candidate)->threads, &candidate_confidence)) {
            pool = *candidate;
            confidence = candidate_confidence;
        }
    }
    if (!pool)
        return false;
    const size_t count = pool->threads.count, runner_count = count_threads(&dump->threads, may_run_task, 0);
    const struct j9t_java_thread *worker = find_typical_thread(&pool->threads, waits_for_task);
    j9t_set_finding_thread(
        J9T_REPORT(context, J9T_OBSERVATION, confidence,
                   "Every worker of the pool \"%s\" (%zu) waits for the result of a task, so none is "
                   "left to run a task that is queued in the same pool.",
                   pool->name, count),
        worker);
    J9T_EVIDENCE(context, "%s waits%s.", j9t_format_thread(context, worker), j9t_format_location(context, worker));
    if (count_threads(&pool->threads, waits_for_unstarted_task, 0) == count)
        J9T_EVIDENCE(context, "None of the awaited tasks has started.");
    J9T_EVIDENCE(context, "Workers of other pools that are running a task: %zu.", runner_count);
    J9T_ADVISE(context,
               "Do not wait in a task for another task of the same pool: submit the subtasks to a second pool, "
               "or compose them without blocking. A larger pool only delays the hang.");
    if (!waits_for_submitted_task(worker))
        J9T_ADVISE(context, "If the result comes from elsewhere, such as a remote service, find out why it does not "
                            "arrive, and wait with a timeout.");
    describe_progress(context, count_stuck_dumps(&pool->threads, waits_for_task, 1));
    return true;
}

static bool waits_for_resource(const struct j9t_java_thread *thread)
{
    return thread->activity == J9T_ACTIVITY_RESOURCE;
}

static bool waits_for_permit(const struct j9t_java_thread *thread)
{
    return thread->activity == J9T_ACTIVITY_PERMIT;
}

/* Without CPU times, a busy thread that is always in the same call looks stuck too. */
static bool is_stalled_request(const struct j9t_java_thread *thread)
{
    return thread->stack->is_serving_request && thread->cpu_time_ns.known && thread->activity != J9T_ACTIVITY_RUNNING &&
           thread->activity != J9T_ACTIVITY_LOCK && !waits_for_resource(thread) && !waits_for_permit(thread);
}

static void report_stalled_requests(struct j9t_context *context, const struct j9t_thread_dump *dump)
{
    J9T_FOR_EACH(item, dump->pools) {
        const struct j9t_thread_group *pool = *item;
        const size_t stuck_count = count_threads(&pool->threads, is_stalled_request, 1);
        if (stuck_count < MIN_REQUEST_COUNT || stuck_count * 5 < pool->threads.count * 4)
            continue;
        const struct j9t_java_thread *worker = find_typical_thread(&pool->threads, is_stalled_request);
        j9t_set_finding_thread(
            J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY,
                       "%zu of the %zu workers of the pool \"%s\" are stuck in requests. %s is %s%s.", stuck_count,
                       pool->threads.count, pool->name, j9t_format_thread(context, worker),
                       j9t_describe_activity(worker->activity), j9t_format_location(context, worker)),
            worker);
        describe_progress(context, count_stuck_dumps(&pool->threads, is_stalled_request, 1));
        J9T_ADVISE(context,
                   "Check the service or the thread that these requests wait for, and give the call a timeout.");
        return;
    }
}

static const struct j9t_thread_dump *get_dump_to_examine(const struct j9t_incident *incident)
{
    const struct j9t_thread_dump *dump = j9t_get_last_dump(incident);
    return dump && dump->has_all_threads && dump->has_all_stacks && j9t_may_be_hung(&incident->failure) ? dump
                                                                                                        : nullptr;
}

static void examine_starvation(struct j9t_context *context)
{
    const struct j9t_thread_dump *dump = get_dump_to_examine(context->incident);
    if (dump && !report_starved_pool(context, dump))
        report_stalled_requests(context, dump);
}

static const struct j9t_thread_group *find_waiting_pool(const struct j9t_thread_dump *dump, thread_predicate *waits)
{
    J9T_FOR_EACH(pool, dump->pools)
        if ((*pool)->threads.count > 1 && count_threads(&(*pool)->threads, waits, 0) == (*pool)->threads.count)
            return *pool;
    return nullptr;
}

/* A thread of its own that waits for a permit may be using the semaphore as its work queue. */
static bool waits_for_permit_in_task(const struct j9t_java_thread *thread)
{
    return waits_for_permit(thread) &&
           (thread->stack->is_pool_worker || thread->stack->is_serving_request || thread->is_virtual);
}

static bool has_queue_in_every_dump(const struct j9t_incident *incident)
{
    J9T_FOR_EACH(dump, incident->thread_dumps)
        if (count_threads(&(*dump)->threads, waits_for_resource, 0) < MIN_QUEUE_LENGTH)
            return false;
    return true;
}

static bool report_exhaustion(struct j9t_context *context, const struct j9t_thread_dump *dump, thread_predicate *waits)
{
    const size_t dump_count = context->incident->thread_dumps.count;
    const bool is_semaphore = waits != waits_for_resource;
    const struct j9t_thread_group *pool = find_waiting_pool(dump, waits);
    const size_t min_count = pool && pool->threads.count < MIN_STUCK_COUNT ? pool->threads.count : MIN_STUCK_COUNT;
    const size_t stuck_dump_count = count_stuck_dumps(&dump->threads, waits, min_count);
    /* A semaphore that threads pass through is a throttle, and is meant to have a queue. */
    const bool has_queue = !is_semaphore && has_queue_in_every_dump(context->incident);
    const struct j9t_java_thread *thread = find_typical_thread(pool ? &pool->threads : &dump->threads, waits);
    if (!thread || (stuck_dump_count == 1 && !has_queue && !(pool && dump_count == 1)))
        return false;
    const bool is_confirmed = stuck_dump_count > 1 || dump_count > 2 || (pool && !is_semaphore);
    j9t_set_finding_thread(
        J9T_REPORT(context, J9T_OBSERVATION, is_confirmed ? J9T_LIKELY : J9T_POSSIBLE, "%zu threads wait for %s%s.%s",
                   count_threads(&dump->threads, waits, 0),
                   is_semaphore ? "a permit of a semaphore" : "a connection or another pooled resource",
                   j9t_format_location(context, thread),
                   pool ? J9T_FORMAT(context, " Every worker of the pool \"%s\" is among them.", pool->name) : ""),
        thread);
    J9T_EVIDENCE(context, "%s waits %s a timeout%s.", j9t_format_thread(context, thread),
                 thread->is_timed ? "with" : "without",
                 thread->waits_for.label ? J9T_FORMAT(context, " on %s", thread->waits_for.label) : "");
    if (has_queue && stuck_dump_count == 1 && dump_count > 1)
        J9T_EVIDENCE(context, "At least %zu threads wait in each of %s.", MIN_QUEUE_LENGTH,
                     j9t_format_period(context, dump_count - 1, dump_count));
    J9T_ADVISE(context, "See what the holders are doing, with `j9triage threads DUMP`. If no thread is using one, they "
                        "have leaked: release each in a `finally` block or with try-with-resources. Also check for a "
                        "task that takes a second one while it holds the first. Raise the limit only after that.");
    describe_progress(context, stuck_dump_count);
    return true;
}

static void examine_exhaustion(struct j9t_context *context)
{
    const struct j9t_thread_dump *dump = get_dump_to_examine(context->incident);
    if (dump && !report_exhaustion(context, dump, waits_for_resource))
        report_exhaustion(context, dump, waits_for_permit_in_task);
}

static const struct j9t_signature signatures[] = {
    {
        .id = "thread-pool-starvation",
        .title = "Every worker of a thread pool is waiting",
        .explanation =
            "All workers of a pool wait for tasks that no thread is running; or, over a series of javacores, "
            "all of a server's request threads make no progress. Workers that wait for a busy second pool, "
            "and idle workers, do not match.",
        .specificity = J9T_BY_SIGNAL,
        .examine = examine_starvation,
    },
    {
        .id = "resource-pool-exhaustion",
        .title = "Threads wait for a connection or a permit",
        .explanation =
            "Threads wait to borrow from a connection or object pool, or tasks wait for a semaphore: a whole "
            "thread pool, three that make no progress over a series, or eight in every dump. A semaphore "
            "whose queue moves does not match.",
        .specificity = J9T_BY_SIGNAL,
        .examine = examine_exhaustion,
    },
};

J9T_PLUGIN(signatures);
