#include "heap/core_graph.h"

#include "util/text.h"

#define REFERENCE_CLASS "java/lang/ref/Reference"

static uint32_t find_referent_offset(struct vm *vm)
{
    const struct java_class *class = find_class(vm, REFERENCE_CLASS);
    const struct java_field *field = class ? find_field(instance_fields(vm, class), "referent") : nullptr;
    return field ? field->offset : 0;
}

static struct class_edges build_class_edges(struct core_graph *graph, const struct java_class *class, uint32_t referent)
{
    struct heap *heap = &graph->heap;
    struct class_edges edges = {.holds_references = class->holds_references};
    if (!map_find(&graph->vm_references.permanent_classes, class->address))
        edges.class_object = get_class_object(heap, class);
    if (class->is_array)
        return edges;
    edges.has_referent = referent && referent < class->instance_size + heap->vm->objects.reference_size &&
                         class_extends(heap->vm, class, REFERENCE_CLASS);
    SCOPED(arena_deinit) struct arena scratch = {0};
    const offset_list offsets = read_reference_offsets(heap->vm, class, &scratch);
    FOR_EACH(offset, offsets)
        if (!edges.has_referent || *offset != referent)
            PUSH(&heap->arena, edges.offsets, *offset);
    if (edges.has_referent)
        PUSH(&heap->arena, edges.offsets, referent);
    for (size_t i = 0; i < min_u64(edges.offsets.count, INLINE_OFFSET_COUNT); i++)
        edges.first_offsets[i] = edges.offsets.items[i];
    return edges;
}

static int compare_vm_references(const void *a, const void *b)
{
    const struct vm_reference *first = a, *second = b;
    return compare_u64(first->owner, second->owner)
               ?: compare_u64(first->kind, second->kind)
                      ?: compare_u64(second->is_certain, first->is_certain)
                             ?: compare_u64((uint64_t)first->stack << 32 | first->index,
                                            (uint64_t)second->stack << 32 | second->index)
                                    ?: compare_u64(first->target, second->target);
}

static void index_vm_references(struct core_graph *graph)
{
    struct vm_references *vm_references = &graph->vm_references;
    struct reader reader = reader_of(&graph->heap.core);
    SORT(vm_references->all, compare_vm_references);
    size_t kept = 0;
    FOR_EACH(reference, vm_references->all) {
        if (kept && compare_vm_references(reference, &vm_references->all.items[kept - 1]) == 0)
            continue;
        uint64_t *range = map_slot(&graph->reference_ranges, reference->owner);
        *range = (*range ?: kept) + (UINT64_C(1) << 32);
        if (reference->owner != ROOT)
            graph->classes[read_class_index(&graph->heap, &reader, reference->owner)].has_vm_references = true;
        vm_references->all.items[kept++] = *reference;
    }
    vm_references->all.count = kept;
}

bool core_graph_init(struct core_graph *graph, struct vm *vm, const struct scan_options *options, struct error *error)
{
    struct heap *heap = &graph->heap;
    struct scan_options scan = options ? *options : (struct scan_options){0};
    scan.index_starts = true;
    uint64_t continuation = vm->core->is_shrunk ? 0 : continuation_class(vm);
    scan.selected = (struct class_filter){{&continuation, continuation != 0}, .with_subclasses = true};
    if (!scan_heap(heap, vm, &scan, error))
        return false;
    graph->vm_references.heap = heap;
    add_class_references(&graph->vm_references);
    add_global_roots(&graph->vm_references);
    add_thread_roots(&graph->vm_references, heap->selected_objects);
    const uint32_t referent = find_referent_offset(vm);
    graph->classes = ARENA_NEW(&heap->arena, struct class_edges, heap->shapes.classes.count);
    for (size_t i = 0; i < heap->shapes.classes.count; i++)
        if (heap->class_totals[i].instances)
            graph->classes[i] = build_class_edges(graph, get_class_by_index(heap, i), referent);
    index_vm_references(graph);
    return true;
}

void core_graph_deinit(struct core_graph *graph)
{
    map_deinit(&graph->vm_references.permanent_classes);
    map_deinit(&graph->reference_ranges);
    heap_deinit(&graph->heap);
    *graph = (struct core_graph){0};
}

struct vm_reference_range get_vm_references(const struct core_graph *graph, uint64_t owner)
{
    const uint64_t *range = map_find(&graph->reference_ranges, owner);
    return range ? (struct vm_reference_range){graph->vm_references.all.items + (uint32_t)*range, *range >> 32}
                 : (struct vm_reference_range){0};
}

/* Null is written too, and then overwritten: that is faster than a branch on it. */
ALWAYS_INLINE uint32_t add_edge(struct edge_batch *batch, uint32_t count, uint32_t position, uint64_t target)
{
    batch->positions[count] = position;
    batch->targets[count] = target;
    return count + (target != 0);
}

static uint32_t read_field_edges(const struct vm *vm, struct reader *reader, uint64_t object, const uint32_t *offsets,
                                 uint32_t position, uint32_t end, struct edge_batch *batch)
{
    uint32_t count = 0;
    for (; position < end; position++)
        count = add_edge(batch, count, position, load_reference(&vm->objects, reader, object + offsets[position]));
    return count;
}

static uint32_t read_element_edges(const struct vm *vm, struct reader *reader, uint64_t array, uint32_t position,
                                   uint32_t end, struct edge_batch *batch)
{
    const struct object_model model = vm->objects;
    uint32_t count = 0;
    while (position < end) {
        reader->status = READ_OK;
        const struct element_run run = read_array_run(vm, reader, array, model.reference_size, position);
        if (!run.count)
            break;
        const uint32_t run_end = (uint32_t)min_u64(end, position + run.count);
        for (uint64_t slot = run.address; position < run_end; position++, slot += model.reference_size)
            count = add_edge(batch, count, position, load_reference(&model, reader, slot));
    }
    return count;
}

static const struct class_edges *get_class_edges(const struct core_graph *graph, struct reader *reader, uint64_t object)
{
    static const struct class_edges root = {.has_vm_references = true};
    return object == ROOT ? &root : &graph->classes[read_class_index(&graph->heap, reader, object)];
}

static uint32_t count_slots(const struct core_graph *graph, struct reader *reader, uint64_t object,
                            const struct class_edges *class)
{
    if (class->holds_references)
        return count_elements(&graph->heap.vm->objects, reader, object);
    return (uint32_t)class->offsets.count;
}

void read_edges(const struct core_graph *graph, struct reader *reader, uint64_t object, uint32_t first,
                enum strength strength, struct edge_batch *batch)
{
    const struct vm *vm = graph->heap.vm;
    const struct class_edges *class = get_class_edges(graph, reader, object);
    const uint32_t slots = count_slots(graph, reader, object, class), last = first + EDGE_BATCH_SIZE;
    uint32_t count = class->holds_references
                         ? read_element_edges(vm, reader, object, first, (uint32_t)min_u64(slots, last), batch)
                         : read_field_edges(vm, reader, object, class->offsets.items, first,
                                            (uint32_t)min_u64(count_fields(class, strength), last), batch);
    if (class->class_object && slots >= first && slots < last)
        count = add_edge(batch, count, slots, class->class_object);
    batch->class_index = object == ROOT ? NO_INDEX : (uint32_t)(class - graph->classes);
    batch->first_vm_reference = batch->end = slots + 1;
    if (class->has_vm_references) {
        const struct vm_reference_range range = get_vm_references(graph, object);
        batch->end += (uint32_t)range.count;
        for (uint32_t i = (uint32_t)max_u64(first, slots + 1); range.items && i < min_u64(batch->end, last); i++)
            count = add_edge(batch, count, i, range.items[i - slots - 1].target);
    }
    batch->count = count;
}

struct edge get_edge(const struct core_graph *graph, uint64_t object, uint32_t position)
{
    struct reader reader = reader_of(&graph->heap.core);
    const struct class_edges *class = get_class_edges(graph, &reader, object);
    const uint32_t slots = count_slots(graph, &reader, object, class);
    if (position > slots)
        return (struct edge){EDGE_VM_REFERENCE,
                             .reference = &get_vm_references(graph, object).items[position - slots - 1]};
    if (position == slots)
        return (struct edge){.kind = EDGE_CLASS};
    if (class->holds_references)
        return (struct edge){.kind = EDGE_ELEMENT};
    return (struct edge){EDGE_FIELD, .offset = class->offsets.items[position]};
}
