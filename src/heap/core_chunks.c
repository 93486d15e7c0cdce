/* Decodes all the objects and references of one chunk of a core's heap. */
#include "heap/core_source.h"
#include "heap/edge_buffer.h"

/* Small, so that the prefetches of one step complete during the next. */
constexpr size_t FIELD_BUFFER_SIZE = 48;
constexpr size_t ELEMENT_GROUP_SIZE = 16;
static_assert(FIELD_BUFFER_SIZE + EDGE_BATCH_SIZE <= EDGE_BUFFER_SIZE);

/* Walks the two halves of a chunk at once, which is nearly twice as fast as one after the other. */
struct chunk_walk {
    struct heap_chunk first_half;
    struct heap_cursor cursors[2];
    struct object_batch batches[2];
    object_id next_ids[2];
    size_t next_batch;
};

static void chunk_walk_init(struct chunk_walk *walk, const struct object_graph *graph, size_t index)
{
    const struct core_graph *core = get_core_graph(graph);
    const struct heap_chunk *chunk = &core->heap.chunks.items[index];
    const struct graph_chunk range = graph->chunks.items[index];
    const object_id middle = range.first + (range.end - range.first) / 2;
    walk->first_half = *chunk;
    walk->first_half.stop = chunk->object_count ? get_address(core, middle) : chunk->stop;
    walk->cursors[0] = create_chunk_cursor(&core->heap, &walk->first_half);
    walk->cursors[1] = create_heap_cursor(&core->heap.shapes, &core->heap.core, chunk, walk->first_half.stop);
    walk->next_ids[0] = range.first;
    walk->next_ids[1] = middle;
    walk->next_batch = COUNT_OF(walk->batches);
}

/* Returns nullptr at the end. A batch may be empty. */
static const struct object_batch *read_next_batch(struct chunk_walk *walk, object_id *first_ret)
{
    if (walk->next_batch == COUNT_OF(walk->batches)) {
        const size_t first = is_at_end(&walk->cursors[0]), end = 2 - (size_t)is_at_end(&walk->cursors[1]);
        if (first == end)
            return nullptr;
        walk->batches[0].count = walk->batches[1].count = walk->next_batch = 0;
        read_objects_interleaved(walk->cursors + first, walk->batches + first, end - first);
    }
    const size_t index = walk->next_batch++;
    *first_ret = walk->next_ids[index];
    walk->next_ids[index] += (uint32_t)walk->batches[index].count;
    return &walk->batches[index];
}

/* Fields and edges wait in buffers, so that each step is a short loop whose iterations overlap. */
struct edge_visit {
    const struct object_graph *graph;
    struct graph_visitor visitor;
    size_t worker;
    struct reader reader;
    uint32_t edge_count;
    struct edge_buffer buffer;
    uint64_t fields[FIELD_BUFFER_SIZE + EDGE_BATCH_SIZE]; /* addresses */
    object_id field_holders[FIELD_BUFFER_SIZE + EDGE_BATCH_SIZE];
};

MULTIVERSIONED static void flush_edges(struct edge_visit *visit)
{
    visit_buffered_edges(visit->graph, &visit->buffer, visit->edge_count, find_object, visit->visitor, visit->worker);
    visit->edge_count = 0;
}

/* Makes room for `count` more edges. */
ALWAYS_INLINE void reserve_edges(struct edge_visit *visit, size_t count)
{
    if (UNLIKELY(visit->edge_count + count > EDGE_BUFFER_SIZE))
        flush_edges(visit);
}

ALWAYS_INLINE void append_edge(struct edge_visit *visit, object_id source, uint64_t target)
{
    prefetch_block(&get_core_graph(visit->graph)->heap, target);
    visit->buffer.addresses[visit->edge_count] = target;
    visit->buffer.edges[visit->edge_count++].source = source;
}

static void buffer_edge_batches(struct edge_visit *visit, uint64_t object, object_id id)
{
    struct edge_batch batch;
    batch.end = 1;
    for (uint32_t first = 0; first < batch.end; first += EDGE_BATCH_SIZE) {
        read_edges(get_core_graph(visit->graph), &visit->reader, object, first, STRONG_EDGES, &batch);
        reserve_edges(visit, batch.count);
        for (uint32_t i = 0; i < batch.count; i++)
            append_edge(visit, id, batch.targets[i]);
    }
}

/* Replaces the fields from `first` on with their values while they lie in `extent`, and returns the index after those.
 */
ALWAYS_INLINE size_t load_extent_fields(uint64_t *fields, size_t first, size_t end, struct extent extent, size_t size,
                                        unsigned shift, bool big_endian)
{
    const uint64_t limit = extent.size < size ? 0 : extent.size - size + 1;
    for (; first < end && fields[first] - extent.address < limit; first++)
        fields[first] = decode_integer(extent.bytes + (fields[first] - extent.address), size, big_endian) << shift;
    return first;
}

/* Returns the new number of fields, which is 0. */
MULTIVERSIONED static size_t load_fields(struct edge_visit *visit, size_t field_count)
{
    reserve_edges(visit, field_count);
    const struct heap *heap = &get_core_graph(visit->graph)->heap;
    const struct object_model *model = &heap->vm->objects;
    uint64_t *fields = visit->fields;
    for (size_t i = 0; i < field_count;) {
        fields[i] = load_reference(model, &visit->reader, fields[i]);
        i++;
        const struct extent *extent = visit->reader.recent;
        if (extent && model->compressed && !heap->core.big_endian)
            i = load_extent_fields(fields, i, field_count, *extent, 4, model->shift, false);
        else if (extent)
            i = load_extent_fields(fields, i, field_count, *extent, model->reference_size,
                                   model->compressed ? model->shift : 0, heap->core.big_endian);
    }
    uint32_t count = visit->edge_count;
    for (size_t i = 0; i < field_count; i++) {
        visit->buffer.edges[count].source = visit->field_holders[i];
        prefetch_block(heap, fields[i]);
        visit->buffer.addresses[count] = fields[i];
        count += fields[i] != 0;
    }
    visit->edge_count = count;
    return 0;
}

/* Returns the new number of fields. */
ALWAYS_INLINE size_t buffer_elements(struct edge_visit *visit, uint64_t array, object_id id, size_t count)
{
    const struct vm *vm = visit->graph->vm;
    const uint32_t size = vm->objects.reference_size;
    for (uint64_t index = 0, length = count_elements(&vm->objects, &visit->reader, array); index < length;) {
        visit->reader.status = READ_OK;
        const struct element_run run = read_array_run(vm, &visit->reader, array, size, index);
        const uint64_t run_count = min_u64(run.count, length - index);
        for (uint64_t start = 0; start < run_count; start += ELEMENT_GROUP_SIZE) {
            for (size_t i = 0; i < ELEMENT_GROUP_SIZE; i++) {
                visit->fields[count + i] = run.address + (start + i) * size;
                visit->field_holders[count + i] = id;
            }
            count += min_u64(run_count - start, ELEMENT_GROUP_SIZE);
            count = count < FIELD_BUFFER_SIZE ? count : load_fields(visit, count);
        }
        index += run_count ?: EDGE_BATCH_SIZE - index % EDGE_BATCH_SIZE;
    }
    return count;
}

MULTIVERSIONED static void buffer_edges(struct edge_visit *visit, object_id id, const struct object_batch *batch)
{
    const struct class_edges *classes = get_core_graph(visit->graph)->classes;
    size_t count = 0;
    for (const struct heap_object *object = batch->items, *end = object + batch->count; object < end; object++, id++) {
        const struct class_edges *class = &classes[object->class_index];
        const uint64_t address = object->address;
        if (UNLIKELY(class->has_vm_references | (class->offsets.count >= EDGE_BATCH_SIZE))) {
            buffer_edge_batches(visit, address, id);
            continue;
        }
        const size_t field_count = count_fields(class, STRONG_EDGES);
        /* A fixed number of stores is faster than a branch on the usual few fields. */
#pragma GCC unroll INLINE_OFFSET_COUNT
        for (size_t i = 0; i < INLINE_OFFSET_COUNT; i++) {
            visit->fields[count + i] = address + class->first_offsets[i];
            visit->field_holders[count + i] = id;
        }
        for (size_t i = INLINE_OFFSET_COUNT; UNLIKELY(i < field_count); i++) {
            visit->fields[count + i] = address + class->offsets.items[i];
            visit->field_holders[count + i] = id;
        }
        count += field_count;
        if (class->class_object) {
            reserve_edges(visit, 1);
            append_edge(visit, id, class->class_object);
        }
        if (UNLIKELY(count >= FIELD_BUFFER_SIZE))
            count = load_fields(visit, count);
        if (class->holds_references)
            count = buffer_elements(visit, address, id, count);
    }
    load_fields(visit, count);
}

void visit_core_chunk(const struct object_graph *graph, size_t chunk, struct graph_visitor visitor, size_t worker)
{
    struct chunk_walk walk;
    chunk_walk_init(&walk, graph, chunk);
    struct edge_visit visit = {graph, visitor, worker, .reader = reader_of(&get_core_graph(graph)->heap.core)};
    object_id first = NO_OBJECT;
    for (const struct object_batch *batch; (batch = read_next_batch(&walk, &first));) {
        if (visitor.visit_objects)
            visitor.visit_objects(visitor.context, worker, first, batch);
        if (visitor.visit_edges)
            buffer_edges(&visit, first, batch);
    }
    if (visit.edge_count)
        flush_edges(&visit);
}
