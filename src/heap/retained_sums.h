/* Adds each object's size to those of its dominators. */
#pragma once

#include "heap/dominator_tree.h"

/* Fills the retained sizes of `tree`, and cuts the cycles that find_dominators leaves. `scratch` starts and ends
 * zeroed. */
void sum_retained_sizes(const struct dominator_tree *tree);
