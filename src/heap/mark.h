/* Finds the live objects on every CPU, as a collector would, and the references among them that lead nowhere. */
#pragma once

#include "heap/core_graph.h"

struct bad_edge {
    uint64_t holder; /* or ROOT */
    uint64_t target;
    uint32_t position;
    bool is_certain; /* else the holder may be dead, or the collector was moving the target */
};

struct marking {
    LIST(struct bad_edge) bad_edges; /* by holder and position */
    bool has_more;                   /* there were too many to keep */
    uint64_t live_count;
};

/* Soft and weak references count. The marks take the place of the objects' numbers. */
void mark_heap(struct core_graph *graph, struct marking *marking_ret);

static inline bool is_marked(const struct heap *heap, uint64_t object)
{
    uint32_t bit;
    const struct start_block *block = find_start_block(heap, object, &bit);
    return block && (block->marks & bit);
}
