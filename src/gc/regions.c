#include "gc/regions.h"

#include "vm/containers.h"
#include "vm/threads.h"

enum { MAX_REGION_COUNT = 1 << 24, MIN_CELL_SIZE = 16 };
#define MAX_HEAP_SIZE (UINT64_C(1) << 43)

enum { STATE_COMPACT = 0x20004, STATE_SCAVENGE = 0x2000f, STATE_CONCURRENT_SCAVENGE = 0x20026 };

const char *get_region_type_name(enum region_type type)
{
    static const char *const names[REGION_TYPE_COUNT] = {
        "RESERVED",
        "FREE",
        "SEGREGATED_SMALL",
        "SEGREGATED_LARGE",
        "ARRAYLET_LEAF",
        "ADDRESS_ORDERED",
        "ADDRESS_ORDERED_IDLE",
        "ADDRESS_ORDERED_MARKED",
        "BUMP_ALLOCATED",
        "BUMP_ALLOCATED_IDLE",
        "BUMP_ALLOCATED_MARKED",
    };
    return names[type];
}

static uint64_t find_mark_word(const struct vm *vm, struct reader *reader, uint64_t address)
{
    const uint64_t extensions = GET(vm, reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t collector = GET(vm, reader, extensions, MM_GCExtensionsBase, _globalCollector);
    const uint64_t manager = GET(vm, reader, collector, MM_IncrementalGenerationalGC, _markMapManager);
    const uint64_t map = GET(vm, reader, manager, MM_MarkMapManager, _previousMarkMap);
    const uint64_t offset = address - GET(vm, reader, map, MM_HeapMap, _heapBase);
    if (VALUE_OF(vm, J9MODRON_HEAP_SLOTS_PER_HEAPMAP_BIT) != 1 || offset % 512)
        reader_fail(reader, READ_INVALID, map);
    return GET(vm, reader, map, MM_HeapMap, _heapMapBits) + offset / 64;
}

static uint64_t read_cell_size(const struct vm *vm, struct reader *reader, uint64_t descriptor)
{
    const uint64_t sizes = GET(vm, reader, vm->address, J9JavaVM, realtimeSizeClasses);
    const uint64_t size_class = GET(vm, reader, descriptor, MM_HeapRegionDescriptorSegregated, _sizeClass);
    const uint64_t size = read_u64(reader, AT(vm, sizes, J9VMGCSizeClasses, smallCellSizes) + size_class * SLOT);
    if (size >= MIN_CELL_SIZE && size % SLOT == 0)
        return size;
    reader_fail(reader, READ_INVALID, descriptor);
    return MIN_CELL_SIZE;
}

static bool is_being_collected(const struct vm *vm, struct reader *reader, uint64_t descriptor)
{
    return vm->objects.policy == GC_BALANCED &&
           (GET_OR_0(vm, reader, descriptor, MM_HeapRegionDescriptorVLHGC, shouldMark) ||
            GET_OR_0(vm, reader, descriptor, MM_HeapRegionDescriptorVLHGC, freshSurvivor) ||
            GET_OR_0(vm, reader, descriptor, MM_HeapRegionDescriptorVLHGC, survivor) ||
            GET_OR_0(vm, reader, descriptor, MM_HeapRegionDescriptorVLHGC, survivorBase));
}

static void find_objects(const struct vm *vm, struct reader *reader, struct heap_region *region)
{
    const enum region_type type = region->type;
    const uint64_t size = region->end - region->start;
    region->objects_end = region->start;
    if (type == REGION_SEGREGATED_SMALL || type == REGION_SEGREGATED_LARGE) {
        region->cell_size = type == REGION_SEGREGATED_LARGE ? size : read_cell_size(vm, reader, region->descriptor);
        region->objects_end = region->end - size % region->cell_size;
    } else if (type == REGION_ADDRESS_ORDERED || type == REGION_ADDRESS_ORDERED_MARKED) {
        region->objects_end = region->end;
    } else if (type == REGION_BUMP_ALLOCATED || type == REGION_BUMP_ALLOCATED_MARKED) {
        const uint64_t pool = GET(vm, reader, region->descriptor, MM_HeapRegionDescriptor, _memoryPool);
        region->objects_end = GET(vm, reader, pool, MM_MemoryPoolBumpPointer, _allocatePointer);
        if (region->objects_end - region->start > size || region->objects_end % SLOT)
            reader_fail(reader, READ_INVALID, pool);
    }
    region->is_being_collected = is_being_collected(vm, reader, region->descriptor);
    if ((type == REGION_ADDRESS_ORDERED_MARKED || type == REGION_BUMP_ALLOCATED_MARKED) && !region->is_being_collected)
        region->marks = find_mark_word(vm, reader, region->start);
}

/* One bad descriptor costs only its own region. */
static void add_region(const struct vm *vm, struct region_list *list, uint64_t descriptor, struct arena *arena)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t start = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _lowAddress);
    const uint64_t size = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _highAddress) - start;
    const uint64_t span = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _regionsInSpan) ?: 1;
    const uint64_t type = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _regionType);
    struct heap_region region = {
        .start = start,
        .end = start + size * span,
        .descriptor = descriptor,
        .subspace = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _memorySubSpace),
        .type = (enum region_type)type,
    };
    if (region.subspace)
        region.is_nursery =
            GET(vm, &reader, region.subspace, MM_MemorySubSpace, _memoryType) & VALUE_OF(vm, MEMORY_TYPE_NEW);
    if (type >= REGION_TYPE_COUNT || start < vm->objects.heap_start || start > vm->objects.heap_end ||
        size > (vm->objects.heap_end - start) / span || (start | size) % SLOT)
        reader_fail(&reader, READ_INVALID, descriptor);
    else if (size)
        find_objects(vm, &reader, &region);
    if (reader.status != READ_OK)
        reader_fail(&list->reader, reader.status, reader.failed_at);
    else if (size)
        PUSH(arena, list->regions, region);
}

static void add_table(const struct vm *vm, struct reader *reader, uint64_t manager, struct region_list *list,
                      struct arena *arena)
{
    const uint64_t table = GET(vm, reader, manager, MM_HeapRegionManager, _regionTable);
    const uint64_t count = table ? GET(vm, reader, manager, MM_HeapRegionManager, _tableRegionCount) : 0;
    const uint64_t stride = GET(vm, reader, manager, MM_HeapRegionManager, _tableDescriptorSize);
    if (count > MAX_REGION_COUNT || (count && stride < SLOT))
        reader_fail(reader, READ_INVALID, manager);
    for (uint64_t i = 0; i < count && reader->status == READ_OK;) {
        const uint64_t descriptor = table + i * stride;
        if (GET(vm, reader, descriptor, MM_HeapRegionDescriptor, _isAllocated))
            add_region(vm, list, descriptor, arena);
        i += min_u64(GET(vm, reader, descriptor, MM_HeapRegionDescriptor, _regionsInSpan) ?: 1, count);
    }
}

static int compare_regions(const void *a, const void *b)
{
    return compare_u64(((const struct heap_region *)a)->start, ((const struct heap_region *)b)->start);
}

static void drop_overlaps(struct region_list *list)
{
    SORT(list->regions, compare_regions);
    size_t kept = 0;
    FOR_EACH(region, list->regions) {
        if (kept && region->start < list->regions.items[kept - 1].end)
            reader_fail(&list->reader, READ_INVALID, region->descriptor);
        else
            list->regions.items[kept++] = *region;
    }
    list->regions.count = kept;
}

struct region_list read_heap_regions(struct vm *vm, struct arena *arena)
{
    struct region_list list = {.reader = reader_of(vm->core)};
    struct reader reader = reader_of(vm->core);
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t manager = GET(vm, &reader, extensions, MM_GCExtensionsBase, heapRegionManager);
    uint64_t descriptor = GET(vm, &reader, manager, MM_HeapRegionManager, _auxRegionDescriptorList);
    if (vm->objects.heap_end - vm->objects.heap_start > MAX_HEAP_SIZE || vm->objects.heap_end > INT64_MAX ||
        vm->objects.heap_start % SLOT)
        reader_fail(&reader, READ_INVALID, manager);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, descriptor);
         descriptor = GET(vm, &reader, descriptor, MM_HeapRegionDescriptor, _nextRegion))
        add_region(vm, &list, descriptor, arena);
    add_table(vm, &reader, manager, &list, arena);
    if (reader.status != READ_OK)
        list.reader = reader;
    drop_overlaps(&list);
    if (list.reader.status != READ_OK)
        report_unreadable(vm, &list.reader, "regions-incomplete", "The list of heap regions");
    return list;
}

static bool is_scavenging_concurrently(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t scavenger = GET(vm, &reader, extensions, MM_GCExtensionsBase, scavenger);
    return scavenger && (GET_OR_0(vm, &reader, scavenger, MM_Scavenger, _concurrentPhase) ||
                         GET_OR_0(vm, &reader, scavenger, MM_Scavenger, _concurrentState));
}

static enum collection get_phase_of_state(uint64_t vm_state)
{
    switch (vm_state) {
    case STATE_SCAVENGE:
    case STATE_CONCURRENT_SCAVENGE:
        return COLLECTION_COPYING;
    case STATE_COMPACT:
        return COLLECTION_COMPACTING;
    default:
        return COLLECTION_NONE;
    }
}

enum collection get_collection_phase(struct vm *vm)
{
    enum collection collection = is_scavenging_concurrently(vm) ? COLLECTION_COPYING : COLLECTION_NONE;
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        collection = (enum collection)max_u64(collection, get_phase_of_state(thread->vm_state.value));
    return collection;
}
