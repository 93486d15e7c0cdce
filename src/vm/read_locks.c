#include "vm/read_locks.h"

#include "util/text.h"
#include "vm/objects.h"

#define SYNC_CLASS "java/util/concurrent/locks/ReentrantReadWriteLock$Sync"

static constexpr uint64_t MAX_THREAD_LOCAL_COUNT = 1 << 16;

void read_lock_index_deinit(struct read_lock_index *index)
{
    map_deinit(&index->locks_by_object);
    map_deinit(&index->readers_by_thread_local);
}

static void index_hold_counter(struct vm *vm, struct read_lock_index *index, struct hold_counter found)
{
    const uint64_t counter = object_reference(vm, found.entry, "value");
    const struct java_class *class = counter ? object_class(vm, counter) : nullptr;
    if (!class || !string_equals(class->name, SYNC_CLASS "$HoldCounter") || !object_value(vm, counter, "count").value)
        return;
    const uint64_t thread_local_object = object_reference(vm, found.entry, "referent");
    address_list *readers = map_find_pointer(&index->readers_by_thread_local, thread_local_object);
    if (!readers) {
        readers = ARENA_NEW(vm->arena, address_list, 1);
        map_put_pointer(&index->readers_by_thread_local, thread_local_object, readers);
    }
    PUSH(vm->arena, *readers, found.thread);
    PUSH(vm->arena, index->counters, found);
}

static void scan_thread_locals(struct vm *vm, struct read_lock_index *index, uint64_t thread)
{
    const uint64_t table = object_reference(vm, object_reference(vm, thread, "threadLocals"), "table");
    const uint32_t slot_size = vm->objects.reference_size;
    struct reader reader = reader_of(vm->core);
    for (uint64_t slot_index = 0; table && slot_index < MAX_THREAD_LOCAL_COUNT; slot_index++) {
        const struct element_run run = read_array_run(vm, &reader, table, slot_size, slot_index);
        if (!run.count)
            break;
        /* A shrunk core has only the slots of interest. */
        struct reader slot_reader = reader_of(vm->core);
        const uint64_t entry = read_reference(vm, &slot_reader, run.address);
        if (entry)
            index_hold_counter(vm, index, (struct hold_counter){thread, run.address, entry});
    }
}

const address_list *find_lock_readers(struct vm *vm, struct read_lock_index *index, uint64_t synchronizer)
{
    static const address_list no_readers = {};
    struct read_lock *lock = map_find_pointer(&index->locks_by_object, synchronizer);
    if (lock)
        return &lock->readers;
    if (!class_extends(vm, object_class(vm, synchronizer), SYNC_CLASS))
        return &no_readers;
    if (!index->has_scanned_threads)
        FOR_EACH(thread, index->thread_objects)
            scan_thread_locals(vm, index, *thread);
    index->has_scanned_threads = true;
    lock = *PUSH(vm->arena, index->locks, ARENA_NEW(vm->arena, struct read_lock, 1));
    map_put_pointer(&index->locks_by_object, synchronizer, lock);
    lock->object = synchronizer;
    const uint64_t first_reader = object_reference(vm, synchronizer, "firstReader");
    if (first_reader)
        PUSH(vm->arena, lock->readers, first_reader);
    const uint64_t hold_counters = object_reference(vm, synchronizer, "readHolds");
    const address_list *others =
        hold_counters ? map_find_pointer(&index->readers_by_thread_local, hold_counters) : nullptr;
    FOR_EACH(reader, *(others ?: &no_readers))
        PUSH(vm->arena, lock->readers, *reader);
    return &lock->readers;
}
