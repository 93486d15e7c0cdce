/*
 * An object with a single referrer is dominated by it, and most objects have one. So a pass over all edges, on every
 * CPU, records each object's first referrer, and lists the other edges. edge_filter.h drops those that cannot
 * change a dominator, and kernel.h resolves the rest.
 */
#include "heap/dominators.h"

#include "heap/edge_filter.h"
#include "heap/kernel.h"
#include "util/bits.h"
#include "util/pages.h"
#include "util/parallel.h"

constexpr size_t MIN_WIDE_EDGE_COUNT = 3;
constexpr size_t INITIAL_EDGE_CAPACITY = 1 << 12;
constexpr uint64_t MEMORY_RESERVE = 64 << 20;

struct referrer_scan {
    struct edge_list extra_edges[MAX_WORKER_COUNT];
    struct object_table *objects;
    struct page_pool *pool;
    object_id *parents;  /* one referrer: ROOT_OBJECT if possible, then a wide one, then the lowest */
    uint32_t *is_wide;   /* a bit set: objects that fill a whole batch of edges */
    uint32_t *is_shared; /* a bit set: the targets of `extra_edges` */
    atomic_bool is_out_of_memory;
};

static void referrer_scan_deinit(struct referrer_scan *scan)
{
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        pool_free(scan->pool, scan->extra_edges[i].edges);
    pages_free(scan->is_wide);
    pages_free(scan->is_shared);
}

static void reserve_edges(struct referrer_scan *scan, struct edge_list *list, size_t count)
{
    if (!list->edges) {
        list->edges = pages_alloc(INITIAL_EDGE_CAPACITY, sizeof *list->edges);
        list->capacity = INITIAL_EDGE_CAPACITY;
    }
    for (; list->count + count > list->capacity; list->capacity *= 2) {
        const uint64_t size = list->capacity * sizeof *list->edges;
        if (size > MEMORY_RESERVE && get_available_memory() < size) {
            scan->is_out_of_memory = true;
            list->count = 0;
            return;
        }
        list->edges = pages_grow(list->edges);
    }
}

static void record_objects(void *context, size_t worker, object_id first, const struct object_batch *batch)
{
    add_table_objects(((const struct referrer_scan *)context)->objects, worker, first, batch);
}

static void record_referrers(void *context, size_t worker, const struct graph_edge *edges, size_t count)
{
    struct referrer_scan *scan = context;
    struct edge_list *list = &scan->extra_edges[worker];
    object_id *parents = scan->parents;
    reserve_edges(scan, list, count);
    if (count >= MIN_WIDE_EDGE_COUNT && edges[0].source == edges[count - 1].source)
        test_and_set_bit_atomically(scan->is_wide, edges[0].source);
    struct graph_edge *next = list->edges + list->count;
    for (size_t i = 0; i < count; i++) {
        struct graph_edge edge = edges[i];
        if (edge.source == edge.target)
            continue;
        /* Keeping the lowest makes the result independent of the workers' timing. */
        object_id parent = __atomic_load_n(&parents[edge.target], __ATOMIC_RELAXED);
        bool is_replaced = false;
        while (!is_replaced && (parent == NO_OBJECT || edge.source < parent))
            is_replaced = __atomic_compare_exchange_n(&parents[edge.target], &parent, edge.source, true,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED);
        /* No other edge can change the dominator of a root. */
        if (parent > ROOT_OBJECT && parent != edge.source)
            *next++ = (struct graph_edge){is_replaced ? parent : edge.source, edge.target};
    }
    list->count = (size_t)(next - list->edges);
}

bool find_dominators(const struct dominator_tree *tree, struct page_pool *pool, struct error *error)
{
    const struct object_graph *graph = tree->graph;
    object_id *dominators = tree->dominators;
    SCOPED(referrer_scan_deinit)
    struct referrer_scan scan = {.objects = tree->objects, .pool = pool, .parents = dominators};
    scan.is_wide = pages_alloc(get_bit_word_count(graph->end), sizeof(uint32_t));
    scan.is_shared = pages_alloc(get_bit_word_count(graph->end), sizeof(uint32_t));
    FOR_EACH(root, graph->roots)
        dominators[root->target] = ROOT_OBJECT;
    visit_graph(graph, "Following references",
                (struct graph_visitor){record_objects, record_referrers, &scan, dominators});
    if (scan.is_out_of_memory)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "this heap has too many references for the available memory");
    for (object_id id = FIRST_OBJECT; graph->infers_roots && id < graph->end; id++) {
        if (!dominators[id]) {
            dominators[id] = ROOT_OBJECT;
            test_and_set_bit(tree->inferred_roots, id);
        }
    }
    size_t list_count = MAX_WORKER_COUNT;
    while (list_count && !scan.extra_edges[list_count - 1].count)
        list_count--;
    const struct referrer_graph referrers = {graph, dominators, scan.is_shared, scan.extra_edges, list_count, pool};
    filter_extra_edges(&referrers, scan.is_wide);
    return resolve_shared_objects(&referrers, tree->inferred_roots, error);
}
