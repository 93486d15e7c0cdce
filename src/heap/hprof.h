/* The heap as an HPROF file, the format of HotSpot's heap dumps. Objects are identified by their addresses. */
#pragma once

#include "heap/core_graph.h"

#include <stdio.h>

/* Smaller chunks than usual keep each thread's output within its buffer. */
enum { HPROF_CHUNK_SIZE = 1 << 20 };

/* Every object that the walk meets, with its values, and the roots and stacks. Gives the file's size. */
[[nodiscard]] bool write_hprof(struct core_graph *graph, FILE *stream, uint64_t *size_ret, struct error *error);
