#include "gc/chunks.h"

#include "util/text.h"

#include <inttypes.h>

struct plan {
    struct heap *heap;
    uint64_t chunk_size;
    size_t next_cache;
};

/* Only where objects follow each other does a cut need a guess, and only there are regions large. */
static void add_chunks(struct plan *plan, const struct heap_region *region, uint64_t low, uint64_t top, bool is_in_use)
{
    struct heap *heap = plan->heap;
    struct heap_chunk chunk = {
        .low = low,
        .top = top,
        .cell_size = region->cell_size,
        .caches = &heap->caches,
        .top_is_in_use = is_in_use,
        .is_being_copied = heap->collection == COLLECTION_COPYING,
        .is_uncertain = plan->heap->caches.reader.status != READ_OK || heap->collection == COLLECTION_COMPACTING ||
                        (region->is_being_collected && region->type != REGION_ADDRESS_ORDERED &&
                         region->type != REGION_BUMP_ALLOCATED),
    };
    for (; chunk.low < top; chunk.low = chunk.stop, chunk.continues = true) {
        chunk.stop = region->cell_size ? top : min_u64(top, round_up(chunk.low + 1, plan->chunk_size));
        PUSH(&heap->arena, heap->chunks, chunk);
    }
}

static void add_unmarked_region(struct plan *plan, const struct heap_region *region)
{
    uint64_t low = region->start;
    for (; plan->next_cache < plan->heap->caches.caches.count; plan->next_cache++) {
        const struct allocation_cache *cache = &plan->heap->caches.caches.items[plan->next_cache];
        if (cache->start > region->objects_end || (cache->start == region->objects_end && cache->end > cache->start))
            break;
        if (cache->start < low || cache->end > region->end)
            continue;
        add_chunks(plan, region, low, cache->start, cache->is_in_use);
        low = cache->end;
    }
    add_chunks(plan, region, low, region->objects_end, false);
}

static void add_marked_region(struct heap *heap, const struct heap_region *region)
{
    const uint64_t start = region->start, end = region->objects_end;
    struct reader reader = reader_of(heap->vm->core);
    const uint8_t *marks = read_span(&reader, region->marks, round_up(end - start, 512) / 64);
    const bool is_uncertain = heap->collection == COLLECTION_COMPACTING;
    if (marks)
        PUSH(&heap->arena, heap->chunks,
             (struct heap_chunk){start, end, end, .caches = &heap->caches, .marks = marks,
                                 .is_uncertain = is_uncertain});
    else
        PUSH(&heap->arena, heap->gaps, (struct heap_gap){start, end, GAP_MISSING, reader.status, 0});
}

void plan_chunks(struct heap *heap, uint64_t chunk_size)
{
    heap->caches = read_allocation_caches(heap->vm, &heap->arena);
    struct plan plan = {heap, chunk_size, 0};
    FOR_EACH(region, heap->regions.regions) {
        if (region->objects_end == region->start)
            continue;
        if (region->marks)
            add_marked_region(heap, region);
        else
            add_unmarked_region(&plan, region);
    }
}

static int compare_gaps(const void *a, const void *b)
{
    return compare_u64(((const struct heap_gap *)a)->start, ((const struct heap_gap *)b)->start);
}

static void report_gaps_of_kind(const struct heap *heap, enum gap_kind kind)
{
    const struct heap_gap *first = nullptr;
    uint64_t bytes = 0, count = 0;
    FOR_EACH(gap, heap->gaps) {
        if (gap->kind == kind) {
            first = first ?: gap;
            bytes += gap->end - gap->start;
            count++;
        }
    }
    if (!first)
        return;
    struct vm *vm = heap->vm;
    const char *size = format_size(vm->arena, bytes);
    const char *where =
        count == 1 ? arena_printf(vm->arena, "at 0x%" PRIx64, first->start)
                   : arena_printf(vm->arena, "in %" PRIu64 " ranges from 0x%" PRIx64 " on", count, first->start);
    /* The JVM's own memory is corrupt here. The dump of it is valid. */
    if (kind == GAP_CORRUPT)
        report_warning(vm->diagnostics, "heap-damaged", "The heap is corrupt %s, so the walk skipped %s.", where, size);
    else if (kind == GAP_UNCERTAIN)
        report_warning(vm->diagnostics, "heap-skipped",
                       "The walk skipped %s of the heap %s, which were being written or depend on something that the "
                       "core lacks.",
                       size, where);
    else
        report_warning(vm->diagnostics, "heap-missing", "Objects in %s of the heap are not counted: that memory %s.",
                       size, first->status == READ_CUT_OFF ? "is in the truncated part of the core" : "was not dumped");
}

void report_gaps(struct heap *heap)
{
    SORT(heap->gaps, compare_gaps);
    report_gaps_of_kind(heap, GAP_CORRUPT);
    report_gaps_of_kind(heap, GAP_MISSING);
    report_gaps_of_kind(heap, GAP_UNCERTAIN);
    if (heap->collection == COLLECTION_COMPACTING)
        report_warning(heap->vm->diagnostics, "heap-being-compacted",
                       "The collector was compacting the heap, so its objects and references cannot be trusted.");
}

const struct heap_gap *find_gap(const struct heap *heap, uint64_t address)
{
    size_t low = 0, high = heap->gaps.count;
    while (low < high) {
        const struct heap_gap *gap = &heap->gaps.items[(low + high) / 2];
        if (address < gap->start)
            high = (low + high) / 2;
        else if (address >= gap->end)
            low = (low + high) / 2 + 1;
        else
            return gap;
    }
    return nullptr;
}
