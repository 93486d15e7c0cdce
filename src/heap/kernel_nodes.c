#include "heap/kernel_nodes.h"

#include "util/pages.h"
#include "util/parallel.h"

constexpr uint32_t FIXED_NODE_BITS = 1U << NO_OBJECT | 1U << ROOT_OBJECT;

/* Climbs from each object, and overwrites it. An object that two of these paths meet becomes a node. */
static void mark_paths(const struct kernel_nodes *nodes, object_id *objects, size_t count)
{
    while (count) {
        size_t left_count = 0;
        for (size_t i = 0; count > 1 && i < count; i++)
            __builtin_prefetch(&nodes->blocks[objects[i] / 32]);
        for (size_t i = 0; i < count; i++) {
            const object_id id = objects[left_count] = objects[i];
            struct node_block *block = &nodes->blocks[id / 32];
            /* Read first, since the next path to get here may make it a node at any time. */
            const bool was_node = is_kernel_node(nodes, id);
            if (test_and_set_bit_atomically(&block->path_bits, id % 32))
                test_and_set_bit_atomically(&block->node_bits, id % 32);
            else
                left_count += !was_node;
        }
        count = left_count;
        for (size_t i = 0; i < count; i++)
            objects[i] = nodes->referrers.parents[objects[i]];
    }
}

/* One for each 32 objects: those with an edge to a shared object, and those with several. */
struct source_block {
    uint32_t source_bits, multiple_bits;
};

struct node_search {
    struct kernel_nodes nodes;
    struct source_block *sources;
};

/* Takes at most KERNEL_BATCH_SIZE edges. */
typedef void edge_batch_task(const struct node_search *search, const struct graph_edge *edges, size_t count);

struct edge_traversal {
    const struct node_search *search;
    edge_batch_task *run;
};

/* A task for each list of extra edges, and then one for each range of the edges from parents. */
static void run_edge_task(void *context, size_t task, size_t)
{
    const struct edge_traversal *traversal = context;
    const struct kernel_nodes *nodes = &traversal->search->nodes;
    if (task < nodes->referrers.list_count) {
        const struct edge_list list = nodes->referrers.extra_edges[task];
        for (size_t start = list.leaf_edge_count; start < list.count; start += KERNEL_BATCH_SIZE)
            traversal->run(traversal->search, list.edges + start, min_u64(list.count - start, KERNEL_BATCH_SIZE));
        return;
    }
    const size_t first_block = (task - nodes->referrers.list_count) * KERNEL_RANGE_BLOCK_COUNT;
    const size_t end_block = min_u64(first_block + KERNEL_RANGE_BLOCK_COUNT, nodes->block_count);
    struct graph_edge edges[KERNEL_BATCH_SIZE];
    size_t count = 0;
    for (size_t block = first_block; block < end_block; block++) {
        const uint32_t node_bits = __atomic_load_n(&nodes->blocks[block].node_bits, __ATOMIC_RELAXED);
        for (uint32_t bits = nodes->referrers.is_shared[block] & node_bits; bits; bits &= bits - 1) {
            const object_id id = (object_id)(block * 32 + (size_t)__builtin_ctz(bits));
            edges[count++] = (struct graph_edge){nodes->referrers.parents[id], id};
        }
        if (count > KERNEL_BATCH_SIZE - 32 || (count && block + 1 == end_block)) {
            traversal->run(traversal->search, edges, count);
            count = 0;
        }
    }
}

/* Covers the edges to the shared objects that are nodes so far. */
static void run_on_shared_edges(const struct node_search *search, edge_batch_task *run)
{
    const size_t range_count = (search->nodes.block_count - 1) / KERNEL_RANGE_BLOCK_COUNT + 1;
    run_in_parallel(search->nodes.referrers.list_count + range_count, run_edge_task,
                    &(struct edge_traversal){search, run});
}

/* Consecutive sources often share a block, and then one atomic operation. */
MULTIVERSIONED static void mark_sources(const struct node_search *search, const struct graph_edge *edges, size_t count)
{
    struct source_block marks[KERNEL_BATCH_SIZE + 1], mark = {};
    uint32_t indexes[KERNEL_BATCH_SIZE + 1], index = NO_INDEX;
    size_t last = 0;
    for (size_t i = 0; i < count; i++) {
        const object_id source = edges[i].source;
        const uint32_t bit = 1U << source % 32, same_mask = -(uint32_t)(source / 32 == index);
        last += source / 32 != index;
        mark.multiple_bits = (mark.multiple_bits | (mark.source_bits & bit)) & same_mask;
        mark.source_bits = (mark.source_bits & same_mask) | bit;
        marks[last] = mark;
        indexes[last] = index = source / 32;
    }
    for (size_t i = 1; i <= last; i++) {
        __builtin_prefetch(&search->sources[indexes[min_u64(i + KERNEL_PREFETCH_DISTANCE, last)]], 1);
        struct source_block *block = &search->sources[indexes[i]];
        const uint32_t old_bits = __atomic_fetch_or(&block->source_bits, marks[i].source_bits, __ATOMIC_RELAXED);
        const uint32_t multiple_bits = marks[i].multiple_bits | (old_bits & marks[i].source_bits);
        if (multiple_bits & ~__atomic_load_n(&block->multiple_bits, __ATOMIC_RELAXED))
            __atomic_fetch_or(&block->multiple_bits, multiple_bits, __ATOMIC_RELAXED);
    }
}

static void mark_source_paths(void *context, size_t first_block, size_t end_block)
{
    const struct node_search *search = context;
    const struct referrer_graph referrers = search->nodes.referrers;
    object_id parents[KERNEL_BATCH_SIZE + 32];
    size_t count = 0;
    for (size_t block = first_block; block < end_block; block++) {
        const uint32_t top_bits = referrers.is_shared[block] | (block ? 0 : FIXED_NODE_BITS);
        for (uint32_t bits = search->sources[block].source_bits & ~top_bits; bits; bits &= bits - 1)
            parents[count++] = referrers.parents[block * 32 + (size_t)__builtin_ctz(bits)];
        if (count >= KERNEL_BATCH_SIZE || block + 1 == end_block) {
            mark_paths(&search->nodes, parents, count);
            count = 0;
        }
    }
}

static void partition_leaf_edges(void *context, size_t list_index, size_t)
{
    const struct kernel_nodes nodes = *(const struct kernel_nodes *)context;
    struct edge_list *list = &nodes.referrers.extra_edges[list_index];
    struct graph_edge *edges = list->edges;
    bool is_leaf[KERNEL_BATCH_SIZE];
    size_t leaf_count = 0;
    for (size_t start = 0; start < list->count; start += KERNEL_BATCH_SIZE) {
        const size_t count = min_u64(list->count - start, KERNEL_BATCH_SIZE);
        /* In a loop of their own, these cache misses do not wait for the stores below. */
        for (size_t i = 0; i < count; i++)
            is_leaf[i] = !is_kernel_node(&nodes, edges[start + i].target);
        for (size_t i = 0; i < count; i++) {
            const struct graph_edge edge = edges[start + i];
            edges[start + i] = edges[leaf_count];
            edges[leaf_count] = edge;
            leaf_count += is_leaf[i];
        }
    }
    list->leaf_edge_count = leaf_count;
}

/* The source of several edges can dominate a shared object only by way of a target that is no leaf. */
static void mark_branching_sources(const struct node_search *search, const struct graph_edge *edges, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const object_id source = edges[i].source,
                        later = edges[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)].source;
        __builtin_prefetch(&search->nodes.blocks[later / 32]);
        __builtin_prefetch(&search->sources[later / 32]);
        if (search->sources[source / 32].multiple_bits >> source % 32 & !is_kernel_node(&search->nodes, source))
            test_and_set_bit_atomically(&search->nodes.blocks[source / 32].node_bits, source % 32);
    }
}

MULTIVERSIONED struct kernel_nodes choose_kernel_nodes(const struct referrer_graph *referrers)
{
    const size_t block_count = get_bit_word_count(referrers->graph->end);
    struct kernel_nodes nodes = {*referrers, pool_alloc(referrers->pool, block_count, sizeof *nodes.blocks),
                                 block_count, 0};
    struct node_search search = {nodes, pool_alloc(referrers->pool, block_count, sizeof *search.sources)};
    for (size_t i = 0; i < block_count; i++)
        nodes.blocks[i].node_bits = referrers->is_shared[i];
    run_on_shared_edges(&search, mark_sources);
    for (size_t i = 0; i < block_count; i++)
        nodes.blocks[i].path_bits = search.sources[i].source_bits;
    nodes.blocks[0].path_bits |= FIXED_NODE_BITS;
    nodes.blocks[0].node_bits |= FIXED_NODE_BITS;
    run_on_ranges(block_count, KERNEL_RANGE_BLOCK_COUNT, mark_source_paths, &search);
    for (size_t i = 0; i < block_count; i++)
        nodes.blocks[i].node_bits &= nodes.blocks[i].path_bits;
    run_in_parallel(referrers->list_count, partition_leaf_edges, &nodes);
    run_on_shared_edges(&search, mark_branching_sources);
    pool_free(referrers->pool, search.sources);
    for (struct node_block *block = nodes.blocks; block < nodes.blocks + block_count; block++) {
        block->first_node = nodes.count;
        nodes.count += count_bits(block->node_bits);
    }
    return nodes;
}

MULTIVERSIONED void find_enclosing_nodes(const struct kernel_nodes *nodes, object_id *objects, size_t count)
{
    const struct kernel_nodes local = *nodes;
    uint32_t indexes[KERNEL_BATCH_SIZE];
    bool is_node[KERNEL_BATCH_SIZE];
    for (uint32_t i = 0; i < count; i++)
        indexes[i] = i;
    while (count > 1) {
        size_t left_count = 0;
        for (size_t i = 0; i < count; i++)
            is_node[i] = is_kernel_node(&local, objects[indexes[i]]);
        for (size_t i = 0; i < count; i++) {
            indexes[left_count] = indexes[i];
            left_count += !is_node[i];
        }
        count = left_count;
        for (size_t i = 0; i < count; i++)
            objects[indexes[i]] = local.referrers.parents[objects[indexes[i]]];
    }
    if (count)
        objects[indexes[0]] = find_enclosing_node(&local, objects[indexes[0]]);
}
