/* Views of the dominator tree: the tree below any object, and retained sizes by class, package, loader or thread. */
#pragma once

#include "heap/describe.h"
#include "heap/dominator_tree.h"

struct dominator_node {
    struct object_description object; /* absent for the root */
    const char *via;                  /* the label of the dominator's reference to it, if there is a direct one */
    uint64_t retained_bytes;
    uint32_t percent, depth;
    uint64_t child_count;         /* objects that it dominates directly */
    struct object_totals omitted; /* the children that are not listed, with their retained size */
};

enum retained_key : uint8_t { RETAINED_BY_CLASS, RETAINED_BY_PACKAGE, RETAINED_BY_LOADER, RETAINED_BY_THREAD };

struct retained_row {
    const char *name;
    uint64_t instances, retained_bytes;
    uint32_t percent;
    struct object_description largest; /* the member that retains most */
};

struct dominator_view {
    bool is_complete, has_inferred_roots;
    bool is_reachable; /* the top object is */
    uint64_t live_bytes;
    LIST(struct dominator_node) nodes; /* in preorder, from the top object on; siblings by size */
    LIST(struct retained_row) rows;    /* largest first */
    uint64_t omitted_row_count;
};
extern const struct mapping dominator_view_mapping;

struct view_options {
    object_id top;      /* may be ROOT_OBJECT */
    uint64_t max_count; /* of rows, or of each node's children */
    uint32_t max_depth;
};

struct dominator_view view_dominator_tree(const struct dominator_tree *tree, struct view_options options,
                                          struct arena *arena);
/* Uses the tree's `scratch`. */
struct dominator_view view_retained_sizes(const struct dominator_tree *tree, enum retained_key key,
                                          struct view_options options, struct arena *arena);
