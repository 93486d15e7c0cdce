/* Immediate dominators of a stored graph, by Semi-NCA. Nothing recurses. */
#pragma once

#include "util/pages.h"

/* A node and its edges share a record, so that the search waits for memory once per node. */
struct flow_node {
    union {
        uint32_t label; /* the caller's */
        uint32_t rank;  /* once it is visited: in depth-first preorder */
    };
    uint32_t edge_count : 31;
    uint32_t is_visited : 1;
    uint32_t targets[]; /* offsets of records */
};
constexpr uint32_t FLOW_NODE_WORD_COUNT = sizeof(struct flow_node) / sizeof(uint32_t);
constexpr uint64_t MAX_FLOW_EDGE_COUNT = INT32_MAX;
constexpr uint64_t MAX_FLOW_GRAPH_SIZE = UINT32_MAX - 256;

/* The arrays come from pages_alloc. */
struct flow_graph {
    uint32_t *words; /* the records, one after another */
    uint32_t size;   /* in words */
    uint32_t node_count, edge_count;
    uint32_t root;         /* an offset. The records before it are ignored, and no other has an edge to it. */
    uint32_t *extra_roots; /* offsets of further successors of the root */
    size_t extra_root_count;
};

static inline struct flow_node *get_flow_node(const struct flow_graph *graph, uint32_t offset)
{
    return (struct flow_node *)(graph->words + offset);
}

/* Chooses `extra_roots` so that every node is reachable: one in each component that no other node leads to. */
void add_extra_roots(struct flow_graph *graph);

/* The arrays are indexed by rank, and the root's is 0. */
struct flow_dominators {
    uint32_t *labels; /* after the reachable nodes, the others */
    uint32_t *dominators;
    uint32_t *has_sole_entry; /* a bit set: nodes that every path from the root enters first by one and the same edge */
    uint32_t reachable_count, label_count;
};

/* Frees the arrays of `graph`. */
struct flow_dominators compute_immediate_dominators(struct flow_graph *graph, struct page_pool *pool);
void flow_dominators_deinit(struct flow_dominators *result, struct page_pool *pool);
