/* Where in the dominator tree memory accumulates. */
#pragma once

#include "heap/paths.h"

/* The share of the live heap that makes a suspect. */
constexpr uint64_t SUSPECT_PERCENT = 10;

/* One object, or a group: the instances of one class that one object dominates directly and that are each too small. */
struct accumulation {
    object_id point; /* NO_OBJECT for a group */
    uint32_t group_key, class_index;
    uint64_t instances, retained_bytes;
    uint32_t *members; /* of a group: a bit set */
};

/* Starts as {}. It uses the tree's `scratch`. */
struct accumulation_search {
    struct dominator_tree *tree;
    struct arena arena;
    uint64_t min_bytes;                      /* of a suspect */
    object_list large_minority_children;     /* over a 200th of the live heap, but at most half of their dominator */
    LIST(struct accumulation) accumulations; /* disjoint, and largest first */
};

/* The top of the tree, largest first. */
typedef LIST(struct j9t_retainer) retainer_list;

/*
 * Leaves in `scratch` FIRST_LABEL plus the accumulation's index for each point and member, and 0 for other objects.
 * The result is allocated in `arena`.
 */
retainer_list find_accumulations(struct accumulation_search *search, struct dominator_tree *tree, struct arena *arena);
void accumulation_search_deinit(struct accumulation_search *search);
