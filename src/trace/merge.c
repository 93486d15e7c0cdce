#include "trace/merge.h"

/* The entries of one record that have not been returned yet. */
struct record_queue {
    uint64_t ticks;       /* of the next entry. It never decreases, so a clock that steps back reorders nothing. */
    uint64_t returned_at; /* the merger's entry_count after this record's last entry; 0 before its first */
    const struct trace_record *record;
    struct trace_entry *entries; /* newest first; nullptr until the first is needed */
    size_t count;
};

/* Of entries with the same time, those of the record that was shown last come first, as in the JDK's traceformat. */
static bool precedes(const struct record_queue *a, const struct record_queue *b)
{
    if (a->ticks != b->ticks)
        return a->ticks < b->ticks;
    return a->returned_at != b->returned_at ? a->returned_at > b->returned_at : a->record < b->record;
}

static void sift_down(struct trace_merger *merger, size_t index)
{
    struct record_queue *heap = merger->heap;
    for (size_t child; (child = 2 * index + 1) < merger->queue_count; index = child) {
        child += child + 1 < merger->queue_count && precedes(&heap[child + 1], &heap[child]);
        if (!precedes(&heap[child], &heap[index]))
            return;
        const struct record_queue parent = heap[index];
        heap[index] = heap[child];
        heap[child] = parent;
    }
}

void trace_merger_init(struct trace_merger *merger, const struct trace *trace, struct j9t_number thread)
{
    *merger = (struct trace_merger){.trace = trace, .heap = xcalloc(trace->records.count, sizeof *merger->heap)};
    FOR_EACH(record, trace->records) {
        if (thread.known && record->thread != thread.value)
            continue;
        struct record_queue queue = {.record = record};
        struct trace_cursor cursor = trace_cursor_create(trace, record);
        for (struct trace_entry entry; trace_read_previous(&cursor, &entry); queue.count++)
            queue.ticks = entry.ticks;
        if (queue.count)
            merger->heap[merger->queue_count++] = queue;
    }
    for (size_t i = merger->queue_count / 2; i-- > 0;)
        sift_down(merger, i);
}

void trace_merger_deinit(struct trace_merger *merger)
{
    for (size_t i = 0; i < merger->queue_count; i++)
        free(merger->heap[i].entries);
    free(merger->heap);
}

static void decode_entries(const struct trace *trace, struct record_queue *queue)
{
    queue->entries = xreallocarray(nullptr, queue->count, sizeof *queue->entries);
    struct trace_cursor cursor = trace_cursor_create(trace, queue->record);
    size_t count = 0;
    while (count < queue->count && trace_read_previous(&cursor, &queue->entries[count]))
        count++;
    queue->count = count; /* lower only if the mapped file was changed meanwhile */
}

bool trace_merger_next(struct trace_merger *merger, struct trace_entry *entry_ret)
{
    if (!merger->queue_count)
        return false;
    struct record_queue *queue = merger->heap;
    if (!queue->entries)
        decode_entries(merger->trace, queue);
    if (!queue->count)
        return false;
    *entry_ret = queue->entries[--queue->count];
    queue->returned_at = ++merger->entry_count;
    if (queue->count) {
        queue->ticks = max_u64(queue->ticks, queue->entries[queue->count - 1].ticks);
    } else {
        free(queue->entries);
        *queue = merger->heap[--merger->queue_count];
    }
    sift_down(merger, 0);
    return true;
}
