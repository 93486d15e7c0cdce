#include <j9triage/hangs.h>

#include <stdlib.h>

static constexpr size_t MIN_GROWTH = 12;
static constexpr size_t MIN_GROWTH_IN_TWO_DUMPS = 50;
static constexpr size_t MIN_NEW_POOL_COUNT = 3;
static constexpr size_t MIN_POOL_COUNT_IN_ONE_DUMP = 200;
static constexpr size_t MIN_COUNT_AT_THREAD_LIMIT = 100;
static constexpr size_t MAX_LISTED_COUNT = 12;

/* Threads of one name pattern that could have leaked. */
struct leak_candidates {
    size_t idle_count;  /* pool workers and timers without work */
    size_t queue_count; /* distinct objects that those wait on: one for each executor or timer */
    size_t other_count; /* threads outside a pool that wait, and workers whose task makes no progress */
    const struct j9t_java_thread *example;
};

static int compare_addresses(const void *left, const void *right)
{
    const uint64_t first = *(const uint64_t *)left, second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static size_t count_dumps_with(const struct j9t_java_thread *thread)
{
    size_t count = 0;
    for (; thread; thread = thread->previous)
        count++;
    return count;
}

/* Considers the threads that are in fewer than `dump_count` dumps. Those behind a lock or in a request are a hang's. */
static struct leak_candidates find_candidates(const struct j9t_thread_group *group, size_t dump_count)
{
    struct leak_candidates candidates = {};
    uint64_t *queues = calloc(group->threads.count, sizeof *queues);
    if (!queues)
        return candidates;
    J9T_FOR_EACH(item, group->threads) {
        const struct j9t_java_thread *thread = *item;
        if (count_dumps_with(thread) >= dump_count || thread->chain || thread->stack->is_serving_request ||
            thread->activity == J9T_ACTIVITY_RUNNING || thread->activity == J9T_ACTIVITY_NONE)
            continue;
        if (thread->activity == J9T_ACTIVITY_IDLE && (thread->stack->is_pool_worker || thread->waits_for.address))
            queues[candidates.idle_count++] = thread->waits_for.address;
        else if (!thread->stack->is_pool_worker || thread->unchanged_count)
            candidates.other_count++;
        else
            continue;
        candidates.example = candidates.example ?: thread;
    }
    qsort(queues, candidates.idle_count, sizeof *queues, compare_addresses);
    for (size_t i = 0; i < candidates.idle_count; i++)
        candidates.queue_count += i == 0 || queues[i] != queues[i - 1];
    free(queues);
    return candidates;
}

static size_t count_pattern_threads(const struct j9t_thread_dump *dump, const char *name)
{
    J9T_FOR_EACH(group, dump->name_patterns)
        if (j9t_is((*group)->name, name))
            return (*group)->threads.count;
    return 0;
}

/* Returns the growth from the first dump to the last, or 0 unless it continues throughout. */
static size_t measure_growth(const struct j9t_incident *incident, const char *name)
{
    const size_t interval_count = incident->thread_dumps.count - 1;
    const size_t first_count = count_pattern_threads(incident->thread_dumps.items[0], name);
    size_t count = first_count, pause_count = 0;
    for (size_t i = 1; i <= interval_count; i++) {
        const size_t next_count = count_pattern_threads(incident->thread_dumps.items[i], name);
        if (next_count < count || !incident->thread_dumps.items[i - 1]->has_all_threads)
            return 0;
        pause_count += next_count == count;
        count = next_count;
    }
    return pause_count * 3 <= interval_count ? count - first_count : 0;
}

static void report_leak(struct j9t_context *context, const struct j9t_thread_group *group,
                        const struct leak_candidates *candidates, enum j9t_confidence confidence, const char *summary)
{
    const struct j9t_java_thread *thread = candidates->example ?: group->threads.items[0];
    struct j9t_finding *finding = J9T_REPORT(context, J9T_OBSERVATION, confidence, "%s", summary);
    j9t_set_finding_thread(finding, thread);
    finding->culprit = group->name;
    J9T_EVIDENCE(context, "%s is %s%s.", j9t_format_thread(context, thread), j9t_describe_activity(thread->activity),
                 j9t_format_location(context, thread));
    if (candidates->queue_count >= MIN_NEW_POOL_COUNT) {
        J9T_EVIDENCE(context, "%zu idle threads wait on %zu different queues.", candidates->idle_count,
                     candidates->queue_count);
        J9T_ADVISE(context, "Find the code that creates an executor, a timer or a client for each use. Share one, or "
                            "shut each down when it is done.");
    } else {
        J9T_ADVISE(context,
                   "Find the code that starts these threads. Make them end, or run their work in a bounded pool.");
    }
}

static bool report_growth(struct j9t_context *context, const struct j9t_thread_group *group)
{
    const struct j9t_incident *incident = context->incident;
    const size_t dump_count = incident->thread_dumps.count;
    const size_t min_growth = dump_count > 2 ? MIN_GROWTH : MIN_GROWTH_IN_TWO_DUMPS;
    const size_t growth = group->threads.count >= min_growth ? measure_growth(incident, group->name) : 0;
    if (growth < min_growth)
        return false;
    /* One pool that is still starting its workers has one queue. Short-lived threads are each in one dump only. */
    const struct leak_candidates candidates = find_candidates(group, dump_count);
    const size_t pooled_count = candidates.queue_count >= MIN_NEW_POOL_COUNT ? candidates.idle_count : 0;
    size_t survivor_count = 0;
    J9T_FOR_EACH(thread, group->threads)
        survivor_count += (*thread)->previous != nullptr;
    const size_t previous_count = count_pattern_threads(incident->thread_dumps.items[dump_count - 2], group->name);
    if ((pooled_count + candidates.other_count) * 3 < growth || survivor_count * 10 < previous_count * 9)
        return false;
    report_leak(context, group, &candidates, dump_count > 2 ? J9T_LIKELY : J9T_POSSIBLE,
                J9T_FORMAT(context, "Threads named \"%s\" grew from %zu to %zu in %s, and do not terminate.",
                           group->name, group->threads.count - growth, group->threads.count,
                           j9t_format_period(context, dump_count - 1, dump_count)));
    const char *counts = "";
    for (size_t i = 0; i < dump_count && dump_count <= MAX_LISTED_COUNT; i++)
        counts = J9T_FORMAT(context, "%s%s%zu", counts, i ? ", " : "",
                            count_pattern_threads(incident->thread_dumps.items[i], group->name));
    if (*counts)
        J9T_EVIDENCE(context, "Their number in each dump: %s.", counts);
    return true;
}

static bool report_excess(struct j9t_context *context, const struct j9t_thread_dump *dump,
                          const struct j9t_thread_group *group)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const size_t count = group->threads.count;
    if (count < MIN_COUNT_AT_THREAD_LIMIT)
        return false;
    const struct leak_candidates candidates = find_candidates(group, SIZE_MAX);
    const bool is_at_limit =
        failure->kind == J9T_FAILURE_OOM && j9t_has(failure->oom_message, "thread") && count * 2 > dump->threads.count;
    if (!is_at_limit &&
        (candidates.queue_count < MIN_POOL_COUNT_IN_ONE_DUMP || context->incident->thread_dumps.count > 2))
        return false;
    report_leak(
        context, group, &candidates, is_at_limit ? J9T_LIKELY : J9T_POSSIBLE,
        J9T_FORMAT(context, "%zu of the JVM's %zu threads are named \"%s\".", count, dump->threads.count, group->name));
    if (!is_at_limit)
        j9t_advise_series(context);
    return true;
}

static void examine(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_thread_dump *dump = j9t_get_last_dump(incident);
    if (!dump || !dump->has_all_stacks ||
        (!j9t_may_be_hung(&incident->failure) && incident->failure.kind != J9T_FAILURE_OOM))
        return;
    J9T_FOR_EACH(group, dump->name_patterns)
        if (report_growth(context, *group) || report_excess(context, dump, *group))
            return;
}

static const struct j9t_signature signatures[] = {{
    .id = "thread-leak",
    .title = "Threads are created and never terminate",
    .explanation = "Threads of one name pattern grow throughout a series of dumps; or one dump has 200 idle executors "
                   "or timers; or most threads have one name when no more can be created. One pool that is still "
                   "starting its workers, and threads that pile up behind a lock, do not match.",
    .specificity = J9T_BY_SIGNAL,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
