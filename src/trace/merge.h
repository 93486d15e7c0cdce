/* Iterates over the entries of all records, oldest first. Only the records that overlap in time are held decoded. */
#pragma once

#include "trace/buffer.h"

struct trace_merger {
    const struct trace *trace;
    struct record_queue *heap; /* a binary heap of the records that have entries left */
    size_t queue_count;
    uint64_t entry_count; /* returned so far */
};

/* If `thread` is known, only the records of that J9VMThread are read. */
void trace_merger_init(struct trace_merger *merger, const struct trace *trace, struct j9t_number thread);
void trace_merger_deinit(struct trace_merger *merger);

/* Returns false after the last entry. */
bool trace_merger_next(struct trace_merger *merger, struct trace_entry *entry_ret);
