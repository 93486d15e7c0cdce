/* Cuts the heap into chunks that can be walked in parallel, and says afterwards what was skipped. */
#pragma once

#include "gc/heap_walk.h"

void plan_chunks(struct heap *heap, uint64_t chunk_size);
/* Sorts the gaps, and reports them. */
void report_gaps(struct heap *heap);
