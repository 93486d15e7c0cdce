/* What each object retains: the objects that would be collected without it. */
#pragma once

#include "heap/object_table.h"

constexpr uint64_t MAX_RETAINED_SIZE = SIZE_UNIT << 40;

/* Starts as {}. The arrays are indexed by id. */
struct dominator_tree {
    struct object_graph *graph;
    struct object_table *objects;
    object_id *dominators;    /* the chain from an unreachable object ends at NO_OBJECT */
    uint32_t *inferred_roots; /* a bit set */
    uint32_t *retained_low;   /* in units of SIZE_UNIT */
    uint8_t *retained_high;   /* nullptr unless the heap is too large for `retained_low` alone */
    uint32_t *scratch;        /* zeroed, for the caller; it may free it with pages_free and set it to nullptr */
};

/* Fails without the memory that it needs. */
[[nodiscard]] bool dominator_tree_init(struct dominator_tree *tree, struct object_graph *graph, struct error *error);
void dominator_tree_deinit(struct dominator_tree *tree);

/* Of ROOT_OBJECT, the size of the live heap. */
static inline uint64_t get_retained_size(const struct dominator_tree *tree, object_id id)
{
    return (tree->retained_low[id] | (tree->retained_high ? (uint64_t)tree->retained_high[id] << 32 : 0)) * SIZE_UNIT;
}

bool is_reachable(const struct dominator_tree *tree, object_id id);

constexpr uint32_t LABEL_UNREACHABLE = 1;
constexpr uint32_t LABEL_REACHABLE = 2;
constexpr uint32_t FIRST_LABEL = 3;

/*
 * Gives each object whose item in `labels` is 0 the label of its nearest labelled dominator. If it has none, it gets
 * LABEL_REACHABLE or LABEL_UNREACHABLE.
 */
void propagate_labels(const struct dominator_tree *tree, uint32_t *labels);

struct group_totals {
    uint64_t instances;
    uint64_t retained_bytes; /* by the members that no other member dominates */
    object_id largest;       /* the member that retains most */
};

/*
 * Sums what groups of objects retain under `top`, which may be ROOT_OBJECT. `groups` has the index in `totals` of each
 * object's group, or NO_INDEX.
 */
void sum_retained_by_group(const struct dominator_tree *tree, object_id top, const uint32_t *groups,
                           struct group_totals *totals, size_t group_count);
