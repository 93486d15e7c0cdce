#include "model/gc_history.h"

static constexpr uint64_t MAX_SAMPLE_COUNT = 240;
static constexpr uint64_t MIN_RECENT_MS = 30000;
static constexpr size_t MIN_TREND_PAUSE_COUNT = 8;

static const struct member sample_members[] = {
    MAP_UINT64("time_ms", j9t_gc_sample, time_ms),
    MAP_UINT64("used_bytes", j9t_gc_sample, used_bytes),
    MAP_UINT64("heap_bytes", j9t_gc_sample, heap_bytes),
    MAP_UINT32("pause_permille", j9t_gc_sample, pause_permille),
    {},
};
static const struct mapping sample_mapping = {OBJECT_MAPPING(j9t_gc_sample, sample_members)};
static const struct mapping trend_mapping = {ENUM_MAPPING(j9t_heap_trend, nullptr, "flat", "steady-growth", "spike")};

static const struct member history_members[] = {
    MAP_UINT64("collection_count", j9t_gc_history, collection_count),
    MAP_UINT64("global_count", j9t_gc_history, global_count),
    MAP_UINT64("duration_ms", j9t_gc_history, duration_ms),
    MAP_UINT64("pause_ms", j9t_gc_history, pause_ms),
    MAP_UINT64("max_pause_ms", j9t_gc_history, max_pause_ms),
    MAP_UINT64("recent_ms", j9t_gc_history, recent_ms),
    MAP_UINT32("recent_pause_percent", j9t_gc_history, recent_pause_percent),
    MAP_COUNT("heap_limit", j9t_gc_history, heap_limit),
    MAP_UINT64("final_used_bytes", j9t_gc_history, final_used_bytes),
    MAP_VALUE("trend", j9t_gc_history, trend, &trend_mapping),
    MAP_UINT64("growth_bytes", j9t_gc_history, growth_bytes),
    MAP_UINT64("growth_ms", j9t_gc_history, growth_ms),
    MAP_UINT64("failed_allocation_count", j9t_gc_history, failed_allocation_count),
    MAP_UINT64("excessive_gc_count", j9t_gc_history, excessive_gc_count),
    MAP_LIST("samples", j9t_gc_history, samples, &sample_mapping),
    {},
};
static const struct mapping history_mapping = {OBJECT_MAPPING(j9t_gc_history, history_members)};

json_t *gc_history_to_json(const void *pointer)
{
    const struct j9t_gc_history *history = *(const struct j9t_gc_history *const *)pointer;
    return history ? mapping_to_json(&history_mapping, history) : json_null();
}

/* Their times count from the start of the history, and never decrease. */
typedef LIST(struct gc_pause) pause_list;

static uint32_t compute_permille(uint64_t pause_us, uint64_t period_ms)
{
    return (uint32_t)min_u64(pause_us / max_u64(period_ms, 1), 1000);
}

static void add_samples(struct j9t_gc_history *history, pause_list pauses, struct arena *arena)
{
    const uint64_t period_ms = history->duration_ms / MAX_SAMPLE_COUNT + 1;
    uint64_t previous_ms = 0;
    for (size_t i = 0; i < pauses.count;) {
        struct j9t_gc_sample sample = {.used_bytes = UINT64_MAX};
        uint64_t pause_us = 0;
        for (const uint64_t period = pauses.items[i].end_ms / period_ms;
             i < pauses.count && pauses.items[i].end_ms / period_ms == period; i++) {
            sample.time_ms = pauses.items[i].end_ms;
            sample.used_bytes = min_u64(sample.used_bytes, pauses.items[i].used_bytes);
            sample.heap_bytes = pauses.items[i].heap_bytes;
            pause_us += pauses.items[i].duration_us;
        }
        sample.pause_permille = compute_permille(pause_us, sample.time_ms - previous_ms);
        previous_ms = sample.time_ms;
        PUSH(arena, history->samples, sample);
    }
}

static void add_recent_pauses(struct j9t_gc_history *history, pause_list pauses)
{
    const uint64_t end_ms = pauses.items[pauses.count - 1].end_ms;
    history->recent_ms = min_u64(end_ms, max_u64(end_ms / 10, MIN_RECENT_MS));
    uint64_t pause_us = 0;
    FOR_EACH(pause, pauses)
        pause_us += pause->end_ms >= end_ms - history->recent_ms ? pause->duration_us : 0;
    history->recent_pause_percent = compute_permille(pause_us, history->recent_ms) / 10;
}

/* Returns the index of the last collection that left no more than `bytes` in use. */
static size_t find_last_below(pause_list pauses, uint64_t bytes)
{
    size_t index = pauses.count - 1;
    while (index && pauses.items[index].used_bytes > bytes)
        index--;
    return index;
}

/* The time for which the application had run by each pause. A full heap stretches the wall clock, but not this. */
static const uint64_t *compute_application_times(pause_list pauses, struct arena *arena)
{
    uint64_t *times = ARENA_NEW(arena, uint64_t, pauses.count), pause_us = 0;
    for (size_t i = 0; i < pauses.count; i++) {
        pause_us += pauses.items[i].duration_us;
        times[i] =
            max_u64(i ? times[i - 1] : 0, pauses.items[i].end_ms - min_u64(pauses.items[i].end_ms, pause_us / 1000));
    }
    return times;
}

/*
 * Garbage in the tenure space makes use rise between global collections. So the live size at any time is taken to be
 * the least that any later collection left. The first twentieth is the application's start.
 */
static void add_trend(struct j9t_gc_history *history, pause_list pauses, struct arena *arena)
{
    const size_t last = pauses.count - 1;
    const uint64_t final_bytes = history->final_used_bytes = pauses.items[last].used_bytes;
    if (pauses.count < MIN_TREND_PAUSE_COUNT)
        return;
    const uint64_t *times = compute_application_times(pauses, arena), total_ms = times[last];
    uint64_t base_bytes = final_bytes;
    for (size_t i = 0; i < last; i++)
        if (times[i + 1] >= total_ms / 20)
            base_bytes = min_u64(base_bytes, pauses.items[i].used_bytes);
    const uint64_t growth = final_bytes - base_bytes;
    const size_t rise_start = find_last_below(pauses, base_bytes + growth / 3);
    const size_t rise_end = min_u64(find_last_below(pauses, final_bytes - growth / 5) + 1, last);
    if (growth < final_bytes / 5 || times[rise_end] < total_ms / 2) {
        history->trend = J9T_TREND_FLAT;
        return;
    }
    const bool is_spike = total_ms - times[rise_start] <= total_ms / 5;
    const struct gc_pause *first =
        &pauses.items[is_spike ? rise_start : find_last_below(pauses, base_bytes + growth / 50)];
    history->trend = is_spike ? J9T_TREND_SPIKE : J9T_TREND_STEADY_GROWTH;
    history->growth_bytes = final_bytes - min_u64(final_bytes, first->used_bytes);
    history->growth_ms = pauses.items[last].end_ms - first->end_ms;
}

static int compare_logs(const void *first, const void *second)
{
    const struct gc_log *a = *(const struct gc_log *const *)first, *b = *(const struct gc_log *const *)second;
    return compare_u64(a->first_id, b->first_id) ?: compare_u64(b->last_id, a->last_id);
}

const struct j9t_gc_history *build_gc_history(const record_list *records, struct arena *arena)
{
    struct j9t_gc_history *history = ARENA_NEW(arena, struct j9t_gc_history, 1);
    LIST(const struct gc_log *) logs = {};
    FOR_EACH(record, *records) {
        if ((*record)->gc_log && (*record)->gc_log->pauses.count)
            PUSH(arena, logs, (*record)->gc_log);
        if ((*record)->incident.vm.heap_limit.known)
            history->heap_limit = (*record)->incident.vm.heap_limit;
    }
    if (!logs.count)
        return nullptr;
    SORT(logs, compare_logs);
    const uint64_t start_ms = logs.items[0]->first_ms;
    pause_list pauses = {};
    uint64_t pause_us = 0, last_id = 0;
    size_t count_before_failure = 0;
    FOR_EACH(item, logs) {
        const struct gc_log *log = *item;
        if (last_id && log->last_id <= last_id) /* a copy */
            continue;
        last_id = log->last_id;
        FOR_EACH(pause, log->pauses) {
            history->duration_ms = max_u64(history->duration_ms, pause->end_ms - min_u64(pause->end_ms, start_ms));
            PUSH(arena, pauses, *pause)->end_ms = history->duration_ms;
            pause_us += pause->duration_us;
            history->max_pause_ms = max_u64(history->max_pause_ms, pause->duration_us / 1000);
            const bool is_after_failure =
                log->failed_allocation_count && pause > log->pauses.items && pause[-1].end_ms >= log->first_failure_ms;
            count_before_failure += !history->failed_allocation_count && !is_after_failure;
        }
        history->collection_count += log->collection_count;
        history->global_count += log->global_count;
        history->excessive_gc_count += log->excessive_gc_count;
        history->failed_allocation_count += log->failed_allocation_count;
    }
    history->pause_ms = pause_us / 1000;
    add_samples(history, pauses, arena);
    pauses.count = min_u64(pauses.count, count_before_failure);
    if (pauses.count) {
        add_recent_pauses(history, pauses);
        add_trend(history, pauses, arena);
    }
    return history;
}
