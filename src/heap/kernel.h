/* Runs the dominator algorithm on the nodes of kernel_nodes.h. A chain of other objects becomes one edge. */
#pragma once

#include "heap/kernel_nodes.h"

/* Turns `parents` into immediate dominators. The contract is that of find_dominators. */
[[nodiscard]] bool resolve_shared_objects(const struct referrer_graph *referrers, uint32_t *inferred_roots,
                                          struct error *error);
