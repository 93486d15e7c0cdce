#include "heap/dominator_tree.h"
#include "support/suite.h"
#include "util/bits.h"

#include <sched.h>

constexpr uint32_t MAX_OBJECT_COUNT = 62;
constexpr uint64_t GRAPH_COUNT = 600;
constexpr uint64_t INTERLEAVE_STRIDE = 10'000;
constexpr uint32_t CHAIN_LENGTH = 2'000'000;
constexpr uint32_t LEAF_COUNT = 50'000;
constexpr uint32_t SPREAD_OBJECT_COUNT = 20'000;
constexpr uint32_t SPREAD_EDGE_COUNT = 30'000;
constexpr uint32_t SPREAD_ID_COUNT = 600'001;
constexpr uint32_t SPREAD_STRIDE = 100'003; /* coprime to SPREAD_ID_COUNT */

/* A graph of stored edges, in which the object `id` takes `id * size_unit` bytes. */
struct test_graph {
    struct object_graph graph;
    LIST(struct graph_edge) edges;
    uint64_t size_unit;
};

static void visit_chunk(const struct object_graph *graph, size_t chunk, struct graph_visitor visitor, size_t worker)
{
    const struct graph_chunk range = graph->chunks.items[chunk];
    const struct test_graph *test = (const struct test_graph *)graph;
    struct object_batch batch;
    for (object_id first = range.first; first < range.end; first += (uint32_t)batch.count) {
        batch.count = min_u64(range.end - first, OBJECT_BATCH_SIZE);
        for (size_t i = 0; i < batch.count; i++)
            batch.items[i] = (struct heap_object){.size = (first + i) * test->size_unit ?: SIZE_UNIT};
        visitor.visit_objects(visitor.context, worker, first, &batch);
    }
    for (size_t first = 0, end = 0; first < test->edges.count; first = end) {
        const object_id source = test->edges.items[first].source;
        while (end < test->edges.count && test->edges.items[end].source == source)
            end++;
        if (source >= range.first && source < range.end)
            visitor.visit_edges(visitor.context, worker, &test->edges.items[first], end - first);
    }
}

static const struct graph_reader reader = {.visit_chunk = visit_chunk};

static void test_graph_init(struct test_graph *test, object_id end, uint64_t size_unit)
{
    *test = (struct test_graph){{&reader, .end = end, .totals.bytes = size_unit * end * end}, .size_unit = size_unit};
    PUSH(&test->graph.arena, test->graph.chunks, (struct graph_chunk){FIRST_OBJECT, end / 2 + 1});
    PUSH(&test->graph.arena, test->graph.chunks, (struct graph_chunk){end / 2 + 1, end});
}

static void test_graph_deinit(struct test_graph *test)
{
    arena_deinit(&test->graph.arena);
}

static void add_edge(struct test_graph *test, object_id source, object_id target)
{
    if (source == ROOT_OBJECT)
        PUSH(&test->graph.arena, test->graph.roots, (struct graph_root){.target = target});
    else
        PUSH(&test->graph.arena, test->edges, (struct graph_edge){source, target});
}

static uint32_t get_random(uint64_t *state, uint64_t limit)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return (uint32_t)((*state >> 33) % limit);
}

/* A deep tree in shuffled order with some edges missing, edges to a few popular objects, and arbitrary edges. */
static void build_random_graph(struct test_graph *test, uint64_t seed)
{
    const object_id end = FIRST_OBJECT + 1 + get_random(&seed, MAX_OBJECT_COUNT - 1);
    /* The larger unit needs more than 32 bits for a retained size. */
    test_graph_init(test, end, get_random(&seed, 2) ? SIZE_UNIT : UINT64_C(1) << 29);
    object_id order[FIRST_OBJECT + MAX_OBJECT_COUNT] = {[ROOT_OBJECT] = ROOT_OBJECT};
    for (object_id id = FIRST_OBJECT; id < end; id++) {
        const uint32_t other = FIRST_OBJECT + get_random(&seed, id - ROOT_OBJECT);
        order[id] = order[other];
        order[other] = id;
    }
    const uint32_t reach = 1 + get_random(&seed, 6);
    for (uint32_t i = FIRST_OBJECT; i < end; i++)
        if (get_random(&seed, 20))
            add_edge(test, order[i - 1 - get_random(&seed, min_u64(i - 1, reach))], order[i]);
    /* An array whose elements refer to each other. */
    const uint32_t element_count = get_random(&seed, 2) * get_random(&seed, end - FIRST_OBJECT);
    for (uint32_t i = 1; i <= element_count; i++)
        add_edge(test, order[end - 1 - element_count], order[end - i]);
    const uint32_t target_count = get_random(&seed, 2) ? end - FIRST_OBJECT : (uint32_t)min_u64(2, end - FIRST_OBJECT);
    for (uint32_t count = get_random(&seed, 1 + get_random(&seed, 2 * (uint64_t)end)); count; count--) {
        const object_id source = ROOT_OBJECT + get_random(&seed, end - ROOT_OBJECT);
        add_edge(test, source, FIRST_OBJECT + get_random(&seed, target_count));
    }
}

/* Returns a bit for each object that `roots` lead to without passing `removed`. */
static uint64_t find_reachable(const struct test_graph *test, uint64_t roots, object_id removed)
{
    const uint64_t allowed = ~(UINT64_C(1) << removed);
    uint64_t reached = roots & allowed;
    for (uint64_t previous = 0; reached != previous;) {
        previous = reached;
        FOR_EACH(edge, test->edges)
            reached |= (reached >> edge->source & 1) << edge->target & allowed;
    }
    return reached;
}

static uint64_t get_root_set(const struct test_graph *test)
{
    uint64_t roots = 0;
    FOR_EACH(root, test->graph.roots)
        roots |= UINT64_C(1) << root->target;
    return roots;
}

static uint64_t get_dominated_set(const struct dominator_tree *tree, object_id dominator)
{
    uint64_t dominated = 0;
    for (object_id id = FIRST_OBJECT; id < tree->graph->end; id++)
        for (object_id ancestor = id; ancestor; ancestor = tree->dominators[ancestor])
            dominated |= (uint64_t)(ancestor == dominator) << id;
    return dominated;
}

static uint64_t sum_sizes(const struct test_graph *test, uint64_t objects)
{
    uint64_t size = 0;
    for (object_id id = FIRST_OBJECT; id < test->graph.end; id++)
        size += (objects >> id & 1) * id * test->size_unit;
    return size;
}

/* Starting threads would take most of the time of thousands of small graphs. */
static void use_one_cpu(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET((size_t)sched_getcpu(), &cpus);
    ck_assert_int_eq(sched_setaffinity(0, sizeof cpus, &cpus), 0);
}

START_TEST(object_retains_what_is_unreachable_without_it)
{
    use_one_cpu();
    for (uint64_t seed = 1; seed <= GRAPH_COUNT; seed++) {
        SCOPED(test_graph_deinit) struct test_graph test;
        build_random_graph(&test, seed);
        SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
        struct error error;
        ck_assert(dominator_tree_init(&tree, &test.graph, &error));
        const uint64_t roots = get_root_set(&test), live = find_reachable(&test, roots, NO_OBJECT);
        bool is_correct = get_dominated_set(&tree, ROOT_OBJECT) == live &&
                          get_retained_size(&tree, ROOT_OBJECT) == sum_sizes(&test, live);
        for (object_id id = FIRST_OBJECT; id < test.graph.end; id++) {
            const uint64_t retained = live & ~find_reachable(&test, roots, id);
            is_correct &= !(live >> id & 1) || (get_dominated_set(&tree, id) == retained &&
                                                get_retained_size(&tree, id) == sum_sizes(&test, retained));
        }
        ck_assert_msg(is_correct, "seed %d", (int)seed);
    }
}
END_TEST

START_TEST(inferred_roots_reach_every_object_and_none_is_redundant)
{
    use_one_cpu();
    for (uint64_t seed = 1; seed <= GRAPH_COUNT; seed++) {
        SCOPED(test_graph_deinit) struct test_graph test;
        build_random_graph(&test, seed);
        test.graph.infers_roots = true;
        SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
        struct error error;
        ck_assert(dominator_tree_init(&tree, &test.graph, &error));
        uint64_t inferred = 0, all = 0;
        for (object_id id = FIRST_OBJECT; id < test.graph.end; id++) {
            inferred |= (uint64_t)test_bit(tree.inferred_roots, id) << id;
            all |= UINT64_C(1) << id;
        }
        const uint64_t roots = get_root_set(&test) | inferred;
        bool is_correct = find_reachable(&test, roots, NO_OBJECT) == all &&
                          get_retained_size(&tree, ROOT_OBJECT) == sum_sizes(&test, all);
        for (object_id id = FIRST_OBJECT; id < test.graph.end; id++)
            is_correct &=
                !(inferred >> id & 1) || !(find_reachable(&test, roots & ~(UINT64_C(1) << id), NO_OBJECT) >> id & 1);
        ck_assert_msg(is_correct, "seed %d", (int)seed);
    }
}
END_TEST

static object_id get_interleaved_id(object_id id, uint64_t seed)
{
    return id < FIRST_OBJECT ? id : (object_id)((id - FIRST_OBJECT) * INTERLEAVE_STRIDE + FIRST_OBJECT + seed);
}

/* Ids far apart, full batches and several CPUs take paths that a small graph does not. */
START_TEST(interleaved_graphs_have_the_dominators_that_each_has_alone)
{
    SCOPED(test_graph_deinit) struct test_graph all;
    test_graph_init(&all, FIRST_OBJECT + MAX_OBJECT_COUNT * INTERLEAVE_STRIDE, 0);
    for (uint64_t seed = 1; seed <= GRAPH_COUNT; seed++) {
        SCOPED(test_graph_deinit) struct test_graph part;
        build_random_graph(&part, seed);
        FOR_EACH(root, part.graph.roots)
            add_edge(&all, ROOT_OBJECT, get_interleaved_id(root->target, seed));
        FOR_EACH(edge, part.edges)
            add_edge(&all, get_interleaved_id(edge->source, seed), get_interleaved_id(edge->target, seed));
    }
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct error error;
    ck_assert(dominator_tree_init(&tree, &all.graph, &error));
    use_one_cpu();
    for (uint64_t seed = 1; seed <= GRAPH_COUNT; seed++) {
        SCOPED(test_graph_deinit) struct test_graph part;
        build_random_graph(&part, seed);
        part.size_unit = 0;
        SCOPED(dominator_tree_deinit) struct dominator_tree expected = {};
        ck_assert(dominator_tree_init(&expected, &part.graph, &error));
        bool is_correct = true;
        for (object_id id = FIRST_OBJECT; id < part.graph.end; id++) {
            const object_id other = get_interleaved_id(id, seed);
            is_correct &= is_reachable(&expected, id)
                              ? tree.dominators[other] == get_interleaved_id(expected.dominators[id], seed) &&
                                    get_retained_size(&tree, other) == get_retained_size(&expected, id)
                              : !is_reachable(&tree, other);
        }
        ck_assert_msg(is_correct, "seed %d", (int)seed);
    }
}
END_TEST

static object_id get_spread_id(uint32_t index)
{
    return index ? FIRST_OBJECT + (index * SPREAD_STRIDE) % SPREAD_ID_COUNT : ROOT_OBJECT;
}

/* A graph of indexes, in which 0 is the root. */
struct indexed_graph {
    struct graph_edge edges[SPREAD_EDGE_COUNT];
    uint32_t dominators[SPREAD_OBJECT_COUNT]; /* NO_INDEX for an unreachable object */
};

/* A tree with lower indexes above, a few subtrees of which nothing refers to, and edges of the kind that `seed` picks.
 */
static void build_indexed_graph(struct indexed_graph *graph, uint64_t seed)
{
    const uint64_t kind = seed % 4;
    uint32_t *parents = graph->dominators;
    parents[0] = 0;
    graph->edges[0] = (struct graph_edge){0, 1};
    for (uint32_t i = 1; i < SPREAD_OBJECT_COUNT; i++) {
        const uint32_t parent = get_random(&seed, 8) ? i - 1 - get_random(&seed, min_u64(i, 30)) : get_random(&seed, i);
        parents[i] = parents[parent] == NO_INDEX || (i > 1000 && !get_random(&seed, 300)) ? NO_INDEX : parent;
        graph->edges[i] = (struct graph_edge){parents[i] == NO_INDEX && parents[parent] != NO_INDEX ? i : parent, i};
    }
    for (uint32_t i = SPREAD_OBJECT_COUNT; i < SPREAD_EDGE_COUNT; i++) {
        const uint32_t source = 1 + get_random(&seed, SPREAD_OBJECT_COUNT - 1);
        const uint32_t targets[] = {1 + get_random(&seed, SPREAD_OBJECT_COUNT - 1),
                                    SPREAD_OBJECT_COUNT - 1 - get_random(&seed, 1000),
                                    (uint32_t)min_u64(source + get_random(&seed, 20), SPREAD_OBJECT_COUNT - 1),
                                    graph->edges[source].source ?: source};
        const uint32_t target = targets[get_random(&seed, 50) ? kind : get_random(&seed, COUNT_OF(targets))];
        graph->edges[i] = (struct graph_edge){source, parents[target] == NO_INDEX ? source : target};
    }
}

/* Cooper, Harvey and Kennedy's iteration, from the tree: an object's dominators have lower indexes. */
static void refine_dominators(struct indexed_graph *graph)
{
    uint32_t *dominators = graph->dominators;
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        for (const struct graph_edge *edge = graph->edges; edge < graph->edges + SPREAD_EDGE_COUNT; edge++) {
            if (dominators[edge->source] == NO_INDEX)
                continue;
            uint32_t first = edge->source, second = dominators[edge->target];
            while (first != second) {
                if (first > second)
                    first = dominators[first];
                else
                    second = dominators[second];
            }
            has_changed |= dominators[edge->target] != first;
            dominators[edge->target] = first;
        }
    }
}

/* Its sizes need more than 32 bits, and are summed across ranges of ids. */
START_TEST(large_graph_has_the_dominators_and_sizes_of_an_iterative_algorithm)
{
    for (uint64_t seed = 0; seed < 8; seed++) {
        SCOPED(test_graph_deinit) struct test_graph test;
        test_graph_init(&test, FIRST_OBJECT + SPREAD_ID_COUNT, 2 * SIZE_UNIT);
        struct indexed_graph *graph = ARENA_NEW(&test.graph.arena, struct indexed_graph, 1);
        build_indexed_graph(graph, seed);
        refine_dominators(graph);
        for (const struct graph_edge *edge = graph->edges; edge < graph->edges + SPREAD_EDGE_COUNT; edge++)
            add_edge(&test, get_spread_id(edge->source), get_spread_id(edge->target));
        SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
        struct error error;
        ck_assert(dominator_tree_init(&tree, &test.graph, &error));
        propagate_labels(&tree, tree.scratch);
        uint64_t *sizes = ARENA_NEW(&test.graph.arena, uint64_t, SPREAD_OBJECT_COUNT);
        uint32_t wrong_count = 0;
        for (uint32_t i = SPREAD_OBJECT_COUNT - 1; i > 0; i--) {
            const object_id id = get_spread_id(i);
            const uint32_t dominator = graph->dominators[i];
            wrong_count += tree.scratch[id] != (dominator == NO_INDEX ? LABEL_UNREACHABLE : LABEL_REACHABLE);
            if (dominator == NO_INDEX)
                continue;
            sizes[i] += id * test.size_unit;
            sizes[dominator] += sizes[i];
            wrong_count += tree.dominators[id] != get_spread_id(dominator) || get_retained_size(&tree, id) != sizes[i];
        }
        ck_assert_msg(!wrong_count, "seed %d: %u objects are wrong", (int)seed, wrong_count);
        ck_assert_uint_eq(get_retained_size(&tree, ROOT_OBJECT), sizes[0]);
        ck_assert_uint_gt(sizes[0] / SIZE_UNIT, UINT32_MAX);
    }
}
END_TEST

START_TEST(group_retains_its_outermost_members_only)
{
    SCOPED(test_graph_deinit) struct test_graph test;
    test_graph_init(&test, 7, SIZE_UNIT);
    const struct graph_edge edges[] = {{ROOT_OBJECT, 2}, {2, 3}, {3, 4}, {2, 5}};
    for (size_t i = 0; i < COUNT_OF(edges); i++)
        add_edge(&test, edges[i].source, edges[i].target);
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct error error;
    ck_assert(dominator_tree_init(&tree, &test.graph, &error));
    struct group_totals totals = {};
    sum_retained_by_group(&tree, ROOT_OBJECT, (const uint32_t[]){[2] = NO_INDEX, [6] = 0}, &totals, 1);
    ck_assert_uint_eq(totals.instances, 3);
    ck_assert_uint_eq(totals.retained_bytes, (3 + 4 + 5) * SIZE_UNIT);
    ck_assert_uint_eq(totals.largest, 3);
}
END_TEST

/* A doubly linked chain, whose second and last nodes both hold all the leaves. */
START_TEST(long_chain_needs_no_recursion_and_no_long_climbs)
{
    constexpr object_id first_leaf = FIRST_OBJECT + CHAIN_LENGTH;
    SCOPED(test_graph_deinit) struct test_graph test;
    test_graph_init(&test, first_leaf + LEAF_COUNT, 0);
    for (object_id id = FIRST_OBJECT; id < first_leaf; id++) {
        add_edge(&test, id - 1, id);
        if (id > FIRST_OBJECT)
            add_edge(&test, id, id - 1);
    }
    for (object_id id = first_leaf; id < test.graph.end; id++) {
        add_edge(&test, FIRST_OBJECT + 1, id);
        add_edge(&test, first_leaf - 1, id);
    }
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct error error;
    ck_assert(dominator_tree_init(&tree, &test.graph, &error));
    ck_assert_uint_eq(get_retained_size(&tree, ROOT_OBJECT), (CHAIN_LENGTH + LEAF_COUNT) * SIZE_UNIT);
    ck_assert_uint_eq(tree.dominators[first_leaf - 1], first_leaf - 2);
    ck_assert_uint_eq(tree.dominators[test.graph.end - 1], FIRST_OBJECT + 1);
}
END_TEST

SUITE("dominators", object_retains_what_is_unreachable_without_it,
      inferred_roots_reach_every_object_and_none_is_redundant,
      interleaved_graphs_have_the_dominators_that_each_has_alone,
      large_graph_has_the_dominators_and_sizes_of_an_iterative_algorithm, group_retains_its_outermost_members_only,
      long_chain_needs_no_recursion_and_no_long_climbs)
