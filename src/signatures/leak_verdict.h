/* Reduces the suspects of a heap to the one leak that a verdict names. */
#pragma once

#include "heap/suspects.h"

#include <j9triage/heap.h>

/* The result lives in `arena`, and does not refer to `suspects`. `incident` gives the heap limit. */
struct j9t_heap_leak summarize_leak(const struct heap_suspects *suspects, const struct j9t_incident *incident,
                                    struct arena *arena);
