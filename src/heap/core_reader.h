/* The object graph of a core. */
#pragma once

#include "heap/core_graph.h"

/* `vm` must outlive the graph. nullptr on failure. */
[[nodiscard]] struct object_graph *read_core_graph(struct vm *vm, enum graph_detail detail, struct error *error);

/* `holder` is an address, or ROOT. */
struct reference_info describe_core_edge(const struct core_graph *graph, uint64_t holder, uint32_t position);
/* nullptr unless `object` is a java/lang/Class. */
const struct java_class *read_represented_class(struct vm *vm, uint64_t object);
