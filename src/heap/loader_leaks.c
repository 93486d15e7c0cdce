#include "heap/loader_leaks.h"

#include "util/text.h"

constexpr size_t MIN_LOADER_COUNT = 3;
constexpr size_t MAX_EXAMPLE_COUNT = 5;
/* Of the live heap, besides the largest loader's share: an ordinary leak lies in one loader. */
constexpr uint32_t MIN_LEAK_PERCENT = 25;

struct loader_usage {
    object_id object;
    const char *class_name;
    const char *duplicate_class;
    bool is_redundant;
    uint64_t weight;
};

struct loader_table {
    LIST(struct loader_usage) loaders;
    struct map indexes; /* by id */
};

static struct loader_usage *find_loader(const struct loader_table *table, object_id id)
{
    const uint64_t *index = map_find(&table->indexes, id);
    return index && table->loaders.items ? &table->loaders.items[*index] : nullptr;
}

static bool is_unloadable(const struct graph_class *class, const uint32_t *labels)
{
    return !class->is_permanent && class->loader_object && class->class_object &&
           labels[class->loader_object] != LABEL_UNREACHABLE && class->name[0] != '[';
}

/* A loader is redundant if several others define the same class, or if nothing but a suspect keeps it alive. */
static void list_loaders(struct loader_table *table, const struct object_graph *graph, const uint32_t *labels,
                         struct arena *arena)
{
    SCOPED(string_map_deinit) struct string_map definition_counts = {};
    FOR_EACH(class, graph->classes)
        if (is_unloadable(class, labels) && find_represented_class(graph, class->class_object) == class)
            ++*string_map_slot(&definition_counts, class->name);
    FOR_EACH(class, graph->classes) {
        if (!is_unloadable(class, labels))
            continue;
        if (!find_loader(table, class->loader_object)) {
            *map_slot(&table->indexes, class->loader_object) = table->loaders.count;
            PUSH(arena, table->loaders,
                 (struct loader_usage){class->loader_object, get_object_class(graph, class->loader_object)->name,
                                       .is_redundant = labels[class->loader_object] >= FIRST_LABEL});
        }
        struct loader_usage *loader = find_loader(table, class->loader_object);
        if (loader && !loader->duplicate_class &&
            *string_map_slot(&definition_counts, class->name) >= MIN_LOADER_COUNT) {
            loader->duplicate_class = class->name;
            loader->is_redundant = true;
        }
    }
}

/* Returns the loader that `id` is, or that defined it or its class; or nullptr. */
static struct loader_usage *find_owning_loader(const struct loader_table *table, const struct object_graph *graph,
                                               object_id id)
{
    const struct graph_class *class = find_represented_class(graph, id) ?: get_object_class(graph, id);
    return find_loader(table, id) ?: find_loader(table, class->loader_object);
}

struct loader_candidates find_leaked_loaders(const struct dominator_tree *tree, const uint32_t *labels,
                                             sample_list samples, struct arena *arena)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    struct loader_table table = {};
    list_loaders(&table, tree->graph, labels, &scratch);
    FOR_EACH(sample, samples) {
        struct loader_usage *loader = nullptr;
        object_id id = table.loaders.count >= MIN_LOADER_COUNT ? sample->id : NO_OBJECT;
        for (size_t i = 0; !(loader && loader->is_redundant) && id > ROOT_OBJECT && i < MAX_CLIMB_LENGTH; i++) {
            loader = find_owning_loader(&table, tree->graph, id);
            id = tree->dominators[id];
        }
        if (loader && loader->is_redundant)
            loader->weight += sample->weight;
    }
    map_deinit(&table.indexes);
    const uint64_t live_size = get_retained_size(tree, ROOT_OBJECT);
    struct loader_candidates best = {};
    SCOPED(string_map_deinit) struct string_map seen_classes = {};
    FOR_EACH(first, table.loaders) {
        if (!first->weight || (*string_map_slot(&seen_classes, first->class_name))++)
            continue;
        struct loader_candidates found = {.leak = {arena_strdup(arena, first->class_name),
                                                   .duplicate_class = arena_strdup(arena, first->duplicate_class)}};
        uint64_t weight = 0, max_weight = 0;
        FOR_EACH(loader, table.loaders) {
            if (!loader->is_redundant || !string_equals(loader->class_name, first->class_name))
                continue;
            found.leak.loader_count++;
            weight += loader->weight;
            max_weight = max_u64(max_weight, loader->weight);
            if (loader->weight && found.loaders.count < MAX_EXAMPLE_COUNT)
                PUSH(arena, found.loaders, loader->object);
        }
        found.leak.percent = compute_percent(min_u64(weight, live_size), live_size);
        if (found.loaders.count >= MIN_LOADER_COUNT && found.leak.percent > best.leak.percent &&
            compute_percent(weight - max_weight, live_size) >= MIN_LEAK_PERCENT)
            best = found;
    }
    return best;
}

/* Returns the name of the class of `loader` that `id` is or has, or nullptr. */
static const char *get_pinned_class(const struct object_graph *graph, object_id id, object_id loader)
{
    const struct graph_class *class = find_represented_class(graph, id) ?: get_object_class(graph, id);
    return class->loader_object == loader ? class->name : nullptr;
}

/* Returns how many steps lead to the first object of `loader`. What pins a loader lies outside it. */
static size_t count_outside_steps(const struct object_graph *graph, heap_path path, object_id loader)
{
    for (size_t i = 0; i < path.count; i++)
        if (get_pinned_class(graph, path.items[i].target, loader))
            return i + 1;
    return path.count;
}

bool find_loader_holder(const struct dominator_tree *tree, struct loader_candidates *candidates, struct arena *arena,
                        struct error *error)
{
    struct object_graph *graph = tree->graph;
    const heap_path *paths = find_paths(graph, tree, candidates->loaders, PREFER_GLOBAL_ROOTS, arena, error);
    SCOPED(string_map_deinit) struct string_map counts = {};
    struct loader_leak *leak = &candidates->leak;
    uint64_t max_count = 0;
    for (size_t i = 0; paths && i < candidates->loaders.count; i++) {
        const size_t step_count = count_outside_steps(graph, paths[i], candidates->loaders.items[i]);
        const struct holder holder = find_holder(graph, paths[i], step_count, leak->loader_class, arena);
        const uint64_t count = ++*string_map_slot(&counts, holder.name ?: "");
        if (count > max_count) {
            max_count = count;
            const object_id pinned = step_count ? paths[i].items[step_count - 1].target : candidates->loaders.items[i];
            leak->pinned_class =
                get_stable_class_name(get_pinned_class(graph, pinned, candidates->loaders.items[i]), arena);
            leak->holder = holder;
            leak->path = paths[i];
            leak->path_line = format_path(graph, paths[i], arena);
        }
    }
    return paths != nullptr;
}
