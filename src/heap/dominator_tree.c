#include "heap/dominator_tree.h"

#include "heap/dominators.h"
#include "heap/retained_sums.h"
#include "util/bits.h"
#include "util/pages.h"
#include "util/parallel.h"

#include <inttypes.h>

constexpr uint64_t BYTES_PER_OBJECT = 14;
constexpr size_t ARRAY_PADDING = 64; /* for find_matching_items and for prefetches */
constexpr size_t LABEL_BATCH_SIZE = 1024;
constexpr uint32_t RANGE_SIZE = 1 << 18;
constexpr uint32_t PREFETCH_DISTANCE = ARRAY_PADDING;

bool dominator_tree_init(struct dominator_tree *tree, struct object_graph *graph, struct error *error)
{
    if (graph->totals.bytes >= MAX_RETAINED_SIZE)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the heap's objects take %" PRIu64 " bytes; the limit is %" PRIu64,
                    graph->totals.bytes, MAX_RETAINED_SIZE);
    if (graph->classes.count > MAX_CLASS_COUNT)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the heap has %zu classes; the limit is %" PRIu64,
                    graph->classes.count, MAX_CLASS_COUNT);
    if (!check_memory(graph->end * BYTES_PER_OBJECT, "retained sizes", error))
        return false;
    tree->graph = graph;
    const size_t padded_count = graph->end + ARRAY_PADDING;
    tree->dominators = pages_alloc(padded_count, sizeof *tree->dominators);
    tree->inferred_roots = pages_alloc(get_bit_word_count(graph->end), sizeof *tree->inferred_roots);
    tree->objects = object_table_create(graph->end);
    SCOPED(page_pool_deinit) struct page_pool pool = {};
    if (!find_dominators(tree, &pool, error))
        return false;
    tree->scratch = pool_alloc(&pool, padded_count, sizeof *tree->scratch);
    tree->retained_low = pool_alloc(&pool, padded_count, sizeof *tree->retained_low);
    if (graph->totals.bytes / SIZE_UNIT > UINT32_MAX)
        tree->retained_high = pages_alloc(graph->end, sizeof *tree->retained_high);
    sum_retained_sizes(tree);
    return true;
}

void dominator_tree_deinit(struct dominator_tree *tree)
{
    object_table_destroy(tree->objects);
    pages_free(tree->dominators);
    pages_free(tree->inferred_roots);
    pages_free(tree->retained_low);
    pages_free(tree->retained_high);
    pages_free(tree->scratch);
    *tree = (struct dominator_tree){};
}

bool is_reachable(const struct dominator_tree *tree, object_id id)
{
    while (id > ROOT_OBJECT)
        id = tree->dominators[id];
    return id == ROOT_OBJECT;
}

struct labelling {
    const struct dominator_tree *tree;
    uint32_t *labels;
};

/* Workers may write the same item, but only with the same label, or with 0 before they find it. */
static void label_from_ancestor(const struct labelling *labelling, object_id id)
{
    const object_id *dominators = labelling->tree->dominators;
    uint32_t *labels = labelling->labels;
    object_id top = id;
    uint32_t label;
    while (!(label = __atomic_load_n(&labels[top], __ATOMIC_RELAXED)))
        top = dominators[top];
    for (; id != top; id = dominators[id])
        __atomic_store_n(&labels[id], label, __ATOMIC_RELAXED);
}

/* Most dominators precede their children, so a sweep without branches labels most objects. */
MULTIVERSIONED static void label_range(void *context, size_t first, size_t end)
{
    const struct labelling *labelling = context;
    const object_id *dominators = labelling->tree->dominators;
    uint32_t *labels = labelling->labels, indexes[LABEL_BATCH_SIZE];
    for (size_t start = first; start < end; start += LABEL_BATCH_SIZE) {
        const size_t count = min_u64(end - start, LABEL_BATCH_SIZE);
        for (size_t id = start; id < start + count; id++) {
            __builtin_prefetch(&labels[dominators[id + PREFETCH_DISTANCE]]);
            const uint32_t own = __atomic_load_n(&labels[id], __ATOMIC_RELAXED);
            const uint32_t inherited = __atomic_load_n(&labels[dominators[id]], __ATOMIC_RELAXED);
            __atomic_store_n(&labels[id], own | (inherited & -(uint32_t)!own), __ATOMIC_RELAXED);
        }
        const size_t left_count = find_matching_items(labels + start, count, 0, 0, indexes);
        for (size_t i = 0; i < left_count; i++)
            __builtin_prefetch(&dominators[dominators[start + indexes[i]]]);
        for (size_t i = 0; i < left_count; i++)
            __builtin_prefetch(&labels[dominators[dominators[start + indexes[i]]]]);
        for (size_t i = 0; i < left_count; i++)
            label_from_ancestor(labelling, (object_id)(start + indexes[i]));
    }
}

void propagate_labels(const struct dominator_tree *tree, uint32_t *labels)
{
    labels[NO_OBJECT] = LABEL_UNREACHABLE;
    labels[ROOT_OBJECT] = LABEL_REACHABLE;
    run_on_ranges(tree->graph->end, RANGE_SIZE, label_range, &(struct labelling){tree, labels});
}

void sum_retained_by_group(const struct dominator_tree *tree, object_id top, const uint32_t *groups,
                           struct group_totals *totals, size_t group_count)
{
    struct tree_links {
        object_id first_child, next_sibling;
    } *links = pages_alloc(tree->graph->end, sizeof *links);
    for (object_id id = tree->graph->end; id-- > FIRST_OBJECT;) {
        links[id].next_sibling = links[tree->dominators[id]].first_child;
        links[tree->dominators[id]].first_child = id;
    }
    uint32_t *depths = xcalloc(group_count + 1, sizeof *depths); /* each group's members on the current path */
    for (object_id id = top; id;) {
        if (id != ROOT_OBJECT && groups[id] != NO_INDEX) {
            struct group_totals *group = &totals[groups[id]];
            const uint64_t size = get_retained_size(tree, id);
            group->instances++;
            group->retained_bytes += depths[groups[id]]++ ? 0 : size;
            if (!group->largest || size > get_retained_size(tree, group->largest))
                group->largest = id;
        }
        object_id next = links[id].first_child;
        for (; !next && id != top; id = tree->dominators[id]) {
            if (groups[id] != NO_INDEX)
                depths[groups[id]]--;
            next = links[id].next_sibling;
        }
        id = next;
    }
    free(depths);
    pages_free(links);
}
