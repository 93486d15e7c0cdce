/* The object graph of a PHD file. Roots, weak references and class loaders are inferred from class names. */
#pragma once

#include "heap/object_graph.h"

#include <j9triage/threads.h>

/* `bytes` and `diagnostics` must outlive the graph. nullptr on failure. */
[[nodiscard]] struct object_graph *read_phd_graph(const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
                                                  struct error *error);

/*
 * Adds as roots the threads of whichever of `dumps`, which must outlive the graph, matches it best. A thread matches if
 * a Thread object is at its address: a collection between the two dumps may have moved that.
 */
void add_phd_threads(struct object_graph *graph, struct j9t_thread_dump *const *dumps, size_t dump_count);
