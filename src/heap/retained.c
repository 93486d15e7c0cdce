#include "heap/retained.h"

#include "util/bits.h"
#include "util/text.h"

/* Beyond this, no level is added to a view of the tree. */
constexpr size_t MAX_NODE_COUNT = 100'000;

static struct dominator_view create_view(const struct dominator_tree *tree, object_id top)
{
    return (struct dominator_view){tree->graph->is_complete, tree->graph->infers_roots, is_reachable(tree, top),
                                   .live_bytes = get_retained_size(tree, ROOT_OBJECT)};
}

struct tree_entry {
    object_id id;
    uint64_t size;
    uint32_t depth;
    struct object_totals all_children;
    uint64_t min_child_size; /* a smaller child cannot be among the largest */
    LIST(struct tree_entry *) children;
    const char *via;
};

static int compare_entries(const void *a, const void *b)
{
    const struct tree_entry *first = *(const struct tree_entry *const *)a,
                            *second = *(const struct tree_entry *const *)b;
    return compare_u64(second->size, first->size) ?: compare_u64(first->id, second->id);
}

static void keep_largest_children(struct tree_entry *entry, uint64_t max_count)
{
    SORT(entry->children, compare_entries);
    if (entry->children.count >= max_count) {
        entry->children.count = max_count;
        entry->min_child_size = entry->children.items[max_count - 1]->size + 1;
    }
}

typedef LIST(struct tree_entry *) entry_list;

/* One pass over all objects finds the largest children of a whole level. */
static void find_children(const struct dominator_tree *tree, entry_list level, uint64_t max_count, struct arena *arena)
{
    SCOPED(map_deinit) struct map entries = {};
    uint32_t *is_parent = xcalloc(get_bit_word_count(tree->graph->end), sizeof *is_parent);
    FOR_EACH(entry, level) {
        map_put_pointer(&entries, (*entry)->id, *entry);
        test_and_set_bit(is_parent, (*entry)->id);
    }
    for (object_id id = FIRST_OBJECT; id < tree->graph->end; id++) {
        if (!test_bit(is_parent, tree->dominators[id]))
            continue;
        struct tree_entry *parent = map_find_pointer(&entries, tree->dominators[id]);
        const uint64_t size = get_retained_size(tree, id);
        add_totals(&parent->all_children, (struct object_totals){1, size});
        if (size < parent->min_child_size || !max_count)
            continue;
        struct tree_entry *child = *PUSH(arena, parent->children, ARENA_NEW(arena, struct tree_entry, 1));
        *child = (struct tree_entry){id, size, .depth = parent->depth + 1};
        if (parent->children.count >= 2 * max_count)
            keep_largest_children(parent, max_count);
    }
    free(is_parent);
}

static void label_children(struct object_graph *graph, const struct tree_entry *entry, struct arena *arena)
{
    SCOPED(map_deinit) struct map children = {};
    FOR_EACH(child, entry->children)
        map_put_pointer(&children, (*child)->id, *child);
    size_t remaining_count = entry->id == ROOT_OBJECT ? 0 : entry->children.count;
    for (struct reference_iterator references = {graph, .holder = entry->id};
         remaining_count && next_reference(&references);) {
        struct tree_entry *child = map_find_pointer(&children, references.target);
        if (child && !child->via) {
            const struct reference_info info = graph->reader->describe_reference(graph, entry->id, references.position);
            child->via = format_reference(&info, false, arena).label;
            remaining_count--;
        }
    }
}

struct dominator_view view_dominator_tree(const struct dominator_tree *tree, struct view_options options,
                                          struct arena *arena)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    struct tree_entry top = {options.top, .size = get_retained_size(tree, options.top)};
    entry_list level = {}, stack = {};
    PUSH(&scratch, level, &top);
    for (size_t depth = 0, node_count = 1; level.count; depth++) {
        const uint64_t max_count = depth < options.max_depth && node_count < MAX_NODE_COUNT ? options.max_count : 0;
        find_children(tree, level, max_count, &scratch);
        entry_list next_level = {};
        FOR_EACH(entry, level) {
            keep_largest_children(*entry, max_count ?: 1);
            label_children(tree->graph, *entry, arena);
            FOR_EACH(child, (*entry)->children)
                PUSH(&scratch, next_level, *child);
        }
        level = next_level;
        node_count += level.count;
    }
    struct dominator_view view = create_view(tree, options.top);
    for (PUSH(&scratch, stack, &top); stack.count;) {
        const struct tree_entry *entry = stack.items[--stack.count];
        struct dominator_node node = {
            .object = entry->id == ROOT_OBJECT ? (struct object_description){}
                                               : describe_object(tree->graph, entry->id, arena),
            .via = entry->via,
            .retained_bytes = entry->size,
            .percent = view.is_reachable ? compute_percent(entry->size, view.live_bytes) : 0,
            .depth = entry->depth,
            .child_count = entry->all_children.instances,
            .omitted = entry->all_children,
        };
        for (size_t i = entry->children.count; i-- > 0;) {
            PUSH(&scratch, stack, entry->children.items[i]);
            node.omitted.instances--;
            node.omitted.bytes -= entry->children.items[i]->size;
        }
        PUSH(arena, view.nodes, node);
    }
    return view;
}

struct grouping {
    const struct dominator_tree *tree;
    uint32_t *class_groups; /* by class index */
    j9t_texts names;        /* by group */
};

static void assign_class_groups(void *context, size_t, struct object_run run)
{
    const struct grouping *grouping = context;
    for (uint32_t i = 0; i < run.count; i++)
        grouping->tree->scratch[run.first + i] = grouping->class_groups[get_run_class(run, i)];
}

/* That of an array is its element type's. */
static const char *get_package_name(const char *class_name, struct arena *arena)
{
    const char *name = get_stable_class_name(class_name, arena);
    const size_t dimension_count = strspn(name, "[");
    if (dimension_count && name[dimension_count] != 'L')
        return "<primitive arrays>";
    name += dimension_count + (dimension_count != 0);
    return strrchr(name, '/') ? arena_strndup(arena, name, (size_t)(strrchr(name, '/') - name)) : "<default package>";
}

static const char *get_group_name(const struct object_graph *graph, const struct graph_class *class,
                                  enum retained_key key, struct arena *arena)
{
    if (key == RETAINED_BY_CLASS)
        return class->name;
    if (key == RETAINED_BY_PACKAGE)
        return get_package_name(class->name, arena);
    if (class->loader_object && !string_equals(class->loader_name, "<bootstrap>"))
        return describe_object(graph, class->loader_object, arena).label;
    return class->loader_name ?: "<unknown loader>";
}

/* A Class object counts toward the package and loader of the class that it stands for, since it holds its statics. */
static void group_by_class(struct grouping *grouping, enum retained_key key, struct arena *arena)
{
    const struct object_graph *graph = grouping->tree->graph;
    SCOPED(string_map_deinit) struct string_map numbers = {};
    grouping->class_groups = ARENA_NEW(arena, uint32_t, graph->classes.count);
    for (size_t i = 0; i < graph->classes.count; i++) {
        const char *name = get_group_name(graph, &graph->classes.items[i], key, arena);
        uint64_t *number = string_map_slot(&numbers, name);
        if (!*number) {
            PUSH(arena, grouping->names, name);
            *number = grouping->names.count;
        }
        grouping->class_groups[i] = (uint32_t)*number - 1;
    }
    visit_object_runs(grouping->tree->objects, assign_class_groups, grouping);
    for (size_t i = 0; key != RETAINED_BY_CLASS && i < graph->classes.count; i++) {
        const struct graph_class *class = &graph->classes.items[i];
        grouping->tree->scratch[class->class_object] = grouping->class_groups[i];
        if (key == RETAINED_BY_LOADER)
            grouping->tree->scratch[class->loader_object] = grouping->class_groups[i];
    }
}

/* A thread's members are its Thread object, and the roots that it shares with no other thread or global root. */
static void group_by_thread(struct grouping *grouping, struct arena *arena)
{
    struct object_graph *graph = grouping->tree->graph;
    uint32_t *groups = memset(grouping->tree->scratch, 0xff, graph->end * sizeof *groups);
    SCOPED(map_deinit) struct map seen = {};
    FOR_EACH(root, graph->roots) {
        const struct graph_thread *thread =
            graph->reader->describe_reference(graph, ROOT_OBJECT, root->position).thread;
        const uint32_t group = thread ? (uint32_t)(thread - graph->threads.items) : NO_INDEX;
        groups[root->target] = map_add(&seen, root->target) || groups[root->target] == group ? group : NO_INDEX;
    }
    FOR_EACH(thread, graph->threads) {
        groups[thread->object] = (uint32_t)grouping->names.count;
        PUSH(arena, grouping->names, arena_strdup(arena, thread->name));
    }
}

struct ranked_group {
    const char *name;
    struct group_totals totals;
};

static int compare_groups(const void *a, const void *b)
{
    const struct ranked_group *first = a, *second = b;
    return compare_u64(second->totals.retained_bytes, first->totals.retained_bytes)
               ?: compare_u64(first->totals.largest, second->totals.largest);
}

struct dominator_view view_retained_sizes(const struct dominator_tree *tree, enum retained_key key,
                                          struct view_options options, struct arena *arena)
{
    struct grouping grouping = {.tree = tree};
    if (key == RETAINED_BY_THREAD)
        group_by_thread(&grouping, arena);
    else
        group_by_class(&grouping, key, arena);
    struct group_totals *totals = ARENA_NEW(arena, struct group_totals, grouping.names.count + 1);
    sum_retained_by_group(tree, options.top, tree->scratch, totals, grouping.names.count);
    LIST(struct ranked_group) groups = {};
    for (size_t i = 0; i < grouping.names.count; i++)
        if (totals[i].instances)
            PUSH(arena, groups, (struct ranked_group){grouping.names.items[i], totals[i]});
    SORT(groups, compare_groups);
    struct dominator_view view = create_view(tree, options.top);
    view.omitted_row_count = groups.count - min_u64(groups.count, options.max_count);
    groups.count -= view.omitted_row_count;
    FOR_EACH(group, groups)
        PUSH(arena, view.rows,
             (struct retained_row){group->name, group->totals.instances, group->totals.retained_bytes,
                                   view.is_reachable ? compute_percent(group->totals.retained_bytes, view.live_bytes)
                                                     : 0,
                                   describe_object(tree->graph, group->totals.largest, arena)});
    return view;
}

static const struct member node_members[] = {
    MAP_VALUE("object", dominator_node, object, &object_description_mapping),
    MAP_STRING("via", dominator_node, via),
    MAP_UINT64("retained_bytes", dominator_node, retained_bytes),
    MAP_UINT32("percent", dominator_node, percent),
    MAP_UINT32("depth", dominator_node, depth),
    MAP_UINT64("child_count", dominator_node, child_count),
    MAP_VALUE("omitted_children", dominator_node, omitted, &object_totals_mapping),
    {},
};
static const struct mapping node_mapping = {OBJECT_MAPPING(dominator_node, node_members)};

static const struct member row_members[] = {
    MAP_STRING("name", retained_row, name),
    MAP_UINT64("instances", retained_row, instances),
    MAP_UINT64("retained_bytes", retained_row, retained_bytes),
    MAP_UINT32("percent", retained_row, percent),
    MAP_VALUE("largest", retained_row, largest, &object_description_mapping),
    {},
};
static const struct mapping row_mapping = {OBJECT_MAPPING(retained_row, row_members)};

static const struct member view_members[] = {
    MAP_BOOLEAN("complete", dominator_view, is_complete),
    MAP_BOOLEAN("inferred_roots", dominator_view, has_inferred_roots),
    MAP_BOOLEAN("reachable", dominator_view, is_reachable),
    MAP_UINT64("live_bytes", dominator_view, live_bytes),
    MAP_LIST("nodes", dominator_view, nodes, &node_mapping),
    MAP_LIST("groups", dominator_view, rows, &row_mapping),
    MAP_UINT64("omitted_groups", dominator_view, omitted_row_count),
    {},
};
const struct mapping dominator_view_mapping = {OBJECT_MAPPING(dominator_view, view_members)};
