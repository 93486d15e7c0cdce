/*
 * Georgiadis, "Linear-Time Algorithms for Dominators and Related Problems".
 *
 * An edge from a lower rank is applied during the search, so only those from a higher rank are stored. An edge back to
 * the parent, as in doubly linked lists and in trees, takes one bit.
 */
#include "heap/semi_nca.h"

#include "util/bits.h"
#include "util/macros.h"

#include <string.h>

constexpr uint32_t PREFETCH_DISTANCE = 32;
constexpr uint32_t MAX_PREFETCHED_EDGE_COUNT = 4;
constexpr uint32_t NODE_BATCH_SIZE = 256;
constexpr size_t MAX_PREFETCHED_PATH_COUNT = 2048;
constexpr size_t MAX_PREFETCHED_PATH_LENGTH = 12;

struct stored_edge {
    uint32_t source, target; /* ranks */
};

/* The edges that the search has yet to follow from the node at `rank`. */
struct search_frame {
    uint32_t next_edge, end_edge, rank;
};

struct dominator_search {
    struct flow_graph graph;
    uint32_t rank_count;
    uint32_t *labels, *parents; /* by rank, like the next three */
    uint32_t *semis;            /* at first without the edge from the parent */
    uint32_t *has_edge_to_parent, *has_sole_entry;
    struct stored_edge *edges;
    uint32_t edge_count;
    struct search_frame *stack;
};

ALWAYS_INLINE void apply_edge(struct dominator_search *search, uint32_t source, uint32_t target)
{
    if (source < target)
        search->semis[target] = (uint32_t)min_u64(search->semis[target], source);
    else if (search->parents[source] == target)
        test_and_set_bit(search->has_edge_to_parent, source);
    else if (source != target)
        search->edges[search->edge_count++] = (struct stored_edge){source, target};
}

/* The records that `offset` leads to are prefetched in time only if this is done a step before it is entered. */
ALWAYS_INLINE void prefetch_successors(const struct flow_graph *graph, uint32_t offset)
{
    const struct flow_node *node = get_flow_node(graph, offset);
    const uint32_t count = node->is_visited ? 0 : (uint32_t)min_u64(node->edge_count, MAX_PREFETCHED_EDGE_COUNT);
    for (uint32_t i = 0; i < count; i++)
        __builtin_prefetch(get_flow_node(graph, node->targets[i]), 1);
}

/* One level further, for a node that waits on the stack. */
ALWAYS_INLINE void prefetch_subtree(const struct flow_graph *graph, uint32_t offset)
{
    const struct flow_node *node = get_flow_node(graph, offset);
    for (uint32_t i = 0; !node->is_visited && i < min_u64(node->edge_count, MAX_PREFETCHED_EDGE_COUNT); i++)
        prefetch_successors(graph, node->targets[i]);
}

ALWAYS_INLINE struct search_frame enter_node(struct dominator_search *search, uint32_t offset, uint32_t parent_rank)
{
    const struct flow_graph *graph = &search->graph;
    struct flow_node *node = get_flow_node(graph, offset);
    const uint32_t first_edge = offset + FLOW_NODE_WORD_COUNT, rank = search->rank_count++;
    const uint32_t count = node->edge_count;
    search->labels[rank] = node->label;
    search->parents[rank] = parent_rank;
    search->semis[rank] = rank;
    node->rank = rank;
    node->is_visited = true;
    for (uint32_t i = 0; i < min_u64(count, PREFETCH_DISTANCE); i++)
        __builtin_prefetch(get_flow_node(graph, node->targets[i]), 1);
    for (uint32_t i = 0; i < min_u64(count, PREFETCH_DISTANCE / 2); i++)
        prefetch_successors(graph, node->targets[i]);
    return (struct search_frame){first_edge, first_edge + count, rank};
}

static void search_from(struct dominator_search *shared_search, uint32_t offset)
{
    struct dominator_search search = *shared_search;
    const uint32_t *words = search.graph.words;
    size_t depth = 0;
    for (struct search_frame frame = enter_node(&search, offset, 0); frame.next_edge < frame.end_edge || depth;) {
        if (frame.next_edge == frame.end_edge) {
            frame = search.stack[--depth];
            if (depth)
                prefetch_subtree(&search.graph, words[search.stack[depth - 1].next_edge]);
        }
        if (frame.end_edge - frame.next_edge > PREFETCH_DISTANCE) {
            __builtin_prefetch(&words[words[frame.next_edge + PREFETCH_DISTANCE]], 1);
            prefetch_successors(&search.graph, words[frame.next_edge + PREFETCH_DISTANCE / 2]);
        }
        const uint32_t target = words[frame.next_edge++];
        const struct flow_node *node = get_flow_node(&search.graph, target);
        if (node->is_visited) {
            apply_edge(&search, frame.rank, node->rank);
            continue;
        }
        if (frame.next_edge < frame.end_edge)
            search.stack[depth++] = frame;
        frame = enter_node(&search, target, frame.rank);
    }
    *shared_search = search;
}

static uint32_t get_next_offset(const struct flow_graph *graph, uint32_t offset)
{
    return offset + FLOW_NODE_WORD_COUNT + get_flow_node(graph, offset)->edge_count;
}

/* Returns the number of labels. */
static uint32_t append_unreachable_labels(const struct dominator_search *search)
{
    const struct flow_graph *graph = &search->graph;
    uint32_t count = search->rank_count;
    for (uint32_t offset = graph->root; offset < graph->size; offset = get_next_offset(graph, offset))
        if (!get_flow_node(graph, offset)->is_visited)
            search->labels[count++] = get_flow_node(graph, offset)->label;
    return count;
}

/* By rank. Each stage leaves the fields to the next. */
struct forest_node {
    union {
        uint32_t first_edge; /* of those to the node; 0 ends their list */
        uint32_t label;      /* the least semidominator from the node up to, but without, `ancestor` */
        uint32_t depth;      /* in the dominator tree */
    };
    union {
        uint32_t ancestor;
        uint32_t jump; /* a further dominator */
    };
};

/* Links the stored edges by target: afterwards an edge's `target` is the next edge's index. */
static void link_edges(const struct dominator_search *search, struct forest_node *forest)
{
    for (uint32_t i = 1; i < search->edge_count; i++) {
        if (search->edge_count - i > PREFETCH_DISTANCE)
            __builtin_prefetch(&forest[search->edges[i + PREFETCH_DISTANCE].target]);
        uint32_t *first = &forest[search->edges[i].target].first_edge;
        search->edges[i].target = *first;
        *first = i;
    }
}

/* Returns the least semidominator from `node` up to, but without, its first ancestor at or below `limit`. */
static inline uint32_t evaluate_path(struct forest_node *forest, uint32_t node, uint32_t limit)
{
    uint32_t least = UINT32_MAX;
    for (; node > limit; node = forest[node].ancestor) {
        const uint32_t ancestor = forest[node].ancestor;
        if (ancestor > limit) {
            forest[node].label = (uint32_t)min_u64(forest[node].label, forest[ancestor].label);
            forest[node].ancestor = forest[ancestor].ancestor;
        }
        least = (uint32_t)min_u64(least, forest[node].label);
    }
    return least;
}

/* Follows the lists and paths of the nodes from `first` up to `end` together, so that their cache misses overlap. */
static void prefetch_paths(const struct stored_edge *edges, const struct forest_node *forest, uint32_t first,
                           uint32_t end)
{
    uint32_t lists[NODE_BATCH_SIZE], paths[MAX_PREFETCHED_PATH_COUNT + NODE_BATCH_SIZE];
    size_t list_count = 0, path_count = 0;
    for (uint32_t node = first; node < end; node++)
        if (forest[node].first_edge)
            lists[list_count++] = forest[node].first_edge;
    while (list_count && path_count < MAX_PREFETCHED_PATH_COUNT) {
        for (size_t i = 0; i < list_count; i++)
            __builtin_prefetch(&edges[lists[i]]);
        size_t left_count = 0;
        for (size_t i = 0; i < list_count; i++) {
            const struct stored_edge edge = edges[lists[i]];
            paths[path_count++] = edge.source;
            lists[left_count] = edge.target;
            left_count += edge.target != 0;
        }
        list_count = left_count;
    }
    for (size_t length = 0; path_count && length < MAX_PREFETCHED_PATH_LENGTH; length++) {
        for (size_t i = 0; i < path_count; i++)
            __builtin_prefetch(&forest[paths[i]], 1);
        size_t left_count = 0;
        for (size_t i = 0; i < path_count; i++) {
            const uint32_t ancestor = forest[paths[i]].ancestor;
            paths[left_count] = ancestor;
            left_count += ancestor >= end;
        }
        path_count = left_count;
    }
}

static void find_semidominators(const struct dominator_search *search, struct forest_node *forest)
{
    uint32_t *semis = search->semis;
    const struct stored_edge *edges = search->edges;
    for (uint32_t node = search->rank_count - 1; node > 0; node--) {
        if ((node + 1) % NODE_BATCH_SIZE == 0)
            prefetch_paths(edges, forest, node + 1 - NODE_BATCH_SIZE, node + 1);
        uint32_t semi = semis[node];
        for (uint32_t edge = forest[node].first_edge; edge && semi; edge = edges[edge].target)
            semi = (uint32_t)min_u64(semi, evaluate_path(forest, edges[edge].source, node));
        const uint32_t parent = forest[node].ancestor = search->parents[node];
        search->has_sole_entry[node / 32] |= (uint32_t)(semi >= node) << node % 32;
        semis[node] = forest[node].label = semi = (uint32_t)min_u64(semi, parent);
        if (test_bit(search->has_edge_to_parent, node))
            semis[parent] = (uint32_t)min_u64(semis[parent], semi);
    }
}

/* Jump pointers (Myers, 1983) keep a climb short even at the end of a long chain. */
static void convert_parents_to_dominators(const struct dominator_search *search, struct forest_node *forest)
{
    uint32_t *dominators = search->parents;
    forest[0] = (struct forest_node){};
    for (uint32_t node = 1; node < search->rank_count; node++) {
        const uint32_t semi = search->semis[node];
        uint32_t above = semi ? dominators[node] : 0;
        while (above > semi)
            above = forest[above].jump >= semi ? forest[above].jump : dominators[above];
        const struct forest_node near = forest[above], far = forest[near.jump];
        dominators[node] = above;
        forest[node].depth = near.depth + 1;
        forest[node].jump = near.depth - far.depth == far.depth - forest[far.jump].depth ? far.jump : above;
    }
}

struct flow_dominators compute_immediate_dominators(struct flow_graph *graph, struct page_pool *pool)
{
    const size_t node_count = graph->node_count;
    struct dominator_search search = {
        .graph = *graph,
        .labels = pool_alloc(pool, node_count, sizeof(uint32_t)),
        .parents = pool_alloc(pool, node_count, sizeof(uint32_t)),
        .semis = pool_alloc(pool, node_count, sizeof(uint32_t)),
        .has_edge_to_parent = pages_alloc(get_bit_word_count(node_count), sizeof(uint32_t)),
        .has_sole_entry = pages_alloc(get_bit_word_count(node_count), sizeof(uint32_t)),
        .edge_count = 1,
    };
    /* These may stay almost empty, so they get only what the others leave in the pool. */
    search.stack = pool_alloc(pool, node_count, sizeof *search.stack);
    search.edges = pool_alloc(pool, (size_t)graph->edge_count + 1, sizeof *search.edges);
    search_from(&search, graph->root);
    for (size_t i = 0; i < graph->extra_root_count; i++)
        search_from(&search, graph->extra_roots[i]);
    const uint32_t label_count = append_unreachable_labels(&search);
    pool_free(pool, search.stack);
    pool_free(pool, graph->words);
    pages_free(graph->extra_roots);
    *graph = (struct flow_graph){};
    struct forest_node *forest = pool_alloc(pool, search.rank_count, sizeof *forest);
    link_edges(&search, forest);
    find_semidominators(&search, forest);
    pool_free(pool, search.edges);
    convert_parents_to_dominators(&search, forest);
    pool_free(pool, forest);
    pages_free(search.has_edge_to_parent);
    pool_free(pool, search.semis);
    return (struct flow_dominators){search.labels, search.parents, search.has_sole_entry, search.rank_count,
                                    label_count};
}

void flow_dominators_deinit(struct flow_dominators *result, struct page_pool *pool)
{
    pool_free(pool, result->labels);
    pool_free(pool, result->dominators);
    pages_free(result->has_sole_entry);
}

/* Marks what `start` leads to, breadth first. Returns false if `start` was marked already. */
static bool mark_reachable(const struct flow_graph *graph, uint32_t start, uint32_t *marks, uint32_t *queue)
{
    if (test_and_set_bit(marks, start))
        return false;
    queue[0] = start;
    for (size_t next = 0, length = 1; next < length; next++) {
        if (length - next > PREFETCH_DISTANCE)
            __builtin_prefetch(get_flow_node(graph, queue[next + PREFETCH_DISTANCE]));
        const struct flow_node *node = get_flow_node(graph, queue[next]);
        for (uint32_t i = 0; i < node->edge_count; i++)
            if (!test_and_set_bit(marks, node->targets[i]))
                queue[length++] = node->targets[i];
    }
    return true;
}

/* No candidate is reachable from an earlier one. So those that no later one reaches are the sources. */
void add_extra_roots(struct flow_graph *graph)
{
    const size_t word_count = get_bit_word_count(graph->size);
    uint32_t *marks = pages_alloc(2 * word_count, sizeof *marks), *candidate_marks = marks + word_count;
    uint32_t *queue = pages_alloc(graph->node_count, sizeof *queue);
    uint32_t *candidates = graph->extra_roots = pages_alloc(graph->node_count, sizeof *candidates);
    mark_reachable(graph, graph->root, marks, queue);
    memcpy(candidate_marks, marks, word_count * sizeof *marks);
    size_t count = 0;
    for (uint32_t offset = graph->root; offset < graph->size; offset = get_next_offset(graph, offset))
        if (mark_reachable(graph, offset, candidate_marks, queue))
            candidates[count++] = offset;
    for (size_t i = count; i-- > 0;)
        if (!mark_reachable(graph, candidates[i], marks, queue))
            candidates[i] = graph->root;
    for (size_t i = 0; i < count; i++)
        if (candidates[i] != graph->root)
            candidates[graph->extra_root_count++] = candidates[i];
    pages_free(queue);
    pages_free(marks);
}
