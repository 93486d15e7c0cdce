#include "gc/regions.h"
#include "vm/objects.h"
#include "vm/threads.h"

enum { MAX_SIZE_CLASS_COUNT = 256, MAX_COMPACT_GROUP_COUNT = 4096 };

struct cache_search {
    const struct vm *vm;
    struct reader *reader;
    struct cache_list *list;
    struct arena *arena;
    uint64_t failing_tid;
};

/* The thread that failed or dumped was doing that, and its last object is as likely to be corrupt as any. */
static bool may_be_allocating(const struct cache_search *search, const struct vm_thread *thread)
{
    return thread->has_vm_access && !(thread->tid.known && thread->tid.value == search->failing_tid);
}

static uint64_t get_failing_tid(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const struct core_thread *first = vm->core->threads.count ? vm->core->threads.items : nullptr;
    return GET(vm, &reader, vm->ras, J9RAS, tid) ?: first && first->current_signal ? first->tid : 0;
}

static void add_cache(struct cache_search *search, uint64_t start, uint64_t end, bool is_in_use)
{
    if (is_in_heap(search->vm, start) && start <= end && (start | end) % SLOT == 0)
        PUSH(search->arena, search->list->caches, (struct allocation_cache){start, end, is_in_use});
}

/* While inline allocation is off the two pointers are equal, and one true value is kept aside. */
static void add_local_heap(struct cache_search *search, uint64_t start, uint64_t end, uint64_t record, bool is_in_use)
{
    const struct vm *vm = search->vm;
    const bool is_off = start && start == end;
    const uint64_t true_start =
        is_off ? GET_OR_0(vm, search->reader, record, J9ModronThreadLocalHeap, realHeapAlloc) : 0;
    const uint64_t true_end = is_off ? GET_OR_0(vm, search->reader, record, J9ModronThreadLocalHeap, realHeapTop) : 0;
    add_cache(search, true_start ?: start, true_end ?: end, is_in_use);
}

static void add_local_heaps(struct cache_search *search, const struct vm_thread *thread)
{
    const struct vm *vm = search->vm;
    const uint64_t at = thread->address;
    add_local_heap(search, GET_OR_0(vm, search->reader, at, J9VMThread, heapAlloc),
                   GET_OR_0(vm, search->reader, at, J9VMThread, heapTop),
                   AT(vm, at, J9VMThread, allocateThreadLocalHeap), may_be_allocating(search, thread));
    add_local_heap(search, GET_OR_0(vm, search->reader, at, J9VMThread, nonZeroHeapAlloc),
                   GET_OR_0(vm, search->reader, at, J9VMThread, nonZeroHeapTop),
                   AT(vm, at, J9VMThread, nonZeroAllocateThreadLocalHeap), may_be_allocating(search, thread));
}

static void add_cell_caches(struct cache_search *search, const struct vm_thread *thread)
{
    const struct vm *vm = search->vm;
    uint64_t entry = GET(vm, search->reader, thread->address, J9VMThread, segregatedAllocationCache);
    for (uint64_t i = 0; entry && i <= min_u64(VALUE_OF(vm, J9VMGC_SIZECLASSES_NUM_SMALL), MAX_SIZE_CLASS_COUNT); i++) {
        add_cache(search, GET(vm, search->reader, entry, J9VMGCSegregatedAllocationCacheEntry, current),
                  GET(vm, search->reader, entry, J9VMGCSegregatedAllocationCacheEntry, top),
                  may_be_allocating(search, thread));
        entry += SIZE_OF(vm, J9VMGCSegregatedAllocationCacheEntry);
    }
}

static void add_copy_cache(struct cache_search *search, uint64_t cache)
{
    if (cache)
        add_cache(search, GET(search->vm, search->reader, cache, MM_CopyScanCache, cacheAlloc),
                  GET(search->vm, search->reader, cache, MM_CopyScanCache, cacheTop), true);
}

static void add_scavenger_caches(struct cache_search *search, uint64_t environment)
{
#define MEMBER(name) GET_OR_0(search->vm, search->reader, environment, MM_EnvironmentStandard, name)
    add_copy_cache(search, MEMBER(_survivorCopyScanCache));
    add_copy_cache(search, MEMBER(_tenureCopyScanCache));
    add_copy_cache(search, MEMBER(_inactiveSurvivorCopyScanCache));
    add_copy_cache(search, MEMBER(_inactiveTenureCopyScanCache));
    add_cache(search, MEMBER(_survivorTLHRemainderBase), MEMBER(_survivorTLHRemainderTop), false);
    add_cache(search, MEMBER(_tenureTLHRemainderBase), MEMBER(_tenureTLHRemainderTop), false);
#undef MEMBER
}

static void add_copy_forward_caches(struct cache_search *search, uint64_t extensions, uint64_t environment)
{
    const struct vm *vm = search->vm;
    struct reader *reader = search->reader;
    uint64_t group = GET_OR_0(vm, reader, environment, MM_EnvironmentVLHGC, _copyForwardCompactGroups);
    if (!group)
        return;
    const uint64_t collector = GET(vm, reader, extensions, MM_GCExtensionsBase, _globalCollector);
    const uint64_t delegate = AT(vm, collector, MM_IncrementalGenerationalGC, _copyForwardDelegate);
    const uint64_t scheme = GET(vm, reader, delegate, MM_CopyForwardDelegate, _breadthFirstCopyForwardScheme);
    const uint64_t count = GET(vm, reader, scheme, MM_CopyForwardScheme, _compactGroupMaxCount);
    for (uint64_t i = 0; i < min_u64(count, MAX_COMPACT_GROUP_COUNT); i++) {
        add_copy_cache(search, GET(vm, reader, group, MM_CopyForwardCompactGroup, _copyCache));
        add_cache(search, GET_OR_0(vm, reader, group, MM_CopyForwardCompactGroup, _TLHRemainderBase),
                  GET_OR_0(vm, reader, group, MM_CopyForwardCompactGroup, _TLHRemainderTop), false);
        group += SIZE_OF(vm, MM_CopyForwardCompactGroup);
    }
}

static int compare_caches(const void *a, const void *b)
{
    return compare_u64(((const struct allocation_cache *)a)->start, ((const struct allocation_cache *)b)->start);
}

struct cache_list read_allocation_caches(struct vm *vm, struct arena *arena)
{
    struct cache_list list = {.reader = reader_of(vm->core)};
    struct cache_search search = {vm, &list.reader, &list, arena, get_failing_tid(vm)};
    const enum gc_policy policy = vm->objects.policy;
    const uint64_t extensions = GET(vm, &list.reader, vm->address, J9JavaVM, gcExtensions);
    const struct thread_list *threads = vm_threads(vm);
    FOR_EACH(thread, threads->threads) {
        const uint64_t environment = GET_OR_0(vm, &list.reader, thread->address, J9VMThread, gcExtensions);
        if (policy == GC_METRONOME)
            add_cell_caches(&search, thread);
        else
            add_local_heaps(&search, thread);
        if (environment && policy == GC_GENCON)
            add_scavenger_caches(&search, environment);
        if (environment && policy == GC_BALANCED)
            add_copy_forward_caches(&search, extensions, environment);
    }
    if (!threads->is_complete)
        reader_fail(&list.reader, READ_INVALID, vm->address);
    SORT(list.caches, compare_caches);
    return list;
}

static int compare_with_cache(const void *address, const void *item)
{
    const struct allocation_cache *cache = item;
    return *(const uint64_t *)address < cache->start ? -1 : *(const uint64_t *)address >= cache->end;
}

bool is_in_allocation_cache(const struct cache_list *list, uint64_t address)
{
    return list->caches.count &&
           bsearch(&address, list->caches.items, list->caches.count, sizeof *list->caches.items, compare_with_cache);
}
