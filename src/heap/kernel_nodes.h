/*
 * The objects that need a dominator algorithm: the root, the shared objects that lead to other shared objects, and
 * those where the paths to shared objects branch. Between them lie chains of objects with a sole referrer. The other
 * shared objects are called leaves.
 */
#pragma once

#include "heap/object_graph.h"
#include "util/bits.h"
#include "util/pages.h"

constexpr size_t KERNEL_BATCH_SIZE = 1024;
constexpr size_t KERNEL_PREFETCH_DISTANCE = 24;
constexpr size_t KERNEL_RANGE_SIZE = 1 << 18;
constexpr size_t KERNEL_RANGE_BLOCK_COUNT = KERNEL_RANGE_SIZE / 32;

/* Aligned, so that workers share no cache line. */
struct edge_list {
    alignas(64) struct graph_edge *edges;
    size_t count, capacity;
    size_t leaf_edge_count; /* choose_kernel_nodes moves the edges to objects that are no nodes to the start */
};

/* A graph as one referrer for each object, and the other edges. */
struct referrer_graph {
    const struct object_graph *graph;
    object_id *parents;
    uint32_t *is_shared; /* a bit set: the targets of `extra_edges` */
    struct edge_list *extra_edges;
    size_t list_count;
    struct page_pool *pool;
};

/* One for each 32 objects. */
struct node_block {
    uint32_t node_bits;
    union {
        uint32_t path_bits;  /* objects on the way to a shared one */
        uint32_t first_node; /* later, the number of nodes before the block */
    };
};

/* Nodes are numbered by id. NO_OBJECT is node 0, where the chains of unreachable objects end, and the root is node 1.
 */
struct kernel_nodes {
    struct referrer_graph referrers;
    struct node_block *blocks; /* from pages_alloc */
    size_t block_count;
    uint32_t count;
};

struct kernel_nodes choose_kernel_nodes(const struct referrer_graph *referrers);

ALWAYS_INLINE bool is_kernel_node(const struct kernel_nodes *nodes, object_id object)
{
    return __atomic_load_n(&nodes->blocks[object / 32].node_bits, __ATOMIC_RELAXED) >> object % 32 & 1;
}

ALWAYS_INLINE uint32_t get_node_number(const struct kernel_nodes *nodes, object_id node)
{
    const struct node_block block = nodes->blocks[node / 32];
    return block.first_node + count_preceding_bits(block.node_bits, node);
}

/* `object` leads to a shared object. Returns the nearest node at or above it. */
ALWAYS_INLINE object_id find_enclosing_node(const struct kernel_nodes *nodes, object_id object)
{
    while (!is_kernel_node(nodes, object))
        object = nodes->referrers.parents[object];
    return object;
}

/* The same in place, for up to KERNEL_BATCH_SIZE objects at once, so that the waits for memory overlap. */
void find_enclosing_nodes(const struct kernel_nodes *nodes, object_id *objects, size_t count);
