#include "heap/accumulation.h"

#include "heap/holders.h"
#include "util/bits.h"
#include "util/parallel.h"

#include <pthread.h>

constexpr uint64_t DOMINANT_PERCENT = 70; /* of its dominator: the descent goes on into such an object */
constexpr uint64_t RETAINER_FRACTION = 200;
constexpr uint64_t NEGLIGIBLE_FRACTION = 1 << 20; /* of the live heap: no search descends into a smaller object */
constexpr uint32_t MAX_RETAINER_DEPTH = 6;
constexpr size_t MAX_DESCENT_DEPTH = 256;
constexpr size_t MAX_SPLIT_COUNT = 64;
constexpr size_t LIST_PROBE_LENGTH = 64;
constexpr size_t MIN_LIST_NODE_COUNT = 8;
constexpr size_t RANGE_SIZE = 1 << 18;

struct child_scan {
    struct accumulation_search *search;
    pthread_mutex_t lock;
};

/* At most one child retains more than half of its dominator, so no two workers write one item of `scratch`. */
MULTIVERSIONED static void find_majority_children(void *context, size_t, struct object_run run)
{
    struct child_scan *scan = context;
    const struct dominator_tree tree = *scan->search->tree;
    const uint64_t live_size = get_retained_size(&tree, ROOT_OBJECT), min_size = live_size / NEGLIGIBLE_FRACTION;
    uint32_t indexes[OBJECT_BATCH_SIZE];
    const uint32_t min_low = tree.retained_high ? 0 : (uint32_t)(min_size / SIZE_UNIT);
    const size_t count = find_matching_items(tree.retained_low + run.first, run.count, min_low, UINT32_MAX, indexes);
    for (size_t i = 0; i < count; i++) {
        const object_id id = run.first + indexes[i];
        const uint64_t size = get_retained_size(&tree, id);
        if (size < min_size)
            continue;
        const object_id parent = tree.dominators[id];
        if (size * 2 > get_retained_size(&tree, parent)) {
            tree.scratch[parent] = id;
        } else if (UNLIKELY(size > live_size / RETAINER_FRACTION) && parent) {
            pthread_mutex_lock(&scan->lock);
            PUSH(&scan->search->arena, scan->search->large_minority_children, id);
            pthread_mutex_unlock(&scan->lock);
        }
    }
}

/* `min_size` must be more than a 200th of the live heap. */
static object_list list_large_children(const struct accumulation_search *search, object_id parent, uint64_t min_size,
                                       struct arena *arena)
{
    const struct dominator_tree *tree = search->tree;
    object_list children = {};
    if (tree->scratch[parent] && get_retained_size(tree, tree->scratch[parent]) >= min_size)
        PUSH(arena, children, tree->scratch[parent]);
    FOR_EACH(child, search->large_minority_children)
        if (tree->dominators[*child] == parent && get_retained_size(tree, *child) >= min_size)
            PUSH(arena, children, *child);
    return children;
}

/* In a linked list every node dominates the rest, so its class recurs along the majority children. */
static bool is_list_node(const struct dominator_tree *tree, object_id id)
{
    const struct graph_class *class = get_object_class(tree->graph, id);
    size_t node_count = 0;
    for (size_t i = 0; id && i < LIST_PROBE_LENGTH; i++, id = tree->scratch[id])
        node_count += get_object_class(tree->graph, id) == class && !find_represented_class(tree->graph, id);
    return node_count >= MIN_LIST_NODE_COUNT;
}

/* The fields of these objects have little to do with each other, so each large one is a suspect of its own. */
static bool has_independent_fields(const struct object_graph *graph, object_id id)
{
    const struct graph_class *class = get_object_class(graph, id);
    return find_represented_class(graph, id) || (is_application_class(class) && !is_container_class(class)) ||
           is_subclass_of(graph, class, "java/lang/Thread") || is_subclass_of(graph, class, "java/lang/ClassLoader");
}

/* Returns NO_OBJECT if `id` is an accumulation point. */
static object_id get_dominant_child(const struct dominator_tree *tree, object_id id)
{
    const object_id child = tree->scratch[id];
    if (!child || get_retained_size(tree, child) * 100 < get_retained_size(tree, id) * DOMINANT_PERCENT ||
        is_list_node(tree, id))
        return NO_OBJECT;
    /* A list is blamed on the collection that holds it, or else on its first node, whose path names the field. */
    return is_list_node(tree, child) && !has_independent_fields(tree->graph, id) ? NO_OBJECT : child;
}

static bool should_split(struct accumulation_search *search, object_id id)
{
    const struct object_graph *graph = search->tree->graph;
    if (!has_independent_fields(graph, id))
        return false;
    if (find_represented_class(graph, id))
        return true;
    const object_list children = list_large_children(search, id, search->min_bytes, &search->arena);
    /* A node of a tree is not split, however its fields are nested. */
    FOR_EACH(child, children)
        if (get_object_class(graph, *child) == get_object_class(graph, id))
            return false;
    return children.count && !is_list_node(search->tree, id);
}

static void add_single_object(struct accumulation_search *search, object_id id)
{
    PUSH(&search->arena, search->accumulations,
         (struct accumulation){id, .instances = 1, .retained_bytes = get_retained_size(search->tree, id)});
}

/* Returns the objects that were split into their children, from the root on. */
static object_list add_single_objects(struct accumulation_search *search)
{
    object_list splits = {};
    PUSH(&search->arena, splits, ROOT_OBJECT);
    for (size_t i = 0; i < splits.count; i++) {
        const object_list children = list_large_children(search, splits.items[i], search->min_bytes, &search->arena);
        FOR_EACH(child, children) {
            object_id id = *child;
            bool is_split = false;
            for (size_t depth = 0; depth < MAX_DESCENT_DEPTH; depth++) {
                is_split = splits.count < MAX_SPLIT_COUNT && should_split(search, id);
                const object_id next = is_split ? NO_OBJECT : get_dominant_child(search->tree, id);
                if (!next)
                    break;
                id = next;
            }
            if (is_split)
                PUSH(&search->arena, splits, id);
            else
                add_single_object(search, id);
        }
    }
    return splits;
}

struct retainer {
    object_id id;
    uint32_t depth;
    uint64_t size;
};

/* A parent retains more than any of its children, so it comes before them. */
static int compare_retainers(const void *a, const void *b)
{
    const struct retainer *first = a, *second = b;
    return compare_u64(second->size, first->size) ?: compare_u64(first->id, second->id);
}

static retainer_list list_retainers(const struct accumulation_search *search, struct arena *arena)
{
    const struct dominator_tree *tree = search->tree;
    const uint64_t min_size = get_retained_size(tree, ROOT_OBJECT) / RETAINER_FRACTION + 1;
    SCOPED(arena_deinit) struct arena scratch = {};
    LIST(struct retainer) found = {};
    PUSH(&scratch, found, (struct retainer){ROOT_OBJECT, 0, UINT64_MAX});
    for (size_t i = 0; i < found.count && found.items[i].depth < MAX_RETAINER_DEPTH; i++) {
        const object_list children = list_large_children(search, found.items[i].id, min_size, &scratch);
        FOR_EACH(child, children)
            PUSH(&scratch, found, (struct retainer){*child, found.items[i].depth + 1, get_retained_size(tree, *child)});
    }
    SORT(found, compare_retainers);
    SCOPED(map_deinit) struct map indexes = {};
    retainer_list retainers = {};
    for (size_t i = 1; i < found.count; i++) {
        const struct retainer *retainer = &found.items[i];
        const uint64_t *parent = map_find(&indexes, tree->dominators[retainer->id]);
        PUSH(arena, retainers,
             (struct j9t_retainer){describe_object(tree->graph, retainer->id, arena).label, retainer->size,
                                   parent ? J9T_KNOWN(*parent) : (struct j9t_number){}});
        *map_slot(&indexes, retainer->id) = i - 1;
    }
    return retainers;
}

/* A split object whose small children together could make a suspect. */
struct group_parent {
    object_id id;
    bool has_large_children;
};

struct group_scan {
    struct accumulation_search *search;
    LIST(struct group_parent) parents;
    struct object_totals *totals[MAX_WORKER_COUNT]; /* by key: by parent, and then by class */
    uint32_t *labels;                               /* by key */
};

static void list_group_parents(struct group_scan *scan, object_list splits)
{
    struct accumulation_search *search = scan->search;
    FOR_EACH(split, splits) {
        const object_list children = list_large_children(search, *split, search->min_bytes, &search->arena);
        uint64_t size = get_retained_size(search->tree, *split);
        FOR_EACH(child, children)
            size -= get_retained_size(search->tree, *child);
        if (size >= search->min_bytes)
            PUSH(&search->arena, scan->parents, (struct group_parent){*split, children.count != 0});
    }
}

/* Leaves each small child's key, plus 1, in `scratch`, and 0 for the other objects. */
MULTIVERSIONED static void sum_small_children(void *context, size_t worker, struct object_run run)
{
    struct group_scan *scan = context;
    const struct dominator_tree tree = *scan->search->tree;
    const size_t class_count = tree.graph->classes.count;
    if (!scan->totals[worker])
        scan->totals[worker] = xcalloc(scan->parents.count * class_count + 1, sizeof(struct object_totals));
    memset(tree.scratch + run.first, 0, run.count * sizeof *tree.scratch);
    for (size_t parent = 0; parent < scan->parents.count; parent++) {
        const object_id parent_id = scan->parents.items[parent].id;
        uint32_t indexes[OBJECT_BATCH_SIZE];
        const size_t count = find_matching_items(tree.dominators + run.first, run.count, parent_id, parent_id, indexes);
        for (const uint32_t *index = indexes; index < indexes + count; index++) {
            const uint64_t size = get_retained_size(&tree, run.first + *index);
            const size_t key = parent * class_count + get_run_class(run, *index);
            if (size < scan->search->min_bytes) {
                add_totals(&scan->totals[worker][key], (struct object_totals){1, size});
                tree.scratch[run.first + *index] = (uint32_t)key + 1;
            }
        }
    }
}

static void add_groups(struct group_scan *scan)
{
    struct accumulation_search *search = scan->search;
    const size_t class_count = search->tree->graph->classes.count, worker_count = get_worker_count();
    search->tree->scratch[NO_OBJECT] = search->tree->scratch[ROOT_OBJECT] = 0;
    visit_object_runs(search->tree->objects, sum_small_children, scan);
    for (size_t index = 0; index < scan->parents.count; index++) {
        const struct group_parent parent = scan->parents.items[index];
        const size_t old_count = search->accumulations.count;
        for (uint32_t class = 0; class < class_count; class++) {
            const uint32_t key = (uint32_t)(index * class_count + class);
            struct object_totals sum = {};
            for (size_t worker = 0; worker < worker_count; worker++)
                if (scan->totals[worker])
                    add_totals(&sum, scan->totals[worker][key]);
            if (sum.bytes >= search->min_bytes)
                PUSH(&search->arena, search->accumulations,
                     (struct accumulation){NO_OBJECT, key, class, sum.instances, sum.bytes, nullptr});
        }
        /* A class with many small statics is a suspect as a whole. */
        if (parent.id != ROOT_OBJECT && search->accumulations.count == old_count && !parent.has_large_children)
            add_single_object(search, parent.id);
    }
    for (size_t worker = 0; worker < worker_count; worker++)
        free(scan->totals[worker]);
}

static int compare_accumulations(const void *a, const void *b)
{
    const struct accumulation *first = a, *second = b;
    return compare_u64(second->retained_bytes, first->retained_bytes)
               ?: compare_u64(first->point, second->point)
                      ?: compare_u64(first->class_index, second->class_index)
                             ?: compare_u64(first->group_key, second->group_key);
}

MULTIVERSIONED static void replace_keys_with_labels(void *context, size_t first, size_t end)
{
    const struct group_scan *scan = context;
    uint32_t *scratch = scan->search->tree->scratch;
    const struct accumulation *accumulations = scan->search->accumulations.items;
    for (size_t start = first; start < end; start += 32) {
        for (uint32_t has_key = match_items(scratch + start, 1, UINT32_MAX); has_key; has_key &= has_key - 1) {
            const size_t id = start + (size_t)__builtin_ctz(has_key);
            scratch[id] = scan->labels[scratch[id] - 1];
            if (scratch[id])
                test_and_set_bit(accumulations[scratch[id] - FIRST_LABEL].members, id);
        }
    }
}

static void label_accumulations(struct group_scan *scan)
{
    struct accumulation_search *search = scan->search;
    const struct object_graph *graph = search->tree->graph;
    scan->labels = ARENA_NEW(&search->arena, uint32_t, scan->parents.count * graph->classes.count + 1);
    for (uint32_t i = 0; i < search->accumulations.count; i++) {
        struct accumulation *accumulation = &search->accumulations.items[i];
        if (!accumulation->point) {
            accumulation->members = ARENA_NEW(&search->arena, uint32_t, get_bit_word_count(graph->end));
            scan->labels[accumulation->group_key] = FIRST_LABEL + i;
        }
    }
    run_on_ranges(scan->parents.count ? graph->end : 0, RANGE_SIZE, replace_keys_with_labels, scan);
    for (uint32_t i = 0; i < search->accumulations.count; i++)
        if (search->accumulations.items[i].point)
            search->tree->scratch[search->accumulations.items[i].point] = FIRST_LABEL + i;
}

retainer_list find_accumulations(struct accumulation_search *search, struct dominator_tree *tree, struct arena *arena)
{
    search->tree = tree;
    search->min_bytes = max_u64(get_retained_size(tree, ROOT_OBJECT) * SUSPECT_PERCENT / 100, 1);
    if (!get_retained_size(tree, ROOT_OBJECT))
        return (retainer_list){};
    visit_object_runs(tree->objects, find_majority_children, &(struct child_scan){search, PTHREAD_MUTEX_INITIALIZER});
    SORT(search->large_minority_children, compare_object_ids);
    const retainer_list retainers = list_retainers(search, arena);
    struct group_scan scan = {.search = search};
    list_group_parents(&scan, add_single_objects(search));
    add_groups(&scan);
    SORT(search->accumulations, compare_accumulations);
    label_accumulations(&scan);
    return retainers;
}

void accumulation_search_deinit(struct accumulation_search *search)
{
    arena_deinit(&search->arena);
}
