#include "vm/monitors.h"

#include "util/text.h"
#include "vm/containers.h"
#include "vm/objects.h"

enum { LOCK_INFLATED_BIT = 1, LOCK_RESERVED_BIT = 4, LOCK_FLAG_BITS = 0xff };

/* J9ThreadMonitor.owner while an unmounted virtual thread owns the monitor. */
static constexpr uint64_t OWNER_DETACHED = 1;

address_list vm_object_monitors(struct vm *vm, struct arena *arena)
{
    address_list all = {0};
    struct reader reader = reader_of(vm->core);
    uint64_t entry = GET(vm, &reader, vm->address, J9JavaVM, monitorTableList);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, entry);
         entry = GET(vm, &reader, entry, J9MonitorTableListEntry, next)) {
        const uint64_t table = GET(vm, &reader, entry, J9MonitorTableListEntry, monitorTable);
        const address_list records = hash_table_entries(vm, &reader, table, arena);
        FOR_EACH(record, records)
            PUSH(arena, all, *record);
    }
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "monitors-incomplete", "The table of monitors");
    return all;
}

/* An object without a lock word of its own borrows one from its record in the monitor table. */
static uint64_t find_alternate_lock_word(struct vm *vm, uint64_t object)
{
    if (map_add(&vm->lock_words, 0)) {
        SCOPED(arena_deinit) struct arena scratch = {0};
        const address_list records = vm_object_monitors(vm, &scratch);
        FOR_EACH(record, records) {
            struct reader reader = reader_of(vm->core);
            const uint64_t monitor = GET(vm, &reader, *record, J9ObjectMonitor, monitor);
            const uint64_t locked_object = GET(vm, &reader, monitor, J9ThreadMonitor, userData);
            if (locked_object)
                *map_slot(&vm->lock_words, locked_object) = AT(vm, *record, J9ObjectMonitor, alternateLockword);
        }
    }
    const uint64_t *word = map_find(&vm->lock_words, object);
    return word ? *word : 0;
}

static uint64_t extract_count(uint64_t word, uint64_t mask)
{
    return mask ? (word & mask) >> __builtin_ctzll(mask) : 0;
}

/* A reserved lock, or one that is learning whether to be, stays marked with its last owner when it is free. */
static uint64_t get_flat_lock_count(const struct vm *vm, uint64_t word)
{
    if (word & VALUE_OF(vm, OBJECT_HEADER_LOCK_LEARNING))
        return extract_count(word, VALUE_OF(vm, OBJECT_HEADER_LOCK_LEARNING_RECURSION_MASK));
    return extract_count(word, VALUE_OF(vm, OBJECT_HEADER_LOCK_RECURSION_MASK)) + !(word & LOCK_RESERVED_BIT);
}

struct object_lock read_object_lock(struct vm *vm, uint64_t object)
{
    struct object_lock lock = {LOCK_FLAT};
    const struct java_class *class = object_class(vm, object);
    if (!class)
        return lock;
    object = object_current_address(vm, object);
    struct reader reader = reader_of(vm->core);
    const bool has_own_word = class->lock_offset >= 0 && !class->is_array;
    const uint64_t slot = has_own_word ? object + (uint64_t)class->lock_offset : find_alternate_lock_word(vm, object);
    const uint64_t word = slot ? read_integer(&reader, slot, vm->objects.reference_size) : 0;
    if (word & LOCK_INFLATED_BIT) {
        lock.form = LOCK_INFLATED;
        lock.monitor = GET(vm, &reader, word - LOCK_INFLATED_BIT, J9ObjectMonitor, monitor);
        lock.count = GET(vm, &reader, lock.monitor, J9ThreadMonitor, count);
        const uint64_t os_thread = GET(vm, &reader, lock.monitor, J9ThreadMonitor, owner);
        lock.owner = thread_of_os_thread(vm, os_thread);
        if (os_thread == OWNER_DETACHED)
            lock.owner_continuation =
                GET_OR_0(vm, &reader, word - LOCK_INFLATED_BIT, J9ObjectMonitor, ownerContinuation);
    } else {
        lock.form = word & LOCK_RESERVED_BIT ? LOCK_RESERVED : LOCK_FLAT;
        lock.count = get_flat_lock_count(vm, word);
        lock.owner = thread_at(vm, word & ~(uint64_t)LOCK_FLAG_BITS);
    }
    if (!lock.count || (!lock.owner && !lock.owner_continuation)) {
        lock.owner = nullptr;
        lock.count = 0;
    }
    return lock;
}

struct monitor_search {
    struct vm *vm;
    const struct vm_thread *thread;
    struct arena *arena;
    struct map seen;
    address_list objects;
};

/* Frames and records only suggest: the lock word decides. That leaves out a monitor that the thread waits on. */
static void add_if_owned(struct monitor_search *monitor_search, uint64_t object)
{
    if (object && map_add(&monitor_search->seen, object) &&
        read_object_lock(monitor_search->vm, object).owner == monitor_search->thread)
        PUSH(monitor_search->arena, monitor_search->objects, object);
}

static void search_enter_records(struct monitor_search *monitor_search, uint64_t record)
{
    const struct vm *vm = monitor_search->vm;
    struct reader reader = reader_of(vm->core);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, record);
         record = GET(vm, &reader, record, J9MonitorEnterRecord, next))
        add_if_owned(monitor_search, GET(vm, &reader, record, J9MonitorEnterRecord, object));
}

static void search_compiled_frame(struct monitor_search *monitor_search, const struct stack_frame *frame)
{
    const struct vm *vm = monitor_search->vm;
    struct reader reader = reader_of(vm->core);
    const struct jit_maps maps = read_jit_maps(vm, &reader, frame->metadata, frame->pc);
    for (uint32_t bit = 0; maps.monitor_bits && bit < maps.slot_count; bit++)
        if (read_u8(&reader, maps.monitor_bits + bit / 8) >> bit % 8 & 1)
            add_if_owned(monitor_search,
                         read_u64(&reader, jit_mapped_slot(vm, &reader, frame->metadata, frame->bp, bit)));
}

address_list held_monitors(struct vm *vm, const struct vm_thread *thread, const struct java_stack *stack,
                           struct arena *arena)
{
    struct monitor_search monitor_search = {vm, thread, arena, {0}, {0}};
    struct reader reader = reader_of(vm->core);
    FOR_EACH(frame, stack->frames) {
        const uint32_t modifiers = frame->method ? frame->method->rom.modifiers : 0;
        if (frame->kind == FRAME_COMPILED)
            search_compiled_frame(&monitor_search, frame);
        else if (frame->has_lock_slot)
            add_if_owned(&monitor_search, read_u64(&reader, frame->bp + SLOT));
        else if ((modifiers & ACC_SYNCHRONIZED) && (modifiers & ACC_NATIVE))
            add_if_owned(&monitor_search,
                         modifiers & ACC_STATIC ? frame->method->class->class_object : read_u64(&reader, frame->arg0));
    }
    search_enter_records(&monitor_search, GET(vm, &reader, thread->address, J9VMThread, monitorEnterRecords));
    search_enter_records(&monitor_search, GET(vm, &reader, thread->address, J9VMThread, jniMonitorEnterRecords));
    map_deinit(&monitor_search.seen);
    return monitor_search.objects;
}

static uint64_t read_monitor_object(const struct vm *vm, struct reader *reader, uint64_t object_monitor)
{
    return GET(vm, reader, GET(vm, reader, object_monitor, J9ObjectMonitor, monitor), J9ThreadMonitor, userData);
}

address_list find_unmounted_monitors(struct vm *vm, uint64_t continuation, struct arena *arena)
{
    address_list objects = {};
    struct reader reader = reader_of(vm->core);
    uint64_t monitor = GET_OR_0(vm, &reader, continuation, J9VMContinuation, enteredMonitors);
    for (struct loop_guard guard = {}; has_next_node(&guard, &reader, monitor);
         monitor = GET(vm, &reader, monitor, J9ObjectMonitor, next)) {
        const uint64_t object = read_monitor_object(vm, &reader, monitor);
        if (read_object_lock(vm, object).owner_continuation == continuation)
            PUSH(arena, objects, object);
    }
    return objects;
}

uint64_t synchronizer_owner(struct vm *vm, uint64_t object)
{
    if (!class_extends(vm, object_class(vm, object), SYNCHRONIZER_CLASS))
        return 0;
    return object_reference(vm, object, "exclusiveOwnerThread");
}

/* Once notified, a waiting thread needs the monitor back like any other. */
static bool is_reentering(const struct vm *vm, const struct vm_thread *thread)
{
    return thread->os_flags & (VALUE_OF(vm, J9THREAD_FLAG_BLOCKED) | VALUE_OF(vm, J9THREAD_FLAG_NOTIFIED));
}

static const struct java_class *find_awaited_class(struct vm *vm, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    if (!class || !string_equals(class->name, "java/lang/J9VMInternals$ClassInitializationLock"))
        return nullptr;
    return class_at(vm, object_value(vm, object_reference(vm, object, "theClass"), "vmRef").value);
}

static struct thread_wait read_parked_wait(struct vm *vm, uint64_t blocker)
{
    struct thread_wait wait = {.kind = blocker ? J9T_LOCK_SYNCHRONIZER : J9T_LOCK_NONE, .object = blocker};
    if (class_extends(vm, object_class(vm, blocker), "java/util/concurrent/FutureTask")) {
        wait.kind = J9T_LOCK_TASK;
        wait.owner_object = object_reference(vm, blocker, "runner");
    } else {
        wait.owner_object = synchronizer_owner(vm, blocker);
    }
    wait.owner = thread_of_object(vm, wait.owner_object);
    return wait;
}

static struct thread_wait read_monitor_wait(struct vm *vm, uint64_t object)
{
    const struct object_lock lock = read_object_lock(vm, object);
    struct thread_wait wait = {.kind = J9T_LOCK_MONITOR, .object = object, .owner = lock.owner};
    struct reader reader = reader_of(vm->core);
    if (lock.owner_continuation)
        wait.owner_object = GET(vm, &reader, lock.owner_continuation, J9VMContinuation, vthread);
    return wait;
}

static struct thread_wait read_notification_wait(struct vm *vm, uint64_t object)
{
    const struct java_class *class = find_awaited_class(vm, object);
    return (struct thread_wait){.kind = class ? J9T_LOCK_CLASS_INITIALIZATION : J9T_LOCK_NOTIFICATION,
                                .object = object,
                                .initializing = class,
                                .owner = class ? thread_at(vm, class->initializing_thread) : nullptr};
}

struct thread_wait read_thread_wait(struct vm *vm, const struct vm_thread *thread)
{
    const uint64_t object = thread->blocking_object;
    if (thread->state == THREAD_PARKED)
        return read_parked_wait(vm, object ?: object_reference(vm, thread->object, "parkBlocker"));
    if (!object || (thread->state != THREAD_BLOCKED && thread->state != THREAD_WAITING))
        return (struct thread_wait){};
    const bool is_entering = thread->state == THREAD_BLOCKED || is_reentering(vm, thread);
    struct thread_wait wait = is_entering ? read_monitor_wait(vm, object) : read_notification_wait(vm, object);
    /* It has just been given the lock. */
    if (wait.owner == thread)
        wait.owner = nullptr;
    return wait;
}

struct thread_wait read_unmounted_wait(struct vm *vm, uint64_t thread_object, uint64_t continuation,
                                       enum j9t_java_state state)
{
    if (state != J9T_STATE_BLOCKED && state != J9T_STATE_WAITING)
        return read_parked_wait(vm, object_reference(vm, thread_object, "parkBlocker"));
    struct reader reader = reader_of(vm->core);
    const uint64_t monitor = GET_OR_0(vm, &reader, continuation, J9VMContinuation, objectWaitMonitor);
    const uint64_t object = monitor ? read_monitor_object(vm, &reader, monitor) : 0;
    if (!object)
        return (struct thread_wait){};
    return state == J9T_STATE_BLOCKED ? read_monitor_wait(vm, object) : read_notification_wait(vm, object);
}

enum j9t_java_state get_java_state(const struct vm_thread *thread, const struct thread_wait *wait)
{
    static const enum j9t_java_state states[] = {[THREAD_RUNNABLE] = J9T_STATE_RUNNABLE,
                                                 [THREAD_BLOCKED] = J9T_STATE_BLOCKED,
                                                 [THREAD_WAITING] = J9T_STATE_WAITING,
                                                 [THREAD_SLEEPING] = J9T_STATE_SLEEPING,
                                                 [THREAD_PARKED] = J9T_STATE_PARKED};
    if (wait->kind == J9T_LOCK_MONITOR)
        return wait->owner || wait->owner_object ? J9T_STATE_BLOCKED : J9T_STATE_RUNNABLE;
    return states[thread->state];
}

const char *format_wait_target(struct vm *vm, const struct thread_wait *wait)
{
    return wait->initializing ? wait->initializing->name : object_label(vm, wait->object);
}
