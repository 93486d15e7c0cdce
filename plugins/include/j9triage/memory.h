/* A JVM's native memory, from its cores and javacores, and the history of its heap, from its verbose GC logs. */
#ifndef J9TRIAGE_MEMORY_H
#define J9TRIAGE_MEMORY_H

#include <j9triage/incident.h>

/* One node of the JVM's own account. Its sizes are of address space, and include those of its children. */
struct j9t_memory_category {
    const char *name; /* as in a javacore: "Native Stack" */
    const char *path; /* "JRE > VM > Threads > Native Stack" */
    uint32_t depth;
    uint64_t bytes, allocations;
    struct j9t_number first_bytes; /* in the first of several dumps */
    bool always_grew;              /* from each dump to the next */
    bool is_leaf;
    bool is_reservation; /* the Java heap, a cache or an unused region: its size is set in advance */
    J9T_RESERVED(4);
};

/* As of the last dump. */
struct j9t_native_memory {
    J9T_LIST(struct j9t_memory_category) categories; /* each is followed by its children */
    uint64_t total_bytes, java_heap_bytes, class_bytes, thread_stack_bytes, direct_buffer_bytes;
    uint64_t required_bytes; /* with a full heap: the total without unused reservations */
    struct j9t_number heap_committed_bytes, code_cache_used_bytes;
    struct j9t_number container_limit, container_usage, container_peak;
    struct j9t_number usable_memory; /* the machine's, or the container's if that is less */
    uint32_t dump_count;
    struct j9t_number interval_ms; /* from the first dump to the last */
    J9T_RESERVED(8);
};

/* How the live part of the heap developed, up to the first allocation that failed. */
enum j9t_heap_trend { J9T_TREND_UNKNOWN, J9T_TREND_FLAT, J9T_TREND_STEADY_GROWTH, J9T_TREND_SPIKE };

/* One of up to 240 equal periods. Those without a collection are left out. */
struct j9t_gc_sample {
    uint64_t time_ms;    /* since the first log's start */
    uint64_t used_bytes; /* the least after any collection */
    uint64_t heap_bytes;
    uint32_t pause_permille; /* of the time since the previous sample */
    J9T_RESERVED(4);
};

struct j9t_gc_history {
    uint64_t collection_count, global_count;
    uint64_t duration_ms, pause_ms, max_pause_ms;
    uint64_t recent_ms;            /* the end of the history: its last tenth, and at least 30 seconds */
    uint32_t recent_pause_percent; /* of that time */
    struct j9t_number heap_limit;
    uint64_t final_used_bytes;
    enum j9t_heap_trend trend;
    uint64_t growth_bytes, growth_ms; /* for a steady growth or a spike */
    uint64_t failed_allocation_count, excessive_gc_count;
    J9T_LIST(struct j9t_gc_sample) samples;
    J9T_RESERVED(8);
};

#endif
