#include "builder/heaps.h"
#include "gc/object_index.h"
#include "support/suite.h"
#include "support/synthetic.h"

enum { MAX_EXPECTED_COUNT = 4096, SMALL_CHUNK_SIZE = 256, LEAF = 1024, SCAVENGING = 0x2000f, HAS_VM_ACCESS = 0x20 };

/* A JVM, and the objects that a walk of it must meet after the JVM's own. */
struct subject {
    struct jvm *jvm;
    const struct jvm_class *bytes, *object, *pair;
    uint64_t first;
    struct heap_object expected[MAX_EXPECTED_COUNT];
    size_t count;
    struct dump *dump;
    struct heap heap;
};

static struct subject *subject_on(enum target_cpu cpu)
{
    struct subject *subject = xcalloc(1, sizeof *subject);
    struct jvm *jvm = subject->jvm = jvm_create((struct jvm_options){.cpu = cpu});
    subject->bytes = jvm_find_class(jvm, "[B");
    subject->object = jvm_find_class(jvm, "java/lang/Object");
    subject->pair = jvm_add_class(jvm, &(struct class_plan){"demo/Pair", .fields = {"a I", "b I"}});
    subject->first = jvm->heap_next;
    return subject;
}

static void subject_release(struct subject **subject)
{
    heap_deinit(&(*subject)->heap);
    dump_destroy((*subject)->dump);
    free(*subject);
}

#define SUBJECT(cpu) SCOPED(subject_release) struct subject *subject = subject_on(cpu)

static uint64_t expect(struct subject *subject, uint64_t address, uint64_t size)
{
    subject->expected[subject->count++] = (struct heap_object){address, size, 0};
    return address;
}

static void add_objects(struct subject *subject, int count)
{
    while (count--)
        expect(subject, jvm_add_object(subject->jvm, subject->object), 16);
}

static void put(const struct subject *subject, uint64_t address, uint64_t value)
{
    image_put(&subject->jvm->image, address, 4, value);
}

static void set_policy(const struct jvm *jvm, enum gc_policy policy)
{
    jvm_set(jvm, jvm_get(jvm, jvm->vm, "J9JavaVM.omrVM"), "OMR_VM.gcPolicy", policy);
}

static void compare_walk(struct subject *subject)
{
    struct error error;
    subject->dump = subject->dump ?: dump_of_jvm(subject->jvm);
    const struct heap *heap = &subject->heap;
    const struct scan_options options = {.index_starts = true, .chunk_size = SMALL_CHUNK_SIZE};
    ck_assert_msg(scan_heap(&subject->heap, subject->dump->vm, &options, &error), "%s", error.message);
    size_t met = 0;
    struct object_totals total = {0};
    FOR_EACH(chunk, heap->chunks) {
        struct heap_cursor cursor = create_chunk_cursor(heap, chunk);
        for (struct object_batch batch; read_objects(&cursor, &batch);) {
            for (const struct heap_object *object = batch.items; object < batch.items + batch.count; object++) {
                total = (struct object_totals){total.instances + 1, total.bytes + object->size};
                if (object->address < subject->first)
                    continue;
                ck_assert_uint_eq(object->address, subject->expected[met].address);
                ck_assert_uint_eq(object->size, subject->expected[met++].size);
                ck_assert_uint_eq(get_object_size(heap->vm, object->address), object->size);
            }
        }
    }
    ck_assert_uint_eq(met, subject->count);
    ck_assert_uint_eq(heap->total.bytes, total.bytes);
    uint64_t starts = 0;
    for (uint64_t address = JVM_HEAP; address < JVM_HEAP + JVM_HEAP_SIZE; address += 8)
        starts += is_object(heap, address);
    ck_assert_uint_eq(starts, total.instances);
    ck_assert_uint_eq(heap->total.instances, total.instances);
}

static void compare_valid_walk(struct subject *subject)
{
    compare_walk(subject);
    ck_assert(subject->heap.is_complete);
    ck_assert_uint_eq(subject->dump->diagnostics.list.count, 0);
}

/* What looks like a run of objects, as in the free half of a nursery. */
static void fill_with_decoys(const struct subject *subject, uint64_t start, uint64_t end)
{
    for (uint64_t address = start; address + 4 <= end; address += 16)
        put(subject, address, subject->object->address);
}

START_TEST(wrong_speculative_starts_are_undone)
{
    for (unsigned seed = 1; seed <= 24; seed++) {
        SUBJECT((enum target_cpu)(seed % CPU_COUNT));
        struct jvm *jvm = subject->jvm;
        for (unsigned state = seed; jvm->heap_next < JVM_HEAP + JVM_HEAP_SIZE / 2;) {
            const uint32_t kind = (uint32_t)rand_r(&state) % 4, length = (uint32_t)rand_r(&state) % 1500;
            const uint64_t start = jvm->heap_next;
            if (kind == 0)
                jvm_add_hole(jvm, 8 + length / 8 * 8);
            else if (kind == 1)
                expect(subject, jvm_add_array(jvm, subject->bytes, length), max_u64(round_up(8 + length, 8), 16));
            else
                add_objects(subject, 1 + (int)(length % 5));
            if (kind <= 1)
                fill_with_decoys(subject, start + 16, jvm->heap_next);
        }
        compare_valid_walk(subject);
    }
}
END_TEST

START_TEST(moved_object_grows_only_without_hash_slot)
{
    static const struct {
        uint32_t length, size;
    } arrays[] = {{0, 24}, {4, 16}, {5, 24}, {8, 24}, {12, 24}, {13, 32}};
    SUBJECT(CPU_X86_64);
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        const uint64_t array =
            expect(subject, jvm_add_raw_object(subject->jvm, subject->bytes, arrays[i].size), arrays[i].size);
        put(subject, array, subject->bytes->address | HEADER_MOVED | HEADER_HASHED);
        put(subject, array + 4, arrays[i].length);
    }
    put(subject, expect(subject, jvm_add_raw_object(subject->jvm, subject->pair, 24), 24),
        subject->pair->address | HEADER_MOVED);
    put(subject, expect(subject, jvm_add_raw_object(subject->jvm, subject->pair, 16), 16),
        subject->pair->address | HEADER_HASHED);
    put(subject, expect(subject, jvm_add_object(subject->jvm, subject->object), 16),
        subject->object->address | HEADER_MOVED);
    compare_valid_walk(subject);
}
END_TEST

static uint64_t skip_decoys(struct subject *subject, uint64_t size)
{
    const uint64_t start = subject->jvm->heap_next;
    fill_with_decoys(subject, start, subject->jvm->heap_next += size);
    return start;
}

START_TEST(allocation_caches_are_skipped)
{
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    const uint64_t thread = jvm->main_thread;
    jvm_set(jvm, thread, "J9VMThread.heapAlloc", skip_decoys(subject, 1000));
    jvm_set(jvm, thread, "J9VMThread.heapTop", jvm->heap_next);
    add_objects(subject, 2);
    /* With inline allocation off, old releases keep the true start aside. */
    jvm_set(jvm, jvm_at(jvm, thread, "J9VMThread.nonZeroAllocateThreadLocalHeap"),
            "J9ModronThreadLocalHeap.realHeapAlloc", skip_decoys(subject, 520));
    jvm_set(jvm, thread, "J9VMThread.nonZeroHeapAlloc", jvm->heap_next);
    jvm_set(jvm, thread, "J9VMThread.nonZeroHeapTop", jvm->heap_next);
    add_objects(subject, 2);
    compare_valid_walk(subject);
}
END_TEST

START_TEST(uninitialized_object_is_corrupt_only_in_failing_thread)
{
    for (int has_failed = 0; has_failed <= 1; has_failed++) {
        SUBJECT(CPU_X86_64);
        struct jvm *jvm = subject->jvm;
        const uint64_t thread = has_failed ? jvm->main_thread : jvm_add_thread(jvm, "runner");
        put(subject, subject->first = jvm_add_object(jvm, subject->object), 0);
        jvm_set(jvm, thread, "J9VMThread.publicFlags", HAS_VM_ACCESS);
        jvm_set(jvm, thread, "J9VMThread.heapAlloc", skip_decoys(subject, 64));
        jvm_set(jvm, thread, "J9VMThread.heapTop", jvm->heap_next);
        compare_walk(subject);
        ck_assert_int_eq(dump_has_diagnostic(subject->dump, "heap-damaged"), has_failed);
        ck_assert_int_eq(dump_has_diagnostic(subject->dump, "heap-skipped"), !has_failed);
    }
}
END_TEST

START_TEST(only_the_copy_of_a_forwarded_object_counts)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SUBJECT(cpu);
        struct jvm *jvm = subject->jvm;
        const uint64_t array = jvm_add_array(jvm, subject->bytes, 100), pair = jvm_add_object(jvm, subject->pair);
        add_objects(subject, 1);
        const uint64_t copy = expect(subject, jvm_add_array(jvm, subject->bytes, 100), 112);
        put(subject, array, copy | HEADER_FORWARDED);
        put(subject, array + 4, 0);
        /* This copy has just gained a slot for its hash. */
        put(subject, pair, expect(subject, jvm_add_raw_object(jvm, subject->pair, 24), 24) | HEADER_FORWARDED);
        put(subject, jvm->heap_next - 24, subject->pair->address | HEADER_MOVED);
        jvm_set_vm_state(jvm, jvm->main_thread, SCAVENGING);
        compare_valid_walk(subject);
        ck_assert_uint_eq(resolve_reference(&subject->heap, array), copy);
    }
}
END_TEST

START_TEST(copy_in_allocation_cache_has_no_size)
{
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    const uint64_t array = jvm_add_array(jvm, subject->bytes, 64);
    add_objects(subject, 5);
    const uint64_t cache = skip_decoys(subject, 160);
    put(subject, array, cache | HEADER_FORWARDED);
    put(subject, array + 4, 0);
    jvm_set(jvm, jvm->main_thread, "J9VMThread.heapAlloc", cache);
    jvm_set(jvm, jvm->main_thread, "J9VMThread.heapTop", jvm->heap_next);
    compare_walk(subject);
    ck_assert(dump_has_diagnostic(subject->dump, "heap-skipped") &&
              !dump_has_diagnostic(subject->dump, "heap-damaged"));
}
END_TEST

START_TEST(unloaded_classes_are_skipped_and_unlisted_classes_counted)
{
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    const struct jvm_class *dying = jvm_add_class(jvm, &(struct class_plan){.name = "demo/Gone"});
    const struct jvm_class *unlisted = jvm_add_class(jvm, &(struct class_plan){.name = "demo/New"});
    const uint64_t list = jvm_get(jvm, jvm->vm, "J9JavaVM.classMemorySegments");
    jvm_set(jvm, jvm_get(jvm, list, "J9MemorySegmentList.nextSegment"), "J9MemorySegment.type", 0);
    jvm_set(jvm, dying->address, "J9Class.classDepthAndFlags", 0x8000001);
    subject->first = jvm_add_object(jvm, dying);
    expect(subject, jvm_add_object(jvm, unlisted), 16);
    compare_valid_walk(subject);
}
END_TEST

static void use_arraylets(struct jvm *jvm)
{
    const uint64_t extensions = jvm_get(jvm, jvm->vm, "J9JavaVM.gcExtensions");
    set_policy(jvm, GC_BALANCED);
    jvm_set(jvm, jvm->vm, "J9JavaVM.arrayletLeafSize", LEAF);
    jvm_set(jvm, jvm_at(jvm, extensions, "MM_GCExtensionsBase.indexableObjectModel"),
            "GC_ArrayletObjectModelBase._largestDesirableArraySpineSize", LEAF);
}

START_TEST(arraylets_count_with_their_leaves)
{
    /* A header of 16, 4 for each leaf and 4 of padding. Old releases have a spare leaf when the last one is full. */
    static const struct {
        uint32_t length, old_spine, spine, outside;
    } arrays[] = {
        {3 * LEAF, 40, 32, 3 * LEAF}, {2 * LEAF + 100, 136, 136, 2 * LEAF}, {2 * LEAF - 8, 32, 32, 2 * LEAF - 8}};
    for (int is_old = 0; is_old <= 1; is_old++) {
        SUBJECT(CPU_X86_64);
        use_arraylets(subject->jvm);
        if (!is_old)
            define_shape(&subject->jvm->shapes, "DDRAlgorithmVersions ALG_GC_ARRAYLET_OBJECT_MODEL_VERSION=2");
        for (size_t i = 0; i < COUNT_OF(arrays); i++) {
            const uint64_t spine = is_old ? arrays[i].old_spine : arrays[i].spine;
            const uint64_t array = jvm_add_raw_object(subject->jvm, subject->bytes, spine);
            put(subject, expect(subject, array, spine + arrays[i].outside) + 8, arrays[i].length);
        }
        compare_valid_walk(subject);
    }
}
END_TEST

START_TEST(bump_allocated_region_ends_at_allocation_pointer)
{
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    define_shape(&jvm->shapes, "MM_MemoryPoolBumpPointer other:U64 _allocatePointer:void*");
    const uint64_t pool = jvm_new(jvm, "MM_MemoryPoolBumpPointer");
    add_objects(subject, 3);
    jvm_set(jvm, pool, "MM_MemoryPoolBumpPointer._allocatePointer", skip_decoys(subject, 160));
    jvm_set(jvm, jvm->region, "MM_HeapRegionDescriptor._memoryPool", pool);
    jvm_set(jvm, jvm->region, "MM_HeapRegionDescriptor._regionType", REGION_BUMP_ALLOCATED);
    compare_valid_walk(subject);
}
END_TEST

static uint64_t add_mark_map(struct jvm *jvm)
{
    define_shape(&jvm->shapes, "MM_HeapMap _heapMapBits:U64* _heapBase:void*");
    define_shape(&jvm->shapes, "MM_MarkMapManager _previousMarkMap:void*");
    define_shape(&jvm->shapes, "MM_IncrementalGenerationalGC _markMapManager:void*");
    const uint64_t map = jvm_new(jvm, "MM_HeapMap"), manager = jvm_new(jvm, "MM_MarkMapManager");
    const uint64_t collector = jvm_new(jvm, "MM_IncrementalGenerationalGC"),
                   bits = jvm_alloc(jvm, JVM_HEAP_SIZE / 64, 8);
    jvm_set(jvm, map, "MM_HeapMap._heapBase", JVM_HEAP);
    jvm_set(jvm, map, "MM_HeapMap._heapMapBits", bits);
    jvm_set(jvm, manager, "MM_MarkMapManager._previousMarkMap", map);
    jvm_set(jvm, collector, "MM_IncrementalGenerationalGC._markMapManager", manager);
    jvm_set(jvm, jvm_get(jvm, jvm->vm, "J9JavaVM.gcExtensions"), "MM_GCExtensionsBase._globalCollector", collector);
    return bits;
}

START_TEST(marked_region_yields_only_marked_objects)
{
    for (enum target_cpu cpu = 0; cpu < CPU_COUNT; cpu++) {
        SUBJECT(cpu);
        struct jvm *jvm = subject->jvm;
        const uint64_t bits = add_mark_map(jvm);
        jvm_set(jvm, jvm->region, "MM_HeapRegionDescriptor._regionType", REGION_ADDRESS_ORDERED_MARKED);
        for (uint64_t i = 0; i < 40; i++) {
            const uint64_t bit = (jvm->heap_next - JVM_HEAP) / 8, word = bits + bit / 64 * 8;
            image_put(&jvm->image, word, 8, image_get(&jvm->image, word, 8) | UINT64_C(1) << bit % 64);
            add_objects(subject, 1);
            skip_decoys(subject, i * 24);
        }
        compare_valid_walk(subject);
    }
}
END_TEST

START_TEST(segregated_region_has_one_object_per_cell)
{
    enum { CELL = 48, SIZE_CLASS = 3 };
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    define_shape(&jvm->shapes, "MM_HeapRegionDescriptorSegregated base:MM_HeapRegionDescriptor _sizeClass:U64");
    define_shape(&jvm->shapes, "J9VMGCSizeClasses smallCellSizes:U64[64]");
    define_shape(&jvm->shapes, "J9VMGCSegregatedAllocationCacheEntry current:void* top:void*");
    const uint64_t region = jvm_new(jvm, "MM_HeapRegionDescriptorSegregated"),
                   sizes = jvm_new(jvm, "J9VMGCSizeClasses");
    const uint64_t caches = jvm_alloc(jvm, UINT64_C(64) * 16, 8), cache = caches + UINT64_C(16) * SIZE_CLASS;
    set_policy(jvm, GC_METRONOME);
    image_put(&jvm->image, sizes + UINT64_C(8) * SIZE_CLASS, 8, CELL);
    jvm_set(jvm, jvm->vm, "J9JavaVM.realtimeSizeClasses", sizes);
    jvm_set(jvm, jvm->main_thread, "J9VMThread.segregatedAllocationCache", caches);
    jvm_set(jvm, jvm->region, "MM_HeapRegionDescriptor._highAddress", jvm->heap_next);
    jvm_set(jvm, jvm->region, "MM_HeapRegionDescriptor._nextRegion", region);
    jvm_set(jvm, region, "MM_HeapRegionDescriptor._regionType", REGION_SEGREGATED_SMALL);
    jvm_set(jvm, region, "MM_HeapRegionDescriptor._lowAddress", jvm->heap_next);
    jvm_set(jvm, region, "MM_HeapRegionDescriptorSegregated._sizeClass", SIZE_CLASS);
    for (uint64_t i = 0; i < 3; i++) {
        expect(subject, skip_decoys(subject, CELL), 16);
        jvm_add_hole(jvm, CELL * (i + 1));
    }
    jvm_set(jvm, cache, "J9VMGCSegregatedAllocationCacheEntry.current", skip_decoys(subject, UINT64_C(2) * CELL));
    jvm_set(jvm, cache, "J9VMGCSegregatedAllocationCacheEntry.top", jvm->heap_next);
    expect(subject, skip_decoys(subject, CELL + 32), 16);
    jvm_set(jvm, region, "MM_HeapRegionDescriptor._highAddress", jvm->heap_next);
    compare_valid_walk(subject);
}
END_TEST

START_TEST(walk_resynchronizes_after_corruption)
{
    static const uint8_t fillers[] = {0, 0x20, 0x41, 0x43, 0x44, 0x45, 0x47, 0xff};
    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        SUBJECT(CPU_X86_64);
        struct jvm *jvm = subject->jvm;
        const uint64_t size = 16 + i * 200, array = expect(subject, jvm_add_array(jvm, subject->bytes, 1000), 1008);
        memset(image_bytes(&jvm->image, jvm_add_raw_object(jvm, subject->object, size), size), fillers[i], size);
        add_objects(subject, 10);
        compare_walk(subject);
        const struct heap_gap *gap = subject->heap.gaps.items;
        ck_assert_uint_eq(subject->heap.gaps.count, 1);
        ck_assert(gap->kind == GAP_CORRUPT && gap->previous == array);
        ck_assert(gap->start == array + 1008 && gap->end == gap->start + size);
        ck_assert(dump_has_diagnostic(subject->dump, "heap-damaged"));
    }
}
END_TEST

static void drop_heap_from(struct subject *subject, uint64_t address)
{
    subject->dump = dump_of_jvm(subject->jvm);
    struct extent *extent = (struct extent *)core_extent_at(&subject->dump->core, JVM_HEAP);
    extent->size = address - extent->address;
}

START_TEST(undumped_memory_is_missing_not_corrupt)
{
    SUBJECT(CPU_X86_64);
    add_objects(subject, 100);
    subject->count = 50;
    drop_heap_from(subject, subject->expected[50].address);
    compare_walk(subject);
    ck_assert(!subject->heap.is_complete && subject->heap.gaps.count == 1);
    ck_assert(dump_has_diagnostic(subject->dump, "heap-missing") &&
              !dump_has_diagnostic(subject->dump, "heap-damaged"));
}
END_TEST

START_TEST(free_memory_need_not_be_in_the_core)
{
    SUBJECT(CPU_X86_64);
    add_objects(subject, 100);
    drop_heap_from(subject, subject->jvm->heap_next + 16);
    compare_valid_walk(subject);
}
END_TEST

START_TEST(instances_are_found_in_order)
{
    SUBJECT(CPU_S390X);
    uint64_t class = subject->pair->address;
    const uint64_t first = jvm_add_object(subject->jvm, subject->pair),
                   second = jvm_add_object(subject->jvm, subject->pair);
    subject->dump = dump_of_jvm(subject->jvm);
    const struct instance_list found =
        find_instances(subject->dump->vm, (struct class_filter){.classes = {&class, 1}}, &subject->dump->arena);
    ck_assert(found.is_complete && found.objects.count == 2);
    ck_assert(found.objects.items[0] == first && found.objects.items[1] == second);
}
END_TEST

START_TEST(subclasses_match_only_on_request)
{
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    const struct jvm_class *child = jvm_add_class(jvm, &(struct class_plan){"demo/Child", .super = subject->pair});
    const struct jvm_class *grandchild = jvm_add_class(jvm, &(struct class_plan){"demo/Grandchild", .super = child});
    jvm_add_object(jvm, subject->pair);
    const uint64_t first = jvm_add_object(jvm, grandchild), second = jvm_add_object(jvm, child);
    uint64_t class = child->address;
    subject->dump = dump_of_jvm(jvm);
    struct vm *vm = subject->dump->vm;
    const address_list exact = find_instances(vm, (struct class_filter){{&class, 1}, false}, vm->arena).objects;
    ck_assert(exact.count == 1 && exact.items[0] == second);
    const address_list all = find_instances(vm, (struct class_filter){{&class, 1}, true}, vm->arena).objects;
    ck_assert(all.count == 2 && all.items[0] == first && all.items[1] == second);
}
END_TEST

START_TEST(colliding_classes_have_separate_totals)
{
    enum { DISTANCE = 1 << 28, PAGE = 4096 };
    SUBJECT(CPU_X86_64);
    struct jvm *jvm = subject->jvm;
    const uint64_t near = subject->pair->address, far = near + DISTANCE;
    image_map(&jvm->image, far & -(uint64_t)PAGE, (uint64_t)2 * PAGE, true);
    const size_t size = find_shape(&jvm->shapes, "J9Class")->size;
    memcpy(image_bytes(&jvm->image, far, size), image_bytes(&jvm->image, near, size), size);
    for (int i = 0; i < 30; i++)
        put(subject, expect(subject, jvm_add_object(jvm, subject->pair), 16), i % 3 ? far : near);
    compare_valid_walk(subject);
    const struct heap *heap = &subject->heap;
    ck_assert_ptr_eq(get_first_slot(&heap->shapes, near), get_first_slot(&heap->shapes, far));
    ck_assert_uint_eq(get_class_totals(heap, near).instances, 10);
    ck_assert_uint_eq(get_class_totals(heap, far).instances, 20);
    ck_assert_uint_eq(get_class_totals(heap, far + DISTANCE).instances, 0);
}
END_TEST

SUITE("heap walk", wrong_speculative_starts_are_undone, moved_object_grows_only_without_hash_slot,
      allocation_caches_are_skipped, uninitialized_object_is_corrupt_only_in_failing_thread,
      only_the_copy_of_a_forwarded_object_counts, copy_in_allocation_cache_has_no_size,
      unloaded_classes_are_skipped_and_unlisted_classes_counted, arraylets_count_with_their_leaves,
      bump_allocated_region_ends_at_allocation_pointer, marked_region_yields_only_marked_objects,
      segregated_region_has_one_object_per_cell, walk_resynchronizes_after_corruption,
      undumped_memory_is_missing_not_corrupt, free_memory_need_not_be_in_the_core, instances_are_found_in_order,
      subclasses_match_only_on_request, colliding_classes_have_separate_totals)
