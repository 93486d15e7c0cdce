#include "heap/blame.h"

#include "util/bits.h"
#include "util/text.h"

#include <inttypes.h>

constexpr uint32_t PREFETCH_DISTANCE = 16;
constexpr size_t MAX_THREAD_DEPTH = 8;
/* A group is blamed on what holds most of this many members, each found after a further hundredth of its bytes. */
constexpr size_t GROUP_EXAMPLE_COUNT = 5;

/* Returns the child of `id` that retains most of it and that it refers to directly, or NO_OBJECT. */
static object_id find_dominant_target(const struct dominator_tree *tree, object_id id, uint32_t *position_ret)
{
    for (struct reference_iterator references = {tree->graph, .holder = id}; next_reference(&references);) {
        *position_ret = references.position;
        if (tree->dominators[references.target] == id &&
            get_retained_size(tree, references.target) * 2 > get_retained_size(tree, id))
            return references.target;
    }
    return NO_OBJECT;
}

/* If `path` ends at a thread, or at the pool's worker that holds one, what is to blame lies inside the thread. */
static void extend_into_thread(const struct dominator_tree *tree, heap_path *path, struct arena *arena)
{
    struct object_graph *graph = tree->graph;
    const size_t old_count = path->count;
    object_id id = path->items[path->count - 1].target;
    bool has_thread = false;
    for (size_t depth = 0; depth < (has_thread ? MAX_THREAD_DEPTH : 2); depth++) {
        has_thread |= is_subclass_of(graph, get_object_class(graph, id), "java/lang/Thread");
        uint32_t position = 0;
        const object_id child = find_dominant_target(tree, id, &position);
        if (!child)
            break;
        PUSH(arena, *path, create_path_step(graph, id, position, child, arena));
        id = child;
    }
    path->count = has_thread ? path->count : old_count;
}

/*
 * Returns how many steps of `paths[index]` may be blamed. If it parts from another member's path in a collection, that
 * collection is what grew: the fields after it belong to one member each.
 */
static size_t count_shared_steps(const struct object_graph *graph, const heap_path *paths, size_t path_count,
                                 size_t index)
{
    const heap_path path = paths[index];
    size_t max_count = 0;
    for (size_t i = 0; i < path_count; i++) {
        size_t count = 0;
        while (i != index && count < min_u64(path.count, paths[i].count) &&
               path.items[count].target == paths[i].items[count].target)
            count++;
        max_count = max_u64(max_count, count);
    }
    return max_count && is_container_class(get_object_class(graph, path.items[max_count - 1].target)) ? max_count
                                                                                                      : path.count;
}

/* Searches until it has met a 20th of the group, since the nearest few members may be exceptions. */
static bool blame_group(const struct blame_context *context, size_t index, struct suspect *suspect, struct error *error)
{
    const struct dominator_tree *tree = context->search->tree;
    const struct accumulation *group = &context->search->accumulations.items[index];
    SCOPED(path_search_deinit) struct path_search search = {};
    if (!path_search_init(&search, tree->graph, tree, PREFER_GLOBAL_ROOTS, error))
        return false;
    search.splits_arrays = true;
    /* The JDK's classes are the nearest, and are no examples of a large group of classes. */
    const uint64_t step_percent =
        string_equals(tree->graph->classes.items[group->class_index].name, "java/lang/Class") ? 15 : 1;
    heap_path paths[GROUP_EXAMPLE_COUNT];
    object_id members[GROUP_EXAMPLE_COUNT];
    size_t example_count = 0;
    uint64_t reached_bytes = 0; /* since the last example */
    for (object_id id; example_count < GROUP_EXAMPLE_COUNT && (id = reach_next_object(&search));) {
        const object_id later = peek_next_object(&search, PREFETCH_DISTANCE);
        __builtin_prefetch(&group->members[peek_next_object(&search, 2 * PREFETCH_DISTANCE) / 32]);
        __builtin_prefetch(&tree->retained_low[test_bit(group->members, later) ? later : NO_OBJECT]);
        if (!test_bit(group->members, id))
            continue;
        reached_bytes += get_retained_size(tree, id);
        if (reached_bytes * 100 < group->retained_bytes * step_percent)
            continue;
        reached_bytes = 0;
        members[example_count] = id;
        paths[example_count] = build_path(&search, context->arena);
        extend_into_thread(tree, &paths[example_count++], context->arena);
    }
    SCOPED(string_map_deinit) struct string_map counts = {};
    uint64_t max_count = 0;
    for (size_t i = 0; i < example_count; i++) {
        const size_t step_count = count_shared_steps(tree->graph, paths, example_count, i);
        const struct holder holder =
            find_holder(tree->graph, paths[i], step_count, suspect->element_class, context->arena);
        const uint64_t count = ++*string_map_slot(&counts, holder.name ?: "");
        if (count > max_count) {
            max_count = count;
            suspect->object = describe_object(tree->graph, members[i], context->arena);
            suspect->holder = holder;
            suspect->path = paths[i];
        }
    }
    return true;
}

/* Whether instances of `class` retain most of what `point` retains. */
static bool is_nested_class(const struct blame_context *context, object_id point, const struct graph_class *class)
{
    uint64_t weight = 0;
    FOR_EACH(sample, context->samples) {
        bool is_nested = false;
        object_id id = sample->id;
        for (size_t i = 0; i < MAX_CLIMB_LENGTH && id > ROOT_OBJECT && id != point; i++) {
            is_nested |= get_object_class(context->search->tree->graph, id) == class;
            id = context->search->tree->dominators[id];
        }
        weight += is_nested && id == point ? sample->weight : 0;
    }
    return weight * 2 > get_retained_size(context->search->tree, point);
}

/* Returns how many steps of the `path` to `point` may be blamed: none inside a tree whose nodes recur below `point`. */
static size_t count_steps_outside_tree(const struct blame_context *context, heap_path path, object_id point)
{
    size_t step_count = path.count;
    for (size_t i = path.count; i-- > 1;) {
        const struct graph_class *owner = get_object_class(context->search->tree->graph, path.items[i].holder);
        if (is_container_class(owner) || !is_application_class(owner))
            continue;
        if (!is_nested_class(context, point, owner) && !is_recursive_step(path, i))
            break;
        step_count = i;
    }
    return step_count;
}

bool blame_suspects(const struct blame_context *context, struct heap_suspects *result, struct error *error)
{
    struct object_graph *graph = context->search->tree->graph;
    struct arena *arena = context->arena;
    object_list points = {};
    FOR_EACH(accumulation, context->search->accumulations)
        if (accumulation->point)
            PUSH(&context->search->arena, points, accumulation->point);
    const heap_path *path = find_paths(graph, context->search->tree, points, PREFER_GLOBAL_ROOTS, arena, error);
    for (size_t i = 0; path && i < result->suspects.count; i++) {
        const struct accumulation *accumulation = &context->search->accumulations.items[i];
        struct suspect *suspect = &result->suspects.items[i];
        const char *subject;
        if (accumulation->point) {
            suspect->object = describe_object(graph, accumulation->point, arena);
            suspect->path = *path++;
            const size_t step_count = count_steps_outside_tree(context, suspect->path, accumulation->point);
            suspect->holder = find_holder(graph, suspect->path, step_count, suspect->element_class, arena);
            subject = arena_printf(arena, "%s retains", suspect->object.label);
        } else if (blame_group(context, i, suspect, error)) {
            subject = arena_printf(arena, "%s instances of %s retain", format_quantity(suspect->instances, arena),
                                   graph->classes.items[accumulation->class_index].name);
        } else {
            return false;
        }
        suspect->summary = arena_printf(arena, "%s %s, %" PRIu32 "%% of the live heap", subject,
                                        format_size(arena, suspect->retained_bytes), suspect->percent);
        suspect->path_line = format_path(graph, suspect->path, arena);
    }
    return path != nullptr;
}
