#include "heap/edge_filter.h"

#include "util/parallel.h"

constexpr size_t SAMPLE_COUNT = 1024; /* of each list */
constexpr size_t MIN_SIBLING_PERCENT = 15;
constexpr size_t MERGE_CACHE_SIZE = 1 << 10;
constexpr size_t MAX_MERGE_DISTANCE = 8;
constexpr uint32_t NEAR_DISTANCE = 8;
constexpr uint32_t RETRY_INTERVAL = 32;

struct edge_filter {
    struct referrer_graph graph;
    const uint32_t *is_wide;
    uint32_t *is_entered;                         /* a bit set: see drop_sibling_edges */
    size_t first_sibling_edges[MAX_WORKER_COUNT]; /* indexes in the lists */
};

/* Makes an array the parent of its elements, so that the edges among them are edges between siblings. */
static void prefer_wide_parents(void *context, size_t list_index, size_t)
{
    const struct edge_filter *filter = context;
    const struct edge_list *list = &filter->graph.extra_edges[list_index];
    for (struct graph_edge *edge = list->edges; edge < list->edges + list->count; edge++) {
        object_id *parent = &filter->graph.parents[edge->target];
        if (test_bit(filter->is_wide, edge->source) &&
            !test_bit(filter->is_wide, __atomic_load_n(parent, __ATOMIC_RELAXED)))
            edge->source = __atomic_exchange_n(parent, edge->source, __ATOMIC_RELAXED);
    }
}

/* An edge from the target's own parent counts too. */
ALWAYS_INLINE bool is_sibling_edge(const object_id *parents, struct graph_edge edge)
{
    return (parents[edge.target] == parents[edge.source]) | (parents[edge.target] == edge.source);
}

/* Dropping a few would take longer than resolving them. */
static bool has_many_sibling_edges(const struct referrer_graph *graph)
{
    size_t edge_count = 0, sibling_count = 0;
    for (const struct edge_list *list = graph->extra_edges; list < graph->extra_edges + graph->list_count; list++) {
        const size_t interval = list->count / SAMPLE_COUNT | 1;
        for (size_t i = 0; i < list->count; i += interval)
            sibling_count += interval * is_sibling_edge(graph->parents, list->edges[i]);
        edge_count += list->count;
    }
    return sibling_count * 100 > edge_count * MIN_SIBLING_PERCENT;
}

MULTIVERSIONED static void mark_shared_objects(void *context, size_t list_index, size_t)
{
    const struct referrer_graph graph = ((const struct edge_filter *)context)->graph;
    const struct edge_list list = graph.extra_edges[list_index];
    for (size_t i = 0; i < list.count; i++) {
        __builtin_prefetch(
            &graph.is_shared[list.edges[min_u64(i + 2 * KERNEL_PREFETCH_DISTANCE, list.count - 1)].target / 32]);
        test_and_set_bit_atomically(graph.is_shared, list.edges[i].target);
    }
}

/* Moves the edges that do not join siblings to the start of their list. */
MULTIVERSIONED static void mark_entered_parents(void *context, size_t list_index, size_t)
{
    struct edge_filter *filter = context;
    const struct edge_list list = filter->graph.extra_edges[list_index];
    const object_id *parents = filter->graph.parents;
    uint32_t *is_entered = filter->is_entered, *is_shared = filter->graph.is_shared;
    object_id target_parents[KERNEL_BATCH_SIZE];
    size_t count = 0;
    for (size_t start = 0; start < list.count; start += KERNEL_BATCH_SIZE) {
        struct graph_edge *edges = list.edges + start;
        const size_t batch_count = min_u64(list.count - start, KERNEL_BATCH_SIZE);
        for (size_t i = 0; i < batch_count; i++) {
            const struct graph_edge later = list.edges[min_u64(start + i + KERNEL_PREFETCH_DISTANCE, list.count - 1)];
            __builtin_prefetch(&parents[later.source]);
            __builtin_prefetch(&parents[later.target]);
            target_parents[i] = is_sibling_edge(parents, edges[i]) ? NO_OBJECT : parents[edges[i].target];
        }
        for (size_t i = 0; i < batch_count; i++) {
            const size_t later = min_u64(i + KERNEL_PREFETCH_DISTANCE, batch_count - 1);
            const struct graph_edge edge = edges[i];
            if (!target_parents[i])
                continue;
            __builtin_prefetch(&is_entered[target_parents[later] / 32], 1);
            __builtin_prefetch(&is_shared[edges[later].target / 32], 1);
            test_and_set_bit_atomically(is_entered, target_parents[i]);
            test_and_set_bit_atomically(is_shared, edge.target);
            edges[i] = list.edges[count];
            list.edges[count++] = edge;
        }
    }
    filter->first_sibling_edges[list_index] = count;
}

/* If only siblings and their parent refer to them, the parent dominates them all, whatever edges join them. */
static void drop_sibling_edges(void *context, size_t list_index, size_t)
{
    struct edge_filter *filter = context;
    struct edge_list *list = &filter->graph.extra_edges[list_index];
    size_t count = filter->first_sibling_edges[list_index];
    for (size_t i = count; i < list->count; i++) {
        __builtin_prefetch(
            &filter->graph.parents[list->edges[min_u64(i + KERNEL_PREFETCH_DISTANCE, list->count - 1)].target]);
        const struct graph_edge edge = list->edges[i];
        if (test_bit(filter->is_entered, filter->graph.parents[edge.target])) {
            list->edges[count++] = edge;
            test_and_set_bit_atomically(filter->graph.is_shared, edge.target);
        }
    }
    list->count = count;
}

/* The latest edge to `target`. Its source is the common dominator of the objects whose edges it stands for. */
struct merged_edge {
    object_id target, last_source;
    uint32_t unmerged_count; /* edges since the last merge */
    size_t index;            /* in the list */
};

/* Returns the sole referrer of `object`, or NO_OBJECT. */
static object_id get_sole_referrer(const struct edge_filter *filter, object_id object)
{
    return test_bit(filter->graph.is_shared, object) ? NO_OBJECT : filter->graph.parents[object];
}

/* Returns whether `*common_source`, which dominates `last_source`, now dominates `source` too. */
ALWAYS_INLINE bool merge_edge(const struct edge_filter *filter, object_id *common_source, object_id last_source,
                              object_id source)
{
    object_id ancestors[MAX_MERGE_DISTANCE];
    size_t count = 0;
    for (object_id id = source; id && count < MAX_MERGE_DISTANCE; id = get_sole_referrer(filter, id)) {
        if (id == *common_source)
            return true;
        ancestors[count++] = id;
    }
    bool is_above_source = false;
    object_id id = last_source;
    for (size_t distance = 0; id && distance < MAX_MERGE_DISTANCE; distance++, id = get_sole_referrer(filter, id)) {
        is_above_source |= id == *common_source;
        for (size_t i = 0; i < count; i++) {
            if (ancestors[i] == id) {
                *common_source = is_above_source ? id : *common_source;
                return true;
            }
        }
    }
    return false;
}

/*
 * Two edges to one target, from objects that a chain of sole referrers joins, have the same effect as one edge from
 * where the chains meet. So a collection whose elements all refer to one constant or class stays out of the kernel.
 */
MULTIVERSIONED static void merge_edges(void *context, size_t list_index, size_t)
{
    const struct edge_filter local = *(const struct edge_filter *)context;
    struct edge_list *list = &local.graph.extra_edges[list_index];
    struct merged_edge cache[MERGE_CACHE_SIZE] = {};
    struct graph_edge *edges = list->edges;
    size_t count = 0;
    for (size_t i = 0, end = list->count; i < end; i++) {
        const struct graph_edge edge = edges[i];
        struct merged_edge *merged = &cache[edge.target % MERGE_CACHE_SIZE];
        const bool is_cached = merged->target == edge.target;
        /* A failure is slow. It is likely for distant sources, unless the previous merge succeeded. */
        const bool is_near = edge.source - merged->last_source + NEAR_DISTANCE < 2 * NEAR_DISTANCE;
        const uint32_t unmerged_count = (merged->unmerged_count & -(uint32_t)is_cached) + 1;
        if ((is_cached & (is_near | (merged->unmerged_count % RETRY_INTERVAL == 0))) &&
            merge_edge(&local, &edges[merged->index].source, merged->last_source, edge.source)) {
            merged->last_source = edge.source;
            merged->unmerged_count = 0;
        } else {
            edges[count] = edge;
            *merged = (struct merged_edge){edge.target, edge.source, unmerged_count, count++};
        }
    }
    list->count = count;
}

void filter_extra_edges(const struct referrer_graph *graph, const uint32_t *is_wide)
{
    struct edge_filter filter = {*graph, .is_wide = is_wide};
    run_in_parallel(graph->list_count, prefer_wide_parents, &filter);
    if (has_many_sibling_edges(graph)) {
        filter.is_entered = pages_alloc(get_bit_word_count(graph->graph->end), sizeof *filter.is_entered);
        run_in_parallel(graph->list_count, mark_entered_parents, &filter);
        run_in_parallel(graph->list_count, drop_sibling_edges, &filter);
        pool_free(graph->pool, filter.is_entered);
    } else {
        run_in_parallel(graph->list_count, mark_shared_objects, &filter);
    }
    run_in_parallel(graph->list_count, merge_edges, &filter);
    for (const struct edge_list *list = graph->extra_edges; list < graph->extra_edges + graph->list_count; list++)
        pool_shrink(graph->pool, list->edges, list->count * sizeof *list->edges);
}
