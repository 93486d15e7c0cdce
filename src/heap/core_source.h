/* What the files of the core reader share. */
#pragma once

#include "gc/object_index.h"
#include "heap/core_graph.h"
#include "heap/object_graph.h"

struct core_source {
    struct object_graph graph; /* first, so that the reader's functions find the rest */
    struct core_graph core;
};

static inline const struct core_graph *get_core_graph(const struct object_graph *graph)
{
    return &((const struct core_source *)graph)->core;
}

static inline object_id find_object(const struct object_graph *graph, uint64_t address)
{
    const struct heap *heap = &get_core_graph(graph)->heap;
    const uint64_t object = resolve_reference(heap, address);
    return object ? get_object_number(heap, object) + FIRST_OBJECT : NO_OBJECT;
}

static inline uint64_t get_address(const struct core_graph *core, object_id id)
{
    return id == ROOT_OBJECT ? ROOT : get_object_address(&core->heap, id - FIRST_OBJECT);
}

/* The reader's visit_chunk. */
void visit_core_chunk(const struct object_graph *graph, size_t chunk, struct graph_visitor visitor, size_t worker);
