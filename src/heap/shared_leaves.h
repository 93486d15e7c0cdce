/* A shared object that leads to no other needs no search: its dominator is the common one of its referrers. */
#pragma once

#include "heap/ancestor_index.h"
#include "heap/kernel_nodes.h"
#include "heap/semi_nca.h"
#include "util/parallel.h"

struct shared_leaves {
    const struct kernel_nodes *nodes;
    struct leaf_block *blocks;
    /* Each list of extra edges starts with the first edges of `count` leaves. */
    struct first_edges {
        struct node_pair *pairs; /* the nodes that enclose the leaf's parent and the edge's source */
        size_t count;
    } lists[MAX_WORKER_COUNT];
};

struct shared_leaves create_shared_leaves(const struct kernel_nodes *nodes);
void shared_leaves_deinit(struct shared_leaves *leaves);

/* The part that needs no dominators, so that it can run beside their search. Safe on any thread. */
void prepare_shared_leaves(struct shared_leaves *leaves, size_t list_index);
/* Sets the `parents` of the shared objects that are no nodes. The labels of `dominators` are ids. */
void resolve_shared_leaves(const struct shared_leaves *leaves, const struct flow_dominators *dominators);
