/*
 * Nothing in a region says where its objects start, except the object before. So each chunk but a region's first is
 * walked from a guess. Afterwards each guess is compared with where the chunk before really ended, and a chunk that was
 * guessed wrongly is undone and walked again.
 */
#include "gc/heap_walk.h"

#include "gc/chunks.h"
#include "util/pages.h"
#include "util/parallel.h"
#include "util/text.h"

enum { DEFAULT_CHUNK_SIZE = 4 << 20 };
/* Adjacent objects are often of one class. With totals of their own, their additions need not wait for each other. */
enum { LANE_COUNT = 4 };

struct chunk_result {
    atomic_bool is_covered; /* an earlier chunk seems to reach beyond it */
    bool is_walked;
    uint64_t end, last_object;
    struct walk_log log;
    address_list selected;
};

struct worker {
    struct arena arena;
    struct object_totals *class_totals; /* by class index, and then by lane */
};

struct heap_scan {
    struct heap *heap;
    bool *is_selected; /* by class index; nullptr if none is */
    bool skips_totals;
    struct chunk_result *results;
    struct worker workers[MAX_WORKER_COUNT];
    struct progress progress;
    atomic_size_t next_chunk;
};

enum direction { UNDO = -1, COUNT = 1 };

/* Only the first and the last block can hold objects of another batch, which may be on another thread. */
ALWAYS_INLINE void toggle_start_bits(const struct heap *heap, const struct heap_object *batch, size_t count,
                                     enum direction direction)
{
    struct start_block *starts = heap->starts;
    const uint64_t low = heap->low;
    const uint64_t first = (batch[0].address - low) / START_BLOCK_BYTES;
    const uint64_t last = (batch[count - 1].address - low) / START_BLOCK_BYTES;
    size_t inner_first = 0, inner_end = count;
    uint32_t first_bits = 0, last_bits = 0;
    for (; inner_first < count && (batch[inner_first].address - low) / START_BLOCK_BYTES == first; inner_first++)
        first_bits |= 1U << (batch[inner_first].address - low) / SLOT % 32;
    for (; inner_end > inner_first && (batch[inner_end - 1].address - low) / START_BLOCK_BYTES == last; inner_end--)
        last_bits |= 1U << (batch[inner_end - 1].address - low) / SLOT % 32;
    /* Each block's bits gather in a register, since updates of one word in memory would wait for each other. */
    uint32_t bits = 0;
    uint64_t previous_block = first;
    for (size_t i = inner_first; i < inner_end; i++) {
        const uint64_t slot = (batch[i].address - low) / SLOT;
        bits = (bits & -(uint32_t)(slot / 32 == previous_block)) | 1U << slot % 32;
        previous_block = slot / 32;
        starts[slot / 32].bits = direction == COUNT ? bits : 0;
    }
    __atomic_fetch_xor(&starts[first].bits, first_bits, __ATOMIC_RELAXED);
    __atomic_fetch_xor(&starts[last].bits, last_bits, __ATOMIC_RELAXED);
}

static void start_walk(struct heap_scan *scan, size_t index, struct worker *worker, struct heap_cursor *cursor_ret)
{
    struct heap_chunk *chunk = &scan->heap->chunks.items[index];
    struct chunk_result *result = &scan->results[index];
    if (!worker->class_totals && !scan->skips_totals)
        worker->class_totals =
            ARENA_NEW(&worker->arena, struct object_totals, LANE_COUNT * scan->heap->shapes.classes.count + 1);
    chunk->object_count = 0;
    result->log = (struct walk_log){.arena = &worker->arena};
    result->selected = (address_list){0};
    *cursor_ret = create_chunk_cursor(scan->heap, chunk);
    cursor_ret->log = &result->log;
}

MULTIVERSIONED static void count_batch(struct heap_scan *scan, size_t index, struct worker *worker,
                                       const struct object_batch *batch, enum direction direction)
{
    const uint64_t sign = (uint64_t)(int64_t)direction;
    const struct heap_object *objects = batch->items;
    const size_t count = batch->count;
    struct object_totals *class_totals = worker->class_totals;
    for (size_t i = 0; class_totals && i < count; i++) {
        struct object_totals *totals = &class_totals[(size_t)objects[i].class_index * LANE_COUNT + i % LANE_COUNT];
        totals->instances += sign;
        totals->bytes += sign * objects[i].size;
    }
    const bool *is_selected = scan->is_selected;
    for (size_t i = 0; is_selected && i < count; i++)
        if (is_selected[objects[i].class_index])
            PUSH(&worker->arena, scan->results[index].selected, objects[i].address);
    if (scan->heap->starts && count)
        toggle_start_bits(scan->heap, objects, count, direction);
    scan->heap->chunks.items[index].object_count += count;
}

static void end_walk(struct heap_scan *scan, size_t index, const struct heap_cursor *cursor)
{
    struct chunk_result *result = &scan->results[index];
    result->is_walked = true;
    result->end = cursor->address;
    result->last_object = cursor->previous;
}

static void walk_chunk(struct heap_scan *scan, size_t index, struct worker *worker, enum direction direction)
{
    struct heap_cursor cursor;
    struct object_batch batch;
    start_walk(scan, index, worker, &cursor);
    while (read_objects(&cursor, &batch))
        count_batch(scan, index, worker, &batch, direction);
    end_walk(scan, index, &cursor);
}

static uint64_t guess_first_object(const struct heap *heap, const struct heap_chunk *chunk)
{
    struct heap_cursor cursor = create_chunk_cursor(heap, chunk);
    return chunk->continues || chunk->marks ? resynchronize_cursor(&cursor, chunk->low) : chunk->low;
}

/* False once none is left. */
static bool claim_chunk(struct heap_scan *scan, size_t *index_ret)
{
    const struct heap *heap = scan->heap;
    for (size_t index; (index = scan->next_chunk++) < heap->chunks.count;) {
        progress_add(&scan->progress, 1);
        if (!scan->results[index].is_covered) {
            heap->chunks.items[index].first = guess_first_object(heap, &heap->chunks.items[index]);
            *index_ret = index;
            return true;
        }
    }
    return false;
}

static void mark_covered_chunks(struct heap_scan *scan, size_t index)
{
    const struct heap *heap = scan->heap;
    for (size_t i = index + 1; i < heap->chunks.count && heap->chunks.items[i].stop <= scan->results[index].end; i++)
        scan->results[i].is_covered = true;
}

static void scan_chunks(void *context, size_t task, size_t worker_number)
{
    (void)task;
    struct heap_scan *scan = context;
    struct worker *worker = &scan->workers[worker_number];
    struct heap_cursor cursors[MAX_CURSOR_COUNT];
    struct object_batch batches[MAX_CURSOR_COUNT];
    size_t indexes[MAX_CURSOR_COUNT];
    for (size_t count = 0, width = MAX_CURSOR_COUNT;;) {
        for (; count < width && claim_chunk(scan, &indexes[count]); count++)
            start_walk(scan, indexes[count], worker, &cursors[count]);
        if (!count)
            return;
        read_objects_interleaved(cursors, batches, count);
        for (size_t i = count; i-- > 0;) {
            count_batch(scan, indexes[i], worker, &batches[i], COUNT);
            if (!is_at_end(&cursors[i]))
                continue;
            end_walk(scan, indexes[i], &cursors[i]);
            mark_covered_chunks(scan, indexes[i]);
            /* An empty chunk lies in a large array. The next ones are passed once an earlier chunk gets to that. */
            width = scan->heap->chunks.items[indexes[i]].object_count ? MAX_CURSOR_COUNT : 1;
            cursors[i] = cursors[--count];
            indexes[i] = indexes[count];
        }
    }
}

/*
 * Rescans chunk `index` if its speculative start differs from the end of the previous chunk. Keeps the speculative
 * start if that chunk ended in unparsable memory.
 */
static void reconcile_chunk(struct heap_scan *scan, size_t index)
{
    struct heap *heap = scan->heap;
    struct heap_chunk *chunk = &heap->chunks.items[index];
    struct chunk_result *result = &scan->results[index];
    struct heap_gap *gap = heap->gaps.count ? &heap->gaps.items[heap->gaps.count - 1] : nullptr;
    const bool follows_gap = chunk->continues && gap && gap->end == chunk->low;
    uint64_t first = chunk->first;
    if (chunk->continues && !follows_gap)
        first = result[-1].end;
    else if (!result->is_walked)
        first = guess_first_object(heap, chunk);
    if (follows_gap)
        gap->end = first;
    if (result->is_walked && first == chunk->first)
        return;
    if (result->is_walked)
        walk_chunk(scan, index, &scan->workers[0], UNDO);
    chunk->first = first;
    walk_chunk(scan, index, &scan->workers[0], COUNT);
}

static void merge_chunk(struct heap_scan *scan, size_t index, address_list *unlisted)
{
    struct heap *heap = scan->heap;
    struct heap_chunk *chunk = &heap->chunks.items[index];
    struct chunk_result *result = &scan->results[index];
    const uint64_t find_previous_object = chunk->continues ? result[-1].last_object : 0;
    FOR_EACH(gap, result->log.gaps)
        PUSH(&heap->arena, heap->gaps, *gap)->previous =
            gap->start == chunk->first ? find_previous_object : gap->previous;
    if (!result->last_object && !result->log.gaps.count)
        result->last_object = find_previous_object;
    FOR_EACH(object, result->selected)
        PUSH(&heap->arena, heap->selected_objects, *object);
    FOR_EACH(class, result->log.unlisted_classes)
        PUSH(&heap->arena, *unlisted, *class);
    heap->forwarded_count += result->log.forwarded_count;
    chunk->first_number = heap->total.instances;
    heap->total.instances += chunk->object_count;
}

static void merge_totals(struct heap_scan *scan)
{
    struct heap *heap = scan->heap;
    heap->class_totals = ARENA_NEW(&heap->arena, struct object_totals, heap->shapes.classes.count + 1);
    for (struct worker *worker = scan->workers; worker < scan->workers + MAX_WORKER_COUNT; worker++) {
        for (size_t i = 0; worker->class_totals && i < LANE_COUNT * heap->shapes.classes.count; i++) {
            heap->class_totals[i / LANE_COUNT].instances += worker->class_totals[i].instances;
            heap->class_totals[i / LANE_COUNT].bytes += worker->class_totals[i].bytes;
            heap->total.bytes += worker->class_totals[i].bytes;
        }
        arena_deinit(&worker->arena);
    }
}

static bool has_selected_ancestor(const struct shape_table *shapes, const bool *is_selected, size_t index)
{
    for (const struct shaped_class *class = &shapes->classes.items[index];;) {
        const struct object_shape *super = find_object_shape(shapes, class->super);
        if (!super || shapes->classes.items[super->index].depth >= class->depth)
            return false;
        if (is_selected[super->index])
            return true;
        class = &shapes->classes.items[super->index];
    }
}

static bool *select_classes(struct heap *heap, struct class_filter filter)
{
    if (!filter.classes.count)
        return nullptr;
    bool *is_selected = ARENA_NEW(&heap->arena, bool, heap->shapes.classes.count + 1);
    FOR_EACH(class, filter.classes) {
        const struct object_shape *shape = find_object_shape(&heap->shapes, *class);
        if (shape)
            is_selected[shape->index] = true;
    }
    for (size_t i = 0; filter.with_subclasses && i < heap->shapes.classes.count; i++)
        is_selected[i] |= has_selected_ancestor(&heap->shapes, is_selected, i);
    return is_selected;
}

/* Gives the classes of the objects that it had to skip. */
static address_list scan_with_classes(struct heap *heap, const struct scan_options *options, address_list extra_classes)
{
    heap->shapes = build_shape_table(heap->vm, extra_classes, &heap->arena);
    heap->chunks.count = heap->gaps.count = heap->selected_objects.count = heap->forwarded_count = 0;
    heap->total = (struct object_totals){0};
    pages_free(heap->starts);
    heap->starts =
        options->index_starts ? pages_alloc(heap->size / START_BLOCK_BYTES + 1, sizeof *heap->starts) : nullptr;
    plan_chunks(heap, options->chunk_size ?: DEFAULT_CHUNK_SIZE);
    struct heap_scan scan = {
        .heap = heap, .is_selected = select_classes(heap, options->selected), .skips_totals = options->skip_totals};
    scan.results = ARENA_NEW(&heap->arena, struct chunk_result, heap->chunks.count + 1);
    progress_start(&scan.progress, "Walking the heap", heap->chunks.count);
    run_in_parallel(min_u64(get_worker_count(), heap->chunks.count), scan_chunks, &scan);

    address_list unlisted = {0};
    for (size_t i = 0; i < heap->chunks.count; i++) {
        reconcile_chunk(&scan, i);
        merge_chunk(&scan, i, &unlisted);
    }
    progress_clear(&scan.progress);
    merge_totals(&scan);
    return unlisted;
}

static address_list remove_duplicates(address_list list)
{
    SCOPED(map_deinit) struct map seen = {0};
    size_t kept = 0;
    FOR_EACH(address, list)
        if (map_add(&seen, *address))
            list.items[kept++] = *address;
    list.count = kept;
    return list;
}

static bool report_empty_heap(const struct heap *heap, struct error *error)
{
    struct reader reader = heap->regions.reader;
    if (heap->gaps.count)
        reader_fail(&reader, heap->gaps.items[0].status ?: READ_INVALID, heap->gaps.items[0].start);
    if (reader.status == READ_OK)
        return FAIL(error, ERROR_NOT_FOUND, "the JVM had not allocated any objects");
    return FAIL(error, ERROR_CORRUPT, "no object of the Java heap can be read: %s",
                reader_failure(&reader, heap->vm->arena));
}

static void index_extents(struct heap *heap)
{
    heap->extents = ARENA_NEW(&heap->arena, const struct extent *, EXTENT_TABLE_SIZE);
    while (heap->size >> heap->extent_shift >= EXTENT_TABLE_SIZE)
        heap->extent_shift++;
    const uint64_t interval = UINT64_C(1) << heap->extent_shift;
    for (uint64_t i = 0, start = heap->low; i < EXTENT_TABLE_SIZE; i++, start += interval)
        heap->extents[i] = core_extent_at(&heap->core, start + interval - 1) ?: core_extent_at(&heap->core, start);
}

bool scan_heap(struct heap *heap, struct vm *vm, const struct scan_options *options, struct error *error)
{
    *heap = (struct heap){.vm = vm, .core = *vm->core};
    heap->core.observer = nullptr;
    if (vm->core->is_shrunk)
        return FAIL(error, ERROR_NOT_FOUND,
                    "the Java heap was removed when this core was shrunk; use the original core");
    heap->regions = read_heap_regions(vm, &heap->arena);
    heap->collection = get_collection_phase(vm);
    uint64_t in_use = 0;
    FOR_EACH(region, heap->regions.regions) {
        heap->low = heap->regions.regions.items[0].start;
        heap->size = region->end - heap->low;
        in_use += region->objects_end - region->start;
    }
    index_extents(heap);
    const uint64_t index_size = min_u64(in_use, vm->core->file_size) / START_BLOCK_BYTES * sizeof *heap->starts;
    if (options->index_starts && !check_memory(index_size, "an index of its objects", error))
        return false;
    address_list unlisted = scan_with_classes(heap, options, (address_list){0});
    if (unlisted.count)
        unlisted = scan_with_classes(heap, options, remove_duplicates(unlisted));

    heap->has_uncounted_classes = unlisted.count;
    if (unlisted.count)
        report_warning(vm->diagnostics, "heap-classes-unreadable",
                       "Objects whose classes cannot be read are not counted.");
    report_gaps(heap);
    heap->is_complete = heap->regions.reader.status == READ_OK && !heap->gaps.count && !unlisted.count &&
                        heap->collection != COLLECTION_COMPACTING;
    return heap->total.instances || report_empty_heap(heap, error);
}

void heap_deinit(struct heap *heap)
{
    pages_free(heap->starts);
    pages_free(heap->sampled_blocks);
    arena_deinit(&heap->arena);
    *heap = (struct heap){0};
}

struct instance_list find_instances(struct vm *vm, struct class_filter filter, struct arena *arena)
{
    struct instance_list list = {.is_complete = true};
    if (!filter.classes.count)
        return list;
    SCOPED(heap_deinit) struct heap heap = {0};
    struct error error;
    list.is_complete = scan_heap(&heap, vm, &(struct scan_options){.selected = filter, .skip_totals = true}, &error) &&
                       heap.is_complete;
    FOR_EACH(object, heap.selected_objects)
        PUSH(arena, list.objects, *object);
    return list;
}

struct object_totals get_class_totals(const struct heap *heap, uint64_t class)
{
    const struct object_shape *shape = find_object_shape(&heap->shapes, class);
    return shape ? heap->class_totals[shape->index] : (struct object_totals){0};
}

bool check_memory(uint64_t needed, const char *purpose, struct error *error)
{
    /* For a small heap, reading the limits would take longer than the analysis. */
    constexpr uint64_t MAX_UNCHECKED_SIZE = 8 << 20;
    const uint64_t available = needed > MAX_UNCHECKED_SIZE ? get_available_memory() : UINT64_MAX;
    SCOPED(arena_deinit) struct arena scratch = {0};
    return needed <= available ||
           FAIL(error, ERROR_LIMIT_EXCEEDED,
                "this heap needs %s of memory for %s, and only %s are available; `heap histogram` needs far less",
                format_size(&scratch, needed), purpose, format_size(&scratch, available));
}
