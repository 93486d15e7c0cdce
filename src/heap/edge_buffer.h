/* For the readers: collects references by address, while the parts of the index that resolve them are prefetched. */
#pragma once

#include "heap/object_graph.h"

constexpr size_t EDGE_BUFFER_SIZE = 160;

struct edge_buffer {
    struct graph_edge edges[EDGE_BUFFER_SIZE];
    uint64_t addresses[EDGE_BUFFER_SIZE];
};

typedef object_id address_resolver(const struct object_graph *graph, uint64_t address);

/* Passes to `visitor` those of the first `count` edges that lead to an object. */
ALWAYS_INLINE void visit_buffered_edges(const struct object_graph *graph, struct edge_buffer *buffer, size_t count,
                                        address_resolver *resolve, struct graph_visitor visitor, size_t worker)
{
    size_t resolved_count = 0;
    for (size_t i = 0; i < count; i++) {
        const object_id target = resolve(graph, buffer->addresses[i]);
        if (visitor.target_items)
            __builtin_prefetch(&visitor.target_items[target], 1);
        if (!UNLIKELY(target == NO_OBJECT))
            buffer->edges[resolved_count++] = (struct graph_edge){buffer->edges[i].source, target};
    }
    visitor.visit_edges(visitor.context, worker, buffer->edges, resolved_count);
}
