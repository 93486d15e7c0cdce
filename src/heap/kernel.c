#include "heap/kernel.h"

#include "heap/shared_leaves.h"
#include "util/pages.h"
#include "util/parallel.h"

#include <inttypes.h>

constexpr uint64_t BYTES_PER_NODE = 32;
constexpr uint64_t BYTES_PER_EDGE = 12;

struct kernel {
    struct kernel_nodes nodes;
    /* From each node's parent, and then the extra ones. They join objects, then node numbers, then offsets. */
    struct graph_edge *edges;
    atomic_size_t edge_count;
    uint32_t *offsets; /* of each node's record in `flow`; at first, the number of its edges */
    struct flow_graph flow;
    struct flow_dominators result;
    struct shared_leaves leaves;
    uint32_t *inferred_roots;
    uint32_t *has_extra_entry; /* a bit set: objects that the source of one of their extra edges dominates */
};

static void kernel_deinit(struct kernel *kernel)
{
    pool_free(kernel->nodes.referrers.pool, kernel->nodes.blocks);
    shared_leaves_deinit(&kernel->leaves);
    pages_free(kernel->has_extra_entry);
    flow_dominators_deinit(&kernel->result, kernel->nodes.referrers.pool);
}

/* Takes at most KERNEL_BATCH_SIZE edges. */
MULTIVERSIONED static void number_edges(const struct kernel_nodes *nodes, const struct graph_edge *edges, size_t count,
                                        struct graph_edge *edges_ret)
{
    object_id sources[KERNEL_BATCH_SIZE];
    for (size_t i = 0; i < count; i++)
        sources[i] = edges[i].source;
    find_enclosing_nodes(nodes, sources, count);
    for (size_t i = 0; i < count; i++)
        edges_ret[i] = (struct graph_edge){get_node_number(nodes, sources[i]), get_node_number(nodes, edges[i].target)};
}

static void list_parent_edges(void *context, size_t first_block, size_t end_block)
{
    const struct kernel *kernel = context;
    const struct kernel_nodes *nodes = &kernel->nodes;
    struct graph_edge *edges = kernel->edges + nodes->blocks[first_block].first_node;
    size_t count = 0;
    for (size_t block = first_block; block < end_block; block++) {
        for (uint32_t bits = nodes->blocks[block].node_bits; bits; bits &= bits - 1) {
            const object_id id = (object_id)(block * 32 + (size_t)__builtin_ctz(bits));
            edges[count++] = (struct graph_edge){nodes->referrers.parents[id], id};
        }
    }
    for (size_t start = 0; start < count; start += KERNEL_BATCH_SIZE)
        number_edges(nodes, edges + start, min_u64(count - start, KERNEL_BATCH_SIZE), edges + start);
}

/* Of the edges to nodes, it leaves in the list only those from chains, which are needed again. */
static void list_extra_edges(void *context, size_t list_index, size_t)
{
    struct kernel *kernel = context;
    const struct kernel_nodes *nodes = &kernel->nodes;
    struct edge_list *list = &nodes->referrers.extra_edges[list_index];
    struct graph_edge *edges = list->edges;
    size_t kept_count = list->leaf_edge_count;
    for (size_t start = kept_count; start < list->count; start += KERNEL_BATCH_SIZE) {
        const size_t count = min_u64(list->count - start, KERNEL_BATCH_SIZE);
        number_edges(nodes, edges + start, count, kernel->edges + atomic_fetch_add(&kernel->edge_count, count));
        for (size_t i = start; i < start + count; i++)
            if (!is_kernel_node(nodes, edges[i].source))
                edges[kept_count++] = edges[i];
    }
    list->count = kept_count;
}

/*
 * The records are filled by a counting sort, in which each task takes the edges whose sources lie in one range.
 * Returns how many it took from those at `start`.
 */
static size_t select_edges(const struct kernel *kernel, size_t start, size_t first_source, size_t end_source,
                           struct graph_edge batch_ret[static KERNEL_BATCH_SIZE])
{
    size_t count = 0;
    for (size_t i = start, end = min_u64(start + KERNEL_BATCH_SIZE, kernel->flow.edge_count); i < end; i++) {
        batch_ret[count] = kernel->edges[i];
        count += kernel->edges[i].source - first_source < end_source - first_source;
    }
    return count;
}

static void count_edges(void *context, size_t first_node, size_t end_node)
{
    const struct kernel *kernel = context;
    struct graph_edge batch[KERNEL_BATCH_SIZE];
    for (size_t start = 0; start < kernel->flow.edge_count; start += KERNEL_BATCH_SIZE) {
        const size_t count = select_edges(kernel, start, first_node, end_node, batch);
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(&kernel->offsets[batch[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)].source], 1);
            kernel->offsets[batch[i].source]++;
        }
    }
}

static void store_edges(void *context, size_t first_offset, size_t end_offset)
{
    const struct kernel *kernel = context;
    struct graph_edge batch[KERNEL_BATCH_SIZE];
    for (size_t start = 0; start < kernel->flow.edge_count; start += KERNEL_BATCH_SIZE) {
        const size_t count = select_edges(kernel, start, first_offset, end_offset, batch);
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(
                get_flow_node(&kernel->flow, batch[min_u64(i + KERNEL_PREFETCH_DISTANCE, count - 1)].source), 1);
            struct flow_node *node = get_flow_node(&kernel->flow, batch[i].source);
            node->targets[node->edge_count++] = batch[i].target;
        }
    }
}

static void convert_edges_to_offsets(void *context, size_t first, size_t end)
{
    const struct kernel *kernel = context;
    struct graph_edge *edges = kernel->edges;
    const uint32_t *offsets = kernel->offsets;
    for (size_t i = first; i < end; i++) {
        const struct graph_edge later = edges[min_u64(i + KERNEL_PREFETCH_DISTANCE, end - 1)];
        __builtin_prefetch(&offsets[later.source]);
        __builtin_prefetch(&offsets[later.target]);
        edges[i] = (struct graph_edge){offsets[edges[i].source], offsets[edges[i].target]};
    }
}

static void label_nodes(void *context, size_t first_block, size_t end_block)
{
    const struct kernel *kernel = context;
    const uint32_t *offset = kernel->offsets + kernel->nodes.blocks[first_block].first_node;
    for (size_t block = first_block; block < end_block; block++)
        for (uint32_t bits = kernel->nodes.blocks[block].node_bits; bits; bits &= bits - 1)
            get_flow_node(&kernel->flow, *offset++)->label = (object_id)(block * 32 + (size_t)__builtin_ctz(bits));
}

static bool build_flow_graph(struct kernel *kernel, struct error *error)
{
    struct flow_graph *flow = &kernel->flow;
    struct page_pool *pool = kernel->nodes.referrers.pool;
    kernel->edge_count = flow->node_count = kernel->nodes.count;
    uint64_t edge_count = flow->node_count, leaf_edge_count = 0;
    struct edge_list *lists = kernel->nodes.referrers.extra_edges;
    for (size_t i = 0; i < kernel->nodes.referrers.list_count; i++) {
        edge_count += lists[i].count - lists[i].leaf_edge_count;
        leaf_edge_count += lists[i].leaf_edge_count;
    }
    if (flow->node_count * (uint64_t)FLOW_NODE_WORD_COUNT + edge_count > MAX_FLOW_GRAPH_SIZE ||
        edge_count > MAX_FLOW_EDGE_COUNT)
        return FAIL(error, ERROR_LIMIT_EXCEEDED,
                    "the heap has too many shared objects (%" PRIu32 ") and references to them (%" PRIu64 ")",
                    flow->node_count, edge_count);
    if (!check_memory(flow->node_count * BYTES_PER_NODE + (edge_count + leaf_edge_count) * BYTES_PER_EDGE,
                      "its shared objects", error))
        return false;
    kernel->edges = pool_alloc(pool, edge_count, sizeof *kernel->edges);
    run_on_ranges(kernel->nodes.block_count, KERNEL_RANGE_BLOCK_COUNT, list_parent_edges, kernel);
    run_in_parallel(kernel->nodes.referrers.list_count, list_extra_edges, kernel);
    flow->edge_count = (uint32_t)edge_count;
    for (size_t i = 0; i < kernel->nodes.referrers.list_count; i++)
        pool_shrink(pool, lists[i].edges, lists[i].count * sizeof *lists[i].edges);

    const size_t task_count = min_u64(get_worker_count(), flow->edge_count / KERNEL_RANGE_SIZE + 1);
    kernel->offsets = pool_alloc(pool, flow->node_count, sizeof *kernel->offsets);
    run_on_ranges(flow->node_count, flow->node_count / task_count + 1, count_edges, kernel);
    for (uint32_t node = 0; node < flow->node_count; node++) {
        const uint32_t count = kernel->offsets[node];
        kernel->offsets[node] = flow->size;
        flow->size += FLOW_NODE_WORD_COUNT + count;
    }
    flow->root = kernel->offsets[ROOT_OBJECT];
    flow->words = pool_alloc(pool, flow->size, sizeof *flow->words);
    run_on_ranges(flow->edge_count, KERNEL_RANGE_SIZE, convert_edges_to_offsets, kernel);
    run_on_ranges(kernel->nodes.block_count, KERNEL_RANGE_BLOCK_COUNT, label_nodes, kernel);
    pool_free(pool, kernel->offsets);
    run_on_ranges(flow->size, flow->size / task_count + 1, store_edges, kernel);
    pool_free(pool, kernel->edges);
    return true;
}

/* A node with a sole entry is dominated by the last object of that edge's chain. */
static void store_dominators(void *context, size_t first_rank, size_t end_rank)
{
    const struct kernel *kernel = context;
    const struct flow_dominators result = kernel->result;
    object_id *parents = kernel->nodes.referrers.parents;
    for (size_t rank = max_u64(first_rank, 1); rank < end_rank; rank++) {
        const size_t later = min_u64(rank + KERNEL_PREFETCH_DISTANCE, end_rank - 1);
        __builtin_prefetch(&parents[result.labels[later]], 1);
        __builtin_prefetch(&result.labels[result.dominators[later]]);
        const object_id id = result.labels[rank], dominator = result.labels[result.dominators[rank]];
        if (test_bit(result.has_sole_entry, rank)) {
            if (parents[id] == dominator || find_enclosing_node(&kernel->nodes, parents[id]) == dominator)
                continue;
            test_and_set_bit_atomically(kernel->has_extra_entry, id);
        }
        parents[id] = dominator;
    }
}

static void store_extra_entries(void *context, size_t list_index, size_t)
{
    const struct kernel *kernel = context;
    const struct edge_list *list = &kernel->nodes.referrers.extra_edges[list_index];
    for (const struct graph_edge *edge = list->edges + list->leaf_edge_count; edge < list->edges + list->count;
         edge++) {
        object_id *parent = &kernel->nodes.referrers.parents[edge->target];
        if (test_bit(kernel->has_extra_entry, edge->target) &&
            find_enclosing_node(&kernel->nodes, edge->source) == __atomic_load_n(parent, __ATOMIC_RELAXED))
            __atomic_store_n(parent, edge->source, __ATOMIC_RELAXED);
    }
}

static void find_kernel_dominators(struct kernel *kernel)
{
    struct flow_graph *flow = &kernel->flow;
    const struct referrer_graph *referrers = &kernel->nodes.referrers;
    if (referrers->graph->infers_roots)
        add_extra_roots(flow);
    for (size_t i = 0; i < flow->extra_root_count; i++)
        test_and_set_bit(kernel->inferred_roots, get_flow_node(flow, flow->extra_roots[i])->label);
    kernel->result = compute_immediate_dominators(flow, referrers->pool);
}

/* The search is sequential, so the other workers prepare the leaves meanwhile. */
static void run_search_task(void *context, size_t task, size_t)
{
    struct kernel *kernel = context;
    if (task)
        prepare_shared_leaves(&kernel->leaves, task - 1);
    else
        find_kernel_dominators(kernel);
}

bool resolve_shared_objects(const struct referrer_graph *referrers, uint32_t *inferred_roots, struct error *error)
{
    SCOPED(kernel_deinit)
    struct kernel kernel = {.nodes = choose_kernel_nodes(referrers), .inferred_roots = inferred_roots};
    kernel.leaves = create_shared_leaves(&kernel.nodes);
    if (!build_flow_graph(&kernel, error))
        return false;
    run_in_parallel(1 + referrers->list_count, run_search_task, &kernel);
    resolve_shared_leaves(&kernel.leaves, &kernel.result);
    kernel.has_extra_entry = pages_alloc(kernel.nodes.block_count, sizeof *kernel.has_extra_entry);
    run_on_ranges(kernel.result.reachable_count, KERNEL_RANGE_SIZE, store_dominators, &kernel);
    run_in_parallel(referrers->list_count, store_extra_entries, &kernel);
    for (uint32_t i = kernel.result.reachable_count; i < kernel.result.label_count; i++)
        referrers->parents[kernel.result.labels[i]] = NO_OBJECT;
    return true;
}
