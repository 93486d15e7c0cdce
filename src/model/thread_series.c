#include "model/thread_series.h"

#include "model/frame_roles.h"
#include "model/incident.h"
#include "model/thread_dump.h"
#include "model/thread_summary.h"
#include "util/map.h"
#include "util/text.h"

#include <j9triage/hangs.h>
#include <string.h>

/* Dumps that are closer than this show the same moment, so they are no evidence that a thread is stuck. */
static constexpr uint64_t MIN_INTERVAL_MS = 500;
static constexpr uint64_t NS_PER_MS = 1'000'000;
/* Stacks that differ in more frames than this are not in the same loop. */
static constexpr size_t MAX_LOOP_BODY_DEPTH = 16;
static constexpr int64_t SECONDS_PER_DAY = INT64_C(24) * 3600;
/* A sample of `top` counts for a dump that is at most this far from it. */
static constexpr int64_t MAX_SAMPLE_DISTANCE_SECONDS = 90;
/* `top` and the JVM may run in different time zones, whose offsets are multiples of this. */
static constexpr int64_t TIME_ZONE_STEP_SECONDS = INT64_C(30) * 60;

enum dump_clock : uint8_t { CLOCK_MONOTONIC_NS, CLOCK_UTC_MS, CLOCK_LOCAL_MS, CLOCK_COUNT };

struct timed_dump {
    const struct j9t_incident *origin;
    struct j9t_thread_dump *dump;
    struct j9t_number time_ms;
    size_t order;
};
typedef LIST(struct timed_dump) timed_dumps;

static struct j9t_number read_clock(const struct j9t_thread_dump *dump, enum dump_clock clock)
{
    if (clock == CLOCK_MONOTONIC_NS)
        return (struct j9t_number){dump->monotonic_ns.known, dump->monotonic_ns.value / NS_PER_MS};
    return clock == CLOCK_UTC_MS ? dump->time_ms : dump->local_time_ms;
}

/* A dump without a time is a core from the kernel or gcore, which is usually taken last. */
static int compare_times(const void *left, const void *right)
{
    const struct timed_dump *first = left, *second = right;
    return compare_u64(second->time_ms.known, first->time_ms.known) ?: compare_u64(first->time_ms.value, second->time_ms.value) ?: compare_u64(first->order, second->order);
}

/* Uses the clock that most of the dumps have. */
static void sort_by_time(timed_dumps *dumps)
{
    size_t known_counts[CLOCK_COUNT] = {};
    enum dump_clock best = 0;
    for (enum dump_clock clock = 0; clock < CLOCK_COUNT; clock++) {
        FOR_EACH(item, *dumps)
            known_counts[clock] += read_clock(item->dump, clock).known;
        best = known_counts[clock] > known_counts[best] ? clock : best;
    }
    FOR_EACH(item, *dumps)
        item->time_ms = read_clock(item->dump, best);
    SORT(*dumps, compare_times);
}

/* Returns 0 if nothing identifies the thread. A virtual thread has the tid of whichever carrier it is on. */
static uint64_t get_thread_key(const struct j9t_java_thread *thread)
{
    if (thread->is_virtual)
        return thread->java_id.known ? ~thread->java_id.value : thread->object.value;
    return thread->tid.known ? thread->tid.value : thread->address.value;
}

static void index_threads(const struct j9t_thread_dump *dump, struct map *threads_ret)
{
    FOR_EACH(thread, dump->threads)
        if (get_thread_key(*thread))
            map_put_pointer(threads_ret, get_thread_key(*thread), *thread);
}

/* The operating system reuses thread ids, and the JVM reuses J9VMThreads. */
static const struct j9t_java_thread *find_same_thread(const struct map *threads, const struct j9t_java_thread *thread)
{
    const struct j9t_java_thread *other = map_find_pointer(threads, get_thread_key(thread));
    if (other && other->java_id.known && thread->java_id.known)
        return other->java_id.value == thread->java_id.value ? other : nullptr;
    return other && string_equals(other->name, thread->name) ? other : nullptr;
}

static uint64_t rank_detail(const struct j9t_thread_dump *dump)
{
    return (uint64_t)dump->has_all_threads << 2 | (uint64_t)dump->has_all_stacks << 1 |
           (dump->source_kind == J9T_SOURCE_CORE);
}

/* Returns the more detailed dump, with the CPU and wall clock times that only a javacore has. */
static struct j9t_thread_dump *merge_same_moment(struct j9t_thread_dump *first, struct j9t_thread_dump *second)
{
    struct j9t_thread_dump *kept = rank_detail(second) > rank_detail(first) ? second : first;
    const struct j9t_thread_dump *dropped = kept == first ? second : first;
    if (kept->source_kind != J9T_SOURCE_CORE || dropped->source_kind == J9T_SOURCE_CORE)
        return kept;
    kept->local_time_ms = dropped->local_time_ms;
    kept->uptime_ms = dropped->uptime_ms;
    SCOPED(map_deinit) struct map threads = {};
    index_threads(dropped, &threads);
    FOR_EACH(thread, kept->threads) {
        const struct j9t_java_thread *same = find_same_thread(&threads, *thread);
        if (same) {
            (*thread)->cpu_time_ns = same->cpu_time_ns;
            (*thread)->allocated_bytes = same->allocated_bytes;
        }
    }
    return kept;
}

static struct j9t_number measure_cpu_use_ns(const struct j9t_java_thread *thread)
{
    if (!thread->previous || !thread->cpu_time_ns.known || !thread->previous->cpu_time_ns.known ||
        thread->cpu_time_ns.value < thread->previous->cpu_time_ns.value)
        return (struct j9t_number){};
    return J9T_KNOWN(thread->cpu_time_ns.value - thread->previous->cpu_time_ns.value);
}

static int compare_numbers(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* The CPU time up to which a thread has done nothing between two dumps. */
struct cpu_limits {
    uint64_t blocked_ns, other_ns;
};

/*
 * A javacore signals every thread for its native stack. That costs a thread 0.1 to 0.9 ms, more where there are more
 * threads, and most if it is blocked, since it then spins on the monitor again. The median shows this machine's cost.
 */
static struct cpu_limits estimate_cpu_limits(const struct j9t_thread_dump *dump, uint64_t interval_ms)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    LIST(uint64_t) uses_ns = {};
    FOR_EACH(thread, dump->threads)
        if (measure_cpu_use_ns(*thread).known)
            PUSH(&scratch, uses_ns, measure_cpu_use_ns(*thread).value);
    SORT(uses_ns, compare_numbers);
    const uint64_t median_ns = uses_ns.count ? uses_ns.items[uses_ns.count / 2] : 0;
    const uint64_t max_cost_ns = NS_PER_MS + dump->threads.count * 20'000, wakeups_ns = interval_ms * 100;
    return (struct cpu_limits){max_cost_ns + wakeups_ns, min_u64(4 * median_ns + 300'000, max_cost_ns) + wakeups_ns};
}

/* Returns the innermost application frame of `frames` below which both stacks have the same methods. */
static const struct j9t_java_frame *find_common_frame(const j9t_java_stack *frames, const j9t_java_stack *previous)
{
    size_t index = frames->count, previous_index = previous->count;
    const struct j9t_java_frame *common = nullptr;
    for (; index && previous_index; index--, previous_index--) {
        const struct j9t_java_frame *frame = &frames->items[index - 1], *other = &previous->items[previous_index - 1];
        if (!string_equals(frame->method, other->method) || !string_equals(frame->class_name, other->class_name))
            break;
        common = is_jdk_class(frame->class_name) ? common : frame;
    }
    return max_u64(index, previous_index) <= MAX_LOOP_BODY_DEPTH ? common : nullptr;
}

static void compare_thread(struct j9t_java_thread *thread, struct cpu_limits limits, uint64_t interval_ms)
{
    const struct j9t_java_thread *previous = thread->previous;
    const struct j9t_number used_ns = measure_cpu_use_ns(thread);
    bool has_progressed = thread->stack->hash != previous->stack->hash || thread->activity != previous->activity ||
                          used_ns.value > (thread->state == J9T_STATE_BLOCKED ? limits.blocked_ns : limits.other_ns);
    if (used_ns.known && interval_ms)
        thread->cpu_percent = J9T_KNOWN(min_u64((used_ns.value / interval_ms + 5000) / 10'000, 100));
    if (thread->state == J9T_STATE_RUNNABLE)
        thread->common_frame = find_common_frame(&thread->stack->frames, &previous->stack->frames);
    has_progressed |= j9t_has_allocated(thread) == J9T_YES;
    thread->unchanged_count = has_progressed ? 0 : previous->unchanged_count + 1;
}

static void compare_dumps(const struct j9t_thread_dump *previous, const struct j9t_thread_dump *dump)
{
    SCOPED(map_deinit) struct map threads = {};
    if (previous)
        index_threads(previous, &threads);
    const bool has_interval = previous && previous->elapsed_ms.known && dump->elapsed_ms.known;
    FOR_EACH(item, dump->threads) {
        struct j9t_java_thread *thread = *item;
        thread->previous = find_same_thread(&threads, thread);
        thread->unchanged_count = 0;
        thread->common_frame = nullptr;
        thread->cpu_percent = thread->top_cpu_percent = (struct j9t_number){};
    }
    const uint64_t interval_ms = has_interval ? dump->elapsed_ms.value - previous->elapsed_ms.value : 0;
    const struct cpu_limits limits = estimate_cpu_limits(dump, interval_ms);
    FOR_EACH(thread, dump->threads)
        if ((*thread)->previous)
            compare_thread(*thread, limits, interval_ms);
}

static bool is_near_dump(const struct cpu_sample *sample, const struct j9t_thread_dump *dump, int64_t period)
{
    const int64_t dump_second = (int64_t)(dump->local_time_ms.value / 1000 % SECONDS_PER_DAY);
    const int64_t distance = (dump_second - sample->second_of_day + SECONDS_PER_DAY) % period;
    return distance <= MAX_SAMPLE_DISTANCE_SECONDS || period - distance <= MAX_SAMPLE_DISTANCE_SECONDS;
}

/* Adds up the samples near `dump` by thread: their number in the upper 32 bits, and their tenths of a percent below. */
static void sum_samples(const struct record *top, const struct j9t_thread_dump *dump, struct map *sums_ret)
{
    if (!dump->local_time_ms.known)
        return;
    int64_t period = TIME_ZONE_STEP_SECONDS;
    FOR_EACH(sample, top->cpu_samples)
        if (is_near_dump(sample, dump, SECONDS_PER_DAY))
            period = SECONDS_PER_DAY;
    FOR_EACH(sample, top->cpu_samples)
        if (is_near_dump(sample, dump, period))
            *map_slot(sums_ret, sample->tid) += UINT64_C(1) << 32 | sample->permille;
}

/* The kernel keeps 15 bytes of a thread's name, and `top` may show fewer, followed by a plus sign. */
static bool is_sample_of_thread(const struct cpu_sample *sample, const struct j9t_java_thread *thread)
{
    const size_t length = strcspn(sample->command, "+");
    return thread->name && length && strncmp(thread->name, sample->command, length) == 0;
}

/* Thread ids alone could be those of another container. Before Java 8, threads have no names in the kernel. */
static bool has_matching_threads(const struct record *top, const struct j9t_thread_dump *dump)
{
    SCOPED(map_deinit) struct map threads = {};
    index_threads(dump, &threads);
    size_t match_count = 0, mismatch_count = 0;
    FOR_EACH(sample, top->cpu_samples) {
        const struct j9t_java_thread *thread = map_find_pointer(&threads, sample->tid);
        if (thread && (is_sample_of_thread(sample, thread) || string_equals(sample->command, "java")))
            match_count++;
        else if (thread)
            mismatch_count++;
    }
    return match_count > mismatch_count;
}

bool is_top_of_javacore(const struct record *top, const struct record *javacore)
{
    FOR_EACH(dump, javacore->incident.thread_dumps) {
        SCOPED(map_deinit) struct map sums = {};
        sum_samples(top, *dump, &sums);
        if (sums.count && has_matching_threads(top, *dump))
            return true;
    }
    return false;
}

static void apply_cpu_samples(const struct record *top, const struct j9t_thread_dump *dump)
{
    SCOPED(map_deinit) struct map sums = {};
    sum_samples(top, dump, &sums);
    FOR_EACH(thread, dump->threads) {
        const uint64_t *sum = (*thread)->tid.known ? map_find(&sums, (*thread)->tid.value) : nullptr;
        if (sum)
            (*thread)->top_cpu_percent = J9T_KNOWN(((*sum & UINT32_MAX) / (*sum >> 32) + 5) / 10);
    }
}

static timed_dumps collect_dumps(const record_list *records, struct arena *arena)
{
    timed_dumps dumps = {};
    FOR_EACH(record, *records) {
        FOR_EACH(dump, (*record)->incident.thread_dumps) {
            (*dump)->path = (*record)->incident.sources.count ? (*record)->incident.sources.items->path : nullptr;
            PUSH(arena, dumps,
                 (struct timed_dump){.origin = &(*record)->incident, .dump = *dump, .order = dumps.count});
        }
    }
    sort_by_time(&dumps);
    return dumps;
}

/* One event writes its core first, which can take minutes, and then its javacore. The threads are halted meanwhile. */
static bool is_javacore_of_core(const struct timed_dump *core, const struct timed_dump *javacore)
{
    constexpr uint64_t MAX_CORE_WRITE_MS = 600'000;
    return has_source_kind(core->origin, J9T_SOURCE_CORE) && has_source_kind(javacore->origin, J9T_SOURCE_JAVACORE) &&
           core->origin->failure.event && string_equals(core->origin->failure.event, javacore->origin->failure.event) &&
           javacore->time_ms.value - core->time_ms.value <= MAX_CORE_WRITE_MS;
}

void merge_thread_dumps(struct j9t_incident *incident, const record_list *records, struct arena *arena)
{
    const timed_dumps dumps = collect_dumps(records, arena);
    typeof(incident->thread_dumps) series = {};
    FOR_EACH(item, dumps) {
        const struct j9t_number elapsed = {item->time_ms.known,
                                           item->time_ms.known ? item->time_ms.value - dumps.items->time_ms.value : 0};
        struct j9t_thread_dump **last = series.count ? &series.items[series.count - 1] : nullptr;
        item->dump->elapsed_ms = elapsed;
        if (last && elapsed.known &&
            (elapsed.value - (*last)->elapsed_ms.value < MIN_INTERVAL_MS || is_javacore_of_core(item - 1, item)))
            *last = merge_same_moment(*last, item->dump);
        else
            PUSH(arena, series, item->dump);
    }
    incident->thread_dumps = series;
    FOR_EACH(dump, series)
        compare_dumps(dump == series.items ? nullptr : dump[-1], *dump);
    if (series.count)
        copy_deadlocks(j9t_find_deadlocked_dump(incident) ?: j9t_get_last_dump(incident), incident, arena);
    FOR_EACH(record, *records)
        for (size_t i = 0; (*record)->cpu_samples.count && i < series.count; i++)
            apply_cpu_samples(*record, series.items[i]);
    if (series.count && j9t_may_be_hung(&incident->failure))
        incident->thread_summary = summarize_threads(incident, arena);
}
