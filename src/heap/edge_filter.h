/* Drops the extra edges that cannot change a dominator. */
#pragma once

#include "heap/kernel_nodes.h"

/* Fills `is_shared` of `graph`. `is_wide` is a bit set: objects that have many edges. */
void filter_extra_edges(const struct referrer_graph *graph, const uint32_t *is_wide);
