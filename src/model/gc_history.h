/* What one verbose GC log recorded, and the history that a JVM's logs add up to. Times are local, in milliseconds. */
#pragma once

#include "model/mapping.h"
#include "model/record.h"

#include <j9triage/memory.h>

struct gc_pause {
    uint64_t end_ms, duration_us;
    uint64_t used_bytes, heap_bytes; /* after it */
};

struct gc_log {
    uint64_t first_ms, last_ms;
    uint64_t first_id, last_id; /* the JVM numbers its stanzas from 1, through all its files */
    LIST(struct gc_pause) pauses;
    uint64_t collection_count, global_count, excessive_gc_count, failed_allocation_count;
    uint64_t first_failure_ms;
};

/* For a MAP_CUSTOM row of a pointer to struct j9t_gc_history. */
json_t *gc_history_to_json(const void *pointer);

/* Returns nullptr if none of `records` has a log with a collection. */
const struct j9t_gc_history *build_gc_history(const record_list *records, struct arena *arena);
