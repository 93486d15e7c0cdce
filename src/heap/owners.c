#include "heap/owners.h"

#include "heap/holders.h"

#include "util/text.h"

/* Where several fields refer to one object, a higher rank wins. */
enum owner_rank : uint8_t { RANK_LOCAL_VARIABLE, RANK_JDK_FIELD, RANK_APPLICATION_FIELD };

struct owner_search {
    const struct dominator_tree *tree;
    struct field_owners owners;
    bool uses_field_names;
    struct arena *arena;
    bool *has_owning_fields;           /* by class index */
    LIST(enum owner_rank) label_ranks; /* parallel to the names */
    struct string_map labels_by_name;
    struct map labels_by_field; /* by class index, and position or target class; statics in the top bit */
};

static uint32_t get_label(struct owner_search *search, const char *name, enum owner_rank rank)
{
    uint64_t *label = string_map_slot(&search->labels_by_name, name);
    if (!*label) {
        *label = FIRST_LABEL + search->owners.names.count;
        PUSH(search->arena, search->owners.names, name);
        PUSH(search->arena, search->label_ranks, rank);
    }
    return (uint32_t)*label;
}

static void assign_label(const struct owner_search *search, object_id target, uint32_t label)
{
    uint32_t *old = &search->owners.labels[target];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): get_label has pushed a rank for every label. */
    if (!*old || search->label_ranks.items[label - FIRST_LABEL] > search->label_ranks.items[*old - FIRST_LABEL])
        *old = label;
}

/* Returns 0 for a reference that is no field, such as the one to an object's class. */
static uint32_t create_field_label(struct owner_search *search, const struct graph_class *class,
                                   const struct reference_iterator *reference)
{
    struct object_graph *graph = search->tree->graph;
    const struct reference_info info = graph->reader->describe_reference(graph, reference->holder, reference->position);
    if (info.kind != VIA_FIELD && info.kind != VIA_STATIC)
        return 0;
    const char *owner = get_stable_class_name(class->name, search->arena);
    const char *name =
        search->uses_field_names
            ? arena_printf(search->arena, "%s.%s", owner, info.name ?: "?")
            : arena_printf(search->arena, "%s -> %s", owner,
                           get_stable_class_name(get_object_class(graph, reference->target)->name, search->arena));
    return get_label(search, name, is_application_class(class) ? RANK_APPLICATION_FIELD : RANK_JDK_FIELD);
}

static void label_targets(struct owner_search *search, object_id holder, const struct graph_class *class,
                          bool is_static)
{
    const struct object_graph *graph = search->tree->graph;
    const uint64_t class_key = (uint64_t)is_static << 63 | (uint64_t)(class - graph->classes.items) << 32;
    for (struct reference_iterator references = {graph, .holder = holder}; next_reference(&references);) {
        /* A Class object belongs to no field, or every static would count toward whatever mentions its class. */
        if (find_represented_class(graph, references.target))
            continue;
        const uint64_t key =
            class_key |
            (search->uses_field_names ? references.position : read_graph_object(graph, references.target).class_index);
        const uint64_t *known = map_find(&search->labels_by_field, key);
        const uint32_t label = known ? (uint32_t)*known : create_field_label(search, class, &references);
        if (!known)
            *map_slot(&search->labels_by_field, key) = label;
        if (label)
            assign_label(search, references.target, label);
    }
}

static void label_batch(void *context, size_t, object_id first, const struct object_batch *batch)
{
    struct owner_search *search = context;
    const struct object_graph *graph = search->tree->graph;
    for (uint32_t i = 0; i < batch->count; i++)
        if (search->has_owning_fields[batch->items[i].class_index] &&
            search->owners.labels[first + i] != LABEL_UNREACHABLE)
            label_targets(search, first + i, &graph->classes.items[batch->items[i].class_index], false);
}

static void label_local_variables(struct owner_search *search)
{
    struct object_graph *graph = search->tree->graph;
    FOR_EACH(root, graph->roots) {
        const struct reference_info info = graph->reader->describe_reference(graph, ROOT_OBJECT, root->position);
        const struct j9t_java_frame *frame =
            info.kind == VIA_STACK && search->uses_field_names ? find_owning_frame(&info) : nullptr;
        if (frame && !find_represented_class(graph, root->target)) {
            const char *name =
                arena_printf(search->arena, "a local variable of %s.%s",
                             get_stable_class_name(frame->class_name, search->arena), frame->method ?: "?");
            assign_label(search, root->target, get_label(search, name, RANK_LOCAL_VARIABLE));
        }
    }
}

struct field_owners find_field_owners(const struct dominator_tree *tree, bool uses_field_names, struct arena *arena)
{
    const struct object_graph *graph = tree->graph;
    struct owner_search search = {tree,
                                  {.labels = tree->scratch},
                                  uses_field_names,
                                  arena,
                                  .has_owning_fields = ARENA_NEW(arena, bool, graph->classes.count)};
    propagate_labels(tree, tree->scratch);
    for (object_id id = FIRST_OBJECT; id < graph->end; id++)
        tree->scratch[id] = tree->scratch[id] == LABEL_UNREACHABLE ? LABEL_UNREACHABLE : 0;
    for (size_t i = 0; i < graph->classes.count; i++) {
        const struct graph_class *class = &graph->classes.items[i];
        search.has_owning_fields[i] = !class->is_array && !is_container_class(class) &&
                                      !string_equals(class->name, "java/lang/String") &&
                                      !string_equals(class->name, "java/lang/Class");
        if (tree->scratch[class->class_object] != LABEL_UNREACHABLE &&
            find_represented_class(graph, class->class_object) == class)
            label_targets(&search, class->class_object, class, true);
    }
    visit_objects_in_order(graph, "Finding owners", label_batch, &search);
    label_local_variables(&search);
    string_map_deinit(&search.labels_by_name);
    map_deinit(&search.labels_by_field);
    return search.owners;
}
