#include "heap/shared_leaves.h"

constexpr size_t PAIR_BATCH_SIZE = KERNEL_BATCH_SIZE / 2;
constexpr object_id UNCHANGED = NO_INDEX;

/* One for each 32 objects: the leaves with an extra edge, and those with later ones. */
struct leaf_block {
    union {
        uint32_t first_bits;
        uint32_t first_span; /* later, the number of `later_bits` before the block */
    };
    uint32_t later_bits;
};

struct shared_leaves create_shared_leaves(const struct kernel_nodes *nodes)
{
    return (struct shared_leaves){nodes, .blocks = pages_alloc(nodes->block_count, sizeof(struct leaf_block))};
}

void shared_leaves_deinit(struct shared_leaves *leaves)
{
    pool_free(leaves->nodes->referrers.pool, leaves->blocks);
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        pool_free(leaves->nodes->referrers.pool, leaves->lists[i].pairs);
}

/* Finds the nodes that enclose the parent of each edge's target, and its source. */
MULTIVERSIONED static void find_node_pairs(const struct kernel_nodes *nodes, const struct graph_edge *edges,
                                           size_t count, struct node_pair *pairs_ret)
{
    object_id objects[KERNEL_BATCH_SIZE];
    bool is_duplicate[PAIR_BATCH_SIZE];
    for (size_t i = 0; i < count; i++) {
        objects[2 * i] = nodes->referrers.parents[edges[i].target];
        objects[2 * i + 1] = edges[i].source;
    }
    for (size_t i = 0; i < count; i++)
        is_duplicate[i] = objects[2 * i] == objects[2 * i + 1];
    find_enclosing_nodes(nodes, objects, 2 * count);
    /* A second edge from the parent changes nothing, like one from an unreachable object. */
    for (size_t i = 0; i < count; i++)
        pairs_ret[i] = (struct node_pair){get_node_number(nodes, objects[2 * i]),
                                          is_duplicate[i] ? NO_OBJECT : get_node_number(nodes, objects[2 * i + 1])};
}

/* Returns the number of first edges. */
static size_t partition_first_edges(struct leaf_block *blocks, struct graph_edge *edges, size_t count)
{
    size_t first_count = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&blocks[edges[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)].target / 32]);
        const struct graph_edge edge = edges[i];
        struct leaf_block *block = &blocks[edge.target / 32];
        if (test_and_set_bit_atomically(&block->first_bits, edge.target % 32)) {
            test_and_set_bit_atomically(&block->later_bits, edge.target % 32);
        } else {
            edges[i] = edges[first_count];
            edges[first_count++] = edge;
        }
    }
    return first_count;
}

void prepare_shared_leaves(struct shared_leaves *leaves, size_t list_index)
{
    const struct edge_list list = leaves->nodes->referrers.extra_edges[list_index];
    struct first_edges result = {.count = partition_first_edges(leaves->blocks, list.edges, list.leaf_edge_count)};
    result.pairs = pages_alloc(result.count, sizeof *result.pairs);
    for (size_t start = 0; start < result.count; start += PAIR_BATCH_SIZE)
        find_node_pairs(leaves->nodes, list.edges + start, min_u64(result.count - start, PAIR_BATCH_SIZE),
                        result.pairs + start);
    leaves->lists[list_index] = result;
}

/*
 * In preorder, the first and the last of a leaf's referrers have the same common dominator as all of them. A key is a
 * position and then an id. `inverted_first` is a complement, so that both start as 0 and only grow.
 */
struct referrer_span {
    uint64_t inverted_first, last;
};

struct leaf_pass {
    const struct shared_leaves *leaves;
    const struct kernel_nodes *nodes;
    const struct flow_dominators *dominators;
    struct ancestor_index index;
    uint32_t *rank_positions;
    uint32_t *node_positions;    /* by node number; NO_INDEX if it is unreachable */
    struct referrer_span *spans; /* of the later edges, for each leaf that has some */
    object_id *objects;          /* by position */
};

MULTIVERSIONED static void store_positions(void *context, size_t first_rank, size_t end_rank)
{
    const struct leaf_pass pass = *(const struct leaf_pass *)context;
    const struct flow_dominators dominators = *pass.dominators;
    uint32_t numbers[KERNEL_BATCH_SIZE];
    for (size_t start = first_rank; start < end_rank; start += KERNEL_BATCH_SIZE) {
        const size_t count = min_u64(end_rank - start, KERNEL_BATCH_SIZE);
        for (size_t i = 0; i < count; i++)
            numbers[i] = get_node_number(pass.nodes, dominators.labels[start + i]);
        for (size_t i = 0, rank = start; i < count; i++, rank++) {
            const bool is_reachable = rank < dominators.reachable_count;
            pass.node_positions[numbers[i]] = is_reachable ? pass.rank_positions[rank] : NO_INDEX;
            if (is_reachable)
                pass.objects[pass.rank_positions[rank]] = dominators.labels[rank];
        }
    }
}

/* Finds the new parent of each edge's target, or UNCHANGED. An unreachable referrer is ignored. */
static void merge_referrers(const struct leaf_pass *pass, const struct graph_edge *edges, const struct node_pair *nodes,
                            size_t count, object_id *parents_ret)
{
    struct node_pair positions[PAIR_BATCH_SIZE];
    positions[0] = (struct node_pair){}; /* GCC cannot see that none is read if `count` is 0 */
    for (size_t i = 0; i < count; i++)
        positions[i] = (struct node_pair){pass->node_positions[nodes[i].first], pass->node_positions[nodes[i].second]};
    uint32_t indexes[PAIR_BATCH_SIZE], ancestors[PAIR_BATCH_SIZE], pair_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (positions[i].first == NO_INDEX) {
            parents_ret[i] = positions[i].second == NO_INDEX ? NO_OBJECT : edges[i].source;
        } else if (positions[i].second == NO_INDEX) {
            parents_ret[i] = UNCHANGED;
        } else {
            indexes[pair_count] = i;
            positions[pair_count++] = positions[i];
        }
    }
    find_common_ancestors(&pass->index, positions, pair_count, ancestors);
    for (uint32_t i = 0; i < pair_count; i++)
        parents_ret[indexes[i]] = pass->objects[ancestors[i]];
}

/* The edges have distinct targets. */
static void apply_edges(const struct leaf_pass *pass, const struct graph_edge *edges, const struct node_pair *pairs,
                        size_t count)
{
    object_id *parents = pass->nodes->referrers.parents, merged[PAIR_BATCH_SIZE];
    merge_referrers(pass, edges, pairs, count, merged);
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&parents[edges[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)].target], 1);
        if (merged[i] != UNCHANGED)
            parents[edges[i].target] = merged[i];
    }
}

ALWAYS_INLINE void store_maximum(uint64_t *maximum, uint64_t value) // NOLINT(readability-non-const-parameter)
{
    for (uint64_t old = __atomic_load_n(maximum, __ATOMIC_RELAXED);
         value > old && !__atomic_compare_exchange_n(maximum, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED);)
        continue;
}

MULTIVERSIONED static void extend_spans(const struct leaf_pass *pass, const struct graph_edge *edges, size_t count)
{
    uint32_t positions[KERNEL_BATCH_SIZE], indexes[KERNEL_BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        positions[i] = edges[i].source;
    find_enclosing_nodes(pass->nodes, positions, count);
    for (size_t i = 0; i < count; i++)
        positions[i] = pass->node_positions[get_node_number(pass->nodes, positions[i])];
    for (size_t i = 0; i < count; i++) {
        const struct leaf_block block = pass->leaves->blocks[edges[i].target / 32];
        indexes[i] = block.first_span + count_preceding_bits(block.later_bits, edges[i].target);
    }
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(&pass->spans[indexes[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)]]);
        if (positions[i] == NO_INDEX)
            continue;
        const uint64_t key = (uint64_t)positions[i] << 32 | edges[i].source;
        store_maximum(&pass->spans[indexes[i]].inverted_first, ~key);
        store_maximum(&pass->spans[indexes[i]].last, key);
    }
}

static void apply_list(void *context, size_t list_index, size_t)
{
    const struct leaf_pass *pass = context;
    const struct first_edges first = pass->leaves->lists[list_index];
    const struct edge_list list = pass->nodes->referrers.extra_edges[list_index];
    for (size_t start = 0; start < first.count; start += PAIR_BATCH_SIZE)
        apply_edges(pass, list.edges + start, first.pairs + start, min_u64(first.count - start, PAIR_BATCH_SIZE));
    for (size_t start = first.count; start < list.leaf_edge_count; start += KERNEL_BATCH_SIZE)
        extend_spans(pass, list.edges + start, min_u64(list.leaf_edge_count - start, KERNEL_BATCH_SIZE));
}

static void apply_spans(void *context, size_t first_block, size_t end_block)
{
    const struct leaf_pass *pass = context;
    const struct leaf_block *blocks = pass->leaves->blocks;
    const struct referrer_span *span = &pass->spans[blocks[first_block].first_span];
    struct graph_edge edges[2][PAIR_BATCH_SIZE];
    struct node_pair pairs[PAIR_BATCH_SIZE];
    size_t count = 0;
    for (size_t block = first_block; block < end_block; block++) {
        for (uint32_t bits = blocks[block].later_bits; bits; bits &= bits - 1, span++) {
            const object_id id = (object_id)(block * 32 + (size_t)__builtin_ctz(bits));
            edges[0][count] = (struct graph_edge){(object_id)~span->inverted_first, id};
            edges[1][count] = (struct graph_edge){(object_id)span->last, id};
            count += span->last != 0;
        }
        if (count > PAIR_BATCH_SIZE - 32 || (count && block + 1 == end_block)) {
            for (size_t i = 0; i < COUNT_OF(edges); i++) {
                find_node_pairs(pass->nodes, edges[i], count, pairs);
                apply_edges(pass, edges[i], pairs, count);
            }
            count = 0;
        }
    }
}

/* Returns the number of spans. */
MULTIVERSIONED static uint32_t number_spans(const struct shared_leaves *leaves)
{
    uint32_t count = 0;
    for (struct leaf_block *block = leaves->blocks; block < leaves->blocks + leaves->nodes->block_count; block++) {
        block->first_span = count;
        count += count_bits(block->later_bits);
    }
    return count;
}

void resolve_shared_leaves(const struct shared_leaves *leaves, const struct flow_dominators *dominators)
{
    const struct kernel_nodes *nodes = leaves->nodes;
    struct page_pool *pool = nodes->referrers.pool;
    const uint32_t count = dominators->reachable_count;
    struct leaf_pass pass = {leaves, nodes, dominators, .rank_positions = pool_alloc(pool, count, sizeof(uint32_t))};
    pass.index = build_ancestor_index(dominators->dominators, count, pass.rank_positions, pool);
    pass.node_positions = pool_alloc(pool, nodes->count, sizeof *pass.node_positions);
    pass.objects = pool_alloc(pool, count, sizeof *pass.objects);
    pass.node_positions[NO_OBJECT] = NO_INDEX;
    run_on_ranges(dominators->label_count, KERNEL_RANGE_SIZE, store_positions, &pass);
    pool_free(pool, pass.rank_positions);
    pass.spans = pool_alloc(pool, number_spans(leaves), sizeof *pass.spans);
    run_in_parallel(nodes->referrers.list_count, apply_list, &pass);
    run_on_ranges(nodes->block_count, KERNEL_RANGE_BLOCK_COUNT, apply_spans, &pass);
    ancestor_index_deinit(&pass.index);
    pool_free(pool, pass.spans);
    pool_free(pool, pass.node_positions);
    pool_free(pool, pass.objects);
}
