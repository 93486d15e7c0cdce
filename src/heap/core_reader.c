#include "heap/core_reader.h"

#include "heap/core_source.h"
#include "util/text.h"

static_assert(EDGE_BATCH_SIZE == REFERENCE_BATCH_SIZE);

static struct graph_object read_object(const struct object_graph *graph, object_id id)
{
    const struct heap *heap = &get_core_graph(graph)->heap;
    const uint64_t address = get_address(get_core_graph(graph), id);
    struct reader reader = {&heap->core, .recent = get_likely_extent(heap, address)};
    const uint32_t header_size = heap->vm->objects.reference_size;
    const uint64_t header = load_integer(&reader, address, header_size);
    const struct object_shape *shape = find_object_shape(&heap->shapes, header);
    const uint32_t contiguous_length = (uint32_t)load_integer(&reader, address + header_size, 4);
    const uint32_t length = shape->element_size ? load_array_length(&heap->vm->objects, &reader, address) : 0;
    const struct object_extent extent =
        measure_object(&heap->shapes, shape, header & HEADER_MOVED, contiguous_length, length);
    return (struct graph_object){address, extent.in_place + extent.outside, shape->index, length};
}

MULTIVERSIONED static void read_references(const struct object_graph *graph, const object_id *holders, size_t count,
                                           uint32_t first, struct reference_batch *batches_ret)
{
    const struct core_graph *core = get_core_graph(graph);
    for (size_t i = 0; i < count; i++)
        if (holders[i] != ROOT_OBJECT)
            prefetch_object_address(&core->heap, holders[i] - FIRST_OBJECT);
    uint64_t addresses[MAX_HOLDER_COUNT];
    for (size_t i = 0; i < count; i++) {
        addresses[i] = get_address(core, holders[i]);
        prefetch_object(&core->heap, addresses[i]);
    }
    struct reader reader = reader_of(&core->heap.core);
    struct edge_batch edges[MAX_HOLDER_COUNT];
    for (size_t i = 0; i < count; i++) {
        read_edges(core, &reader, addresses[i], first, STRONG_EDGES, &edges[i]);
        for (uint32_t edge = 0; edge < edges[i].count; edge++)
            prefetch_block(&core->heap, edges[i].targets[edge]);
    }
    for (size_t i = 0; i < count; i++) {
        struct reference_batch *batch = &batches_ret[i];
        batch->holder_class = edges[i].class_index;
        batch->end = edges[i].end;
        uint32_t found_count = 0;
        for (uint32_t edge = 0; edge < edges[i].count; edge++) {
            batch->positions[found_count] = edges[i].positions[edge];
            batch->targets[found_count] = find_object(graph, edges[i].targets[edge]);
            if (!UNLIKELY(batch->targets[found_count] == NO_OBJECT))
                found_count++;
        }
        batch->count = found_count;
    }
}

const struct java_class *read_represented_class(struct vm *vm, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    return class && string_equals(class->name, "java/lang/Class")
               ? class_at(vm, object_value(vm, object, "vmRef").value)
               : nullptr;
}

static void name_field(struct reference_info *info, const struct class_fields *list, uint32_t offset)
{
    FOR_EACH(field, list->fields) {
        if (list->is_reliable && field->offset == offset && field->is_reference) {
            info->name = field->name;
            info->declaring_class = field->owner ? field->owner->name : nullptr;
        }
    }
}

struct reference_info describe_core_edge(const struct core_graph *graph, uint64_t holder, uint32_t position)
{
    struct vm *vm = graph->heap.vm;
    const struct edge edge = get_edge(graph, holder, position);
    const struct vm_reference *reference = edge.reference;
    if (edge.kind == EDGE_CLASS)
        return (struct reference_info){VIA_CLASS, .is_certain = true, .index = NO_INDEX};
    if (edge.kind == EDGE_ELEMENT)
        return (struct reference_info){VIA_ELEMENT, .is_certain = true, .index = position};
    if (!reference) {
        struct reference_info info = {VIA_FIELD, .is_certain = true, .index = edge.offset};
        const struct java_class *class = object_class(vm, holder);
        if (class)
            name_field(&info, instance_fields(vm, class), edge.offset);
        return info;
    }
    struct reference_info info = {reference->kind, reference->is_certain, .index = reference->index};
    if (reference->kind >= VIA_THREAD)
        info.thread = &graph->vm_references.threads.items[reference->stack];
    const struct java_class *class = reference->kind == VIA_STATIC ? read_represented_class(vm, holder) : nullptr;
    if (class) {
        SCOPED(arena_deinit) struct arena scratch = {};
        const struct class_fields fields = static_fields(vm, class, &scratch);
        name_field(&info, &fields, reference->index * SLOT);
    }
    return info;
}

static struct reference_info describe_reference(struct object_graph *graph, object_id holder, uint32_t position)
{
    return describe_core_edge(get_core_graph(graph), get_address(get_core_graph(graph), holder), position);
}

static void release(struct object_graph *graph)
{
    core_graph_deinit(&((struct core_source *)graph)->core);
}

static const struct graph_reader core_reader = {
    visit_core_chunk, find_object, read_object, read_references, describe_reference, release,
};

static void add_classes(struct core_source *source, enum graph_detail detail)
{
    struct object_graph *graph = &source->graph;
    const struct heap *heap = &source->core.heap;
    struct vm *vm = heap->vm;
    SCOPED(map_deinit) struct map loader_names = {};
    graph->classes.count = heap->shapes.classes.count;
    graph->classes.items = ARENA_NEW(&graph->arena, struct graph_class, graph->classes.count);
    for (size_t i = 0; i < graph->classes.count; i++) {
        if (detail == GRAPH_TOTALS && !heap->class_totals[i].instances)
            continue;
        const struct java_class *class = get_class_by_index(heap, i);
        const struct object_shape *super = find_object_shape(&heap->shapes, class->super);
        if (!map_find(&loader_names, class->loader))
            map_put_pointer(&loader_names, class->loader, loader_name(vm, class->loader));
        struct graph_class *entry = &graph->classes.items[i];
        *entry = (struct graph_class){
            .name = class->name,
            .loader_name = map_find_pointer(&loader_names, class->loader),
            .address = class->address,
            .loader_address = class->loader,
            .super_index = super ? super->index : NO_INDEX,
            .is_array = class->is_array,
            .holds_references = class->holds_references,
            .totals = heap->class_totals[i],
        };
        if (detail == GRAPH_TOTALS)
            continue;
        struct reader reader = reader_of(vm->core);
        entry->is_permanent = is_permanent_loader(vm, class->loader);
        entry->class_object = find_object(graph, class->class_object);
        entry->loader_object = find_object(graph, GET(vm, &reader, class->loader, J9ClassLoader, classLoaderObject));
        /* A redefined class shares its Class object with its successor. */
        if (entry->class_object && !class->is_obsolete)
            *map_slot(&graph->class_indexes, entry->class_object) = i;
    }
}

static void add_roots(struct core_source *source)
{
    struct object_graph *graph = &source->graph;
    const struct vm_references *references = &source->core.vm_references;
    graph->threads.items = references->threads.items;
    graph->threads.count = references->threads.count;
    for (size_t i = 0; i < graph->threads.count; i++)
        graph->threads.items[i].object = find_object(graph, references->stacks.items[i].thread);
    for (struct reference_iterator roots = {graph, .holder = ROOT_OBJECT}; next_reference(&roots);)
        PUSH(&graph->arena, graph->roots, (struct graph_root){roots.target, roots.position});
}

struct object_graph *read_core_graph(struct vm *vm, enum graph_detail detail, struct error *error)
{
    struct core_source *source = xcalloc(1, sizeof *source);
    struct object_graph *graph = &source->graph;
    struct heap *heap = &source->core.heap;
    *graph = (struct object_graph){&core_reader, .diagnostics = vm->diagnostics, .vm = vm};
    if (detail == GRAPH_TOTALS ? !scan_heap(heap, vm, &(struct scan_options){}, error)
                               : !core_graph_init(&source->core, vm, nullptr, error) || !number_objects(heap, error)) {
        release_object_graph(&graph);
        return nullptr;
    }
    graph->totals = heap->total;
    graph->is_complete = heap->is_complete;
    add_classes(source, detail);
    if (detail == GRAPH_TOTALS)
        return graph;
    graph->end = FIRST_OBJECT + (object_id)heap->total.instances;
    FOR_EACH(chunk, heap->chunks) {
        const object_id first = FIRST_OBJECT + (object_id)chunk->first_number;
        PUSH(&graph->arena, graph->chunks, (struct graph_chunk){first, first + (object_id)chunk->object_count});
    }
    add_roots(source);
    return graph;
}
