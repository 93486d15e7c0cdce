/* The immediate dominator of every object. */
#pragma once

#include "heap/dominator_tree.h"
#include "util/pages.h"

/*
 * Fills the `dominators` of `tree`, which start zeroed. An unreachable object gets NO_OBJECT or another unreachable
 * object, and those may form cycles. The same pass over the dump fills `objects`.
 *
 * If the graph infers its roots, they are set in `inferred_roots`, and only such cycles stay unreachable.
 */
[[nodiscard]] bool find_dominators(const struct dominator_tree *tree, struct page_pool *pool, struct error *error);
