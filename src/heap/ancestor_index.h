/* The nearest common ancestor of two nodes of a tree, in constant time. */
#pragma once

#include "util/pages.h"

/* Nodes are identified by their positions in preorder. */
struct ancestor_index {
    uint32_t *parents;
    uint32_t *minima; /* level k has the least parent in each 2^k consecutive blocks of nodes */
    size_t block_count;
    struct page_pool *pool;
};

/*
 * Node 0 is the root, and every other node's item in `parents` is less than the node. Stores each node's position in
 * `positions_ret`.
 */
struct ancestor_index build_ancestor_index(const uint32_t *parents, uint32_t count, uint32_t *positions_ret,
                                           struct page_pool *pool);
void ancestor_index_deinit(struct ancestor_index *index);

struct node_pair {
    uint32_t first, second;
};

/* Stores the position of each pair's nearest common ancestor. */
void find_common_ancestors(const struct ancestor_index *index, const struct node_pair *pairs, size_t count,
                           uint32_t *positions_ret);
