#include "heap/object_graph.h"

#include "util/parallel.h"
#include "util/text.h"

#include <inttypes.h>

/* A corrupt dump may make a class its own superclass. */
constexpr size_t MAX_CLASS_DEPTH = 256;

void release_object_graph(struct object_graph **graph)
{
    if (!*graph)
        return;
    (*graph)->reader->release(*graph);
    map_deinit(&(*graph)->class_indexes);
    arena_deinit(&(*graph)->arena);
    free(*graph);
    *graph = nullptr;
}

struct traversal {
    const struct object_graph *graph;
    struct graph_visitor visitor;
    struct progress progress;
};

static void visit_chunk(void *context, size_t chunk, size_t worker)
{
    struct traversal *traversal = context;
    traversal->graph->reader->visit_chunk(traversal->graph, chunk, traversal->visitor, worker);
    progress_add(&traversal->progress, 1);
}

void visit_graph(const struct object_graph *graph, const char *label, struct graph_visitor visitor)
{
    struct traversal traversal = {graph, .visitor = visitor};
    progress_start(&traversal.progress, label, graph->chunks.count);
    run_in_parallel(graph->chunks.count, visit_chunk, &traversal);
    progress_clear(&traversal.progress);
}

void visit_objects_in_order(const struct object_graph *graph, const char *label, object_visitor *visit, void *context)
{
    struct traversal traversal = {graph, .visitor = {visit, .context = context}};
    progress_start(&traversal.progress, label, graph->chunks.count);
    for (size_t chunk = 0; chunk < graph->chunks.count; chunk++)
        visit_chunk(&traversal, chunk, 0);
    progress_clear(&traversal.progress);
}

int compare_object_ids(const void *a, const void *b)
{
    return compare_u64(*(const object_id *)a, *(const object_id *)b);
}

bool next_reference(struct reference_iterator *iterator)
{
    struct reference_batch *batch = &iterator->batch;
    while (iterator->batch_index == batch->count) {
        if (iterator->next_position && iterator->next_position >= batch->end)
            return false;
        iterator->graph->reader->read_references(iterator->graph, &iterator->holder, 1, iterator->next_position, batch);
        iterator->next_position += REFERENCE_BATCH_SIZE;
        iterator->batch_index = 0;
    }
    iterator->target = batch->targets[iterator->batch_index];
    iterator->position = batch->positions[iterator->batch_index++];
    return true;
}

uint32_t find_reference_position(const struct object_graph *graph, object_id holder, object_id target)
{
    for (struct reference_iterator references = {graph, .holder = holder}; next_reference(&references);)
        if (references.target == target)
            return references.position;
    return NO_INDEX;
}

const struct graph_class *find_represented_class(const struct object_graph *graph, object_id id)
{
    const uint64_t *index = map_find(&graph->class_indexes, id);
    return index ? &graph->classes.items[*index] : nullptr;
}

bool is_subclass_of(const struct object_graph *graph, const struct graph_class *class, const char *name)
{
    for (size_t depth = 0; depth < MAX_CLASS_DEPTH; depth++) {
        if (string_equals(class->name, name))
            return true;
        if (class->super_index == NO_INDEX)
            return false;
        class = &graph->classes.items[class->super_index];
    }
    return false;
}

struct address_search {
    uint64_t address;
    _Atomic object_id container;
};

static void find_container(void *context, size_t, object_id first, const struct object_batch *batch)
{
    struct address_search *search = context;
    for (uint32_t i = 0; i < batch->count; i++)
        if (search->address - batch->items[i].address < batch->items[i].size)
            search->container = first + i;
}

object_id resolve_object_address(struct object_graph *graph, uint64_t address, struct error *error)
{
    object_id id = graph->reader->find_object(graph, address);
    FOR_EACH(class, graph->classes)
        if (!id && (class->address == address || class->loader_address == address))
            id = class->address == address ? class->class_object : class->loader_object;
    if (id)
        return id;
    const char *reason = graph->is_complete ? "" : " in what could be read of the heap";
    struct address_search search = {.address = address};
    if (graph->vm && !is_in_heap(graph->vm, address))
        reason = ", which is outside the Java heap";
    else
        visit_graph(graph, "Searching the heap", (struct graph_visitor){find_container, .context = &search});
    if (search.container) {
        const struct graph_class *represented = find_represented_class(graph, search.container);
        reason = arena_printf(&graph->arena, ", which is inside %s%s@0x%" PRIx64, represented ? "class " : "",
                              represented ? represented->name : get_object_class(graph, search.container)->name,
                              read_graph_object(graph, search.container).address);
    }
    error_set(error, ERROR_NOT_FOUND, "no object starts at 0x%" PRIx64 "%s", address, reason);
    return NO_OBJECT;
}
