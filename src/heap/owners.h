/* The field that owns each object: the nearest one outside the JDK's collections, strings and arrays. */
#pragma once

#include "heap/dominator_tree.h"

struct field_owners {
    /* By id: 0, LABEL_UNREACHABLE, or FIRST_LABEL plus an index in `names`. It is the tree's `scratch`. */
    uint32_t *labels;
    j9t_texts names; /* "demo/Cache.sessions"; the same in every dump of a program */
};

/*
 * Labels each object that such a field or a local variable refers to. Without `uses_field_names`, which a PHD file
 * lacks, a field is named by its class and that of its target.
 */
struct field_owners find_field_owners(const struct dominator_tree *tree, bool uses_field_names, struct arena *arena);
