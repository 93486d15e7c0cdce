#include "extract/threads.h"

#include "dump/native_stack.h"
#include "gc/thread_objects.h"
#include "model/stack_fold.h"
#include "model/thread_dump.h"
#include "model/thread_stack.h"
#include "model/vm_state.h"
#include "vm/crash.h"
#include "vm/monitors.h"
#include "vm/objects.h"
#include "vm/properties.h"
#include "vm/read_locks.h"
#include "vm/stack_start.h"

#include <xxhash.h>

/* Where a thread of the model has its frames, and what it waits for. */
struct thread_source {
    struct j9t_java_thread *thread;
    const struct vm_thread *running_on; /* nullptr if the frames are in `continuation` */
    uint64_t continuation;
    struct thread_wait wait;
    bool is_owner;
};

struct extraction {
    struct dump *dump;
    struct vm *vm;
    struct arena *arena;
    enum thread_detail detail;
    struct crash crash;
    struct j9t_thread_dump *result;
    LIST(struct thread_source) sources;
    struct map stacks_by_hash;
    struct map sources_by_object, sources_by_vm_thread;
    struct read_lock_index read_locks;
};

static void extraction_deinit(struct extraction *extraction)
{
    map_deinit(&extraction->stacks_by_hash);
    map_deinit(&extraction->sources_by_object);
    map_deinit(&extraction->sources_by_vm_thread);
    read_lock_index_deinit(&extraction->read_locks);
}

static struct j9t_lock describe_lock(struct vm *vm, enum j9t_lock_kind kind, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    return (struct j9t_lock){.kind = kind,
                             .label = object_label(vm, object),
                             .class_name = class ? class->name : nullptr,
                             .address = object};
}

static struct thread_source *add_source(struct extraction *extraction, const char *name, uint64_t object)
{
    struct vm *vm = extraction->vm;
    struct j9t_java_thread *thread = add_java_thread(extraction->result, extraction->arena);
    thread->name = name;
    thread->object = (struct j9t_number){object != 0, object};
    thread->java_id = object_value(vm, object, "tid");
    return PUSH(extraction->arena, extraction->sources, (struct thread_source){.thread = thread});
}

/* The state, locks and Java stack in a J9VMThread are those of the virtual thread, while one is mounted. */
static void read_running_state(const struct extraction *extraction, struct thread_source *source,
                               const struct vm_thread *vm_thread)
{
    struct j9t_java_thread *thread = source->thread;
    source->running_on = vm_thread;
    source->wait = read_thread_wait(extraction->vm, vm_thread);
    thread->state = get_java_state(vm_thread, &source->wait);
    thread->is_timed = vm_thread->is_timed;
    thread->in_native = vm_thread->in_native ? J9T_YES : J9T_NO;
    thread->is_dumping = vm_thread == extraction->crash.thread && extraction->crash.written_by_jvm;
    if (is_exclusive_access_pending(extraction->vm))
        decode_exclusive_access_flags(vm_thread->public_flags, thread);
}

static void add_platform_thread(struct extraction *extraction, const struct vm_thread *vm_thread, const char *release)
{
    const uint64_t object = is_carrying(vm_thread) ? vm_thread->carrier_object : vm_thread->object;
    struct thread_source *source = add_source(extraction, vm_thread->name, object);
    struct j9t_java_thread *thread = source->thread;
    thread->address = J9T_KNOWN(vm_thread->address);
    thread->tid = vm_thread->tid;
    thread->vm_state = vm_thread->vm_state;
    if (thread->vm_state.known)
        thread->vm_state_meaning = describe_vm_state(thread->vm_state.value, release, extraction->arena);
    if (is_carrying(vm_thread)) {
        thread->state = J9T_STATE_CARRYING;
        source->continuation = vm_thread->continuation;
    } else {
        read_running_state(extraction, source, vm_thread);
    }
    const struct registers *registers = find_thread_registers(&extraction->crash, vm_thread);
    /* The thread that writes a dump is only in the dump code, unless a signal took it there. */
    if (extraction->detail == THREAD_DETAIL_FULL && registers &&
        (!extraction->crash.written_by_jvm || extraction->crash.signal.number)) {
        thread->native_stack = unwind_native_stack(extraction->dump, registers);
        fold_native_stack(&thread->native_stack);
    }
}

static void add_virtual_thread(struct extraction *extraction, const struct virtual_thread *virtual_thread)
{
    struct vm *vm = extraction->vm;
    struct thread_source *source =
        add_source(extraction, thread_object_name(vm, virtual_thread->object), virtual_thread->object);
    struct j9t_java_thread *thread = source->thread;
    thread->is_virtual = true;
    if (virtual_thread->carrier) {
        thread->carrier = virtual_thread->carrier->name;
        read_running_state(extraction, source, virtual_thread->carrier);
        return;
    }
    source->continuation = virtual_thread->continuation;
    thread->state = read_virtual_thread_state(vm, virtual_thread->object, &thread->is_timed);
    source->wait = read_unmounted_wait(vm, virtual_thread->object, virtual_thread->continuation, thread->state);
}

static struct thread_source *find_source(const struct extraction *extraction, uint64_t object)
{
    return object ? map_find_pointer(&extraction->sources_by_object, object) : nullptr;
}

/* Of several readers, prefers the one that explains most: an upgrading one, then a terminated or a blocked one. */
static uint64_t select_reader(const struct extraction *extraction, const struct thread_source *waiter,
                              const address_list *readers)
{
    uint64_t selected = 0;
    int selected_rank = -1;
    FOR_EACH(object, *readers) {
        const struct thread_source *reader = find_source(extraction, *object);
        int rank = 2;
        if (reader == waiter)
            return *object;
        if (reader)
            rank = reader->wait.object == waiter->wait.object ? 3 : reader->wait.kind != J9T_LOCK_NONE;
        if (rank > selected_rank) {
            selected = *object;
            selected_rank = rank;
        }
    }
    return selected;
}

static enum j9t_owner_state get_unlisted_owner_state(struct vm *vm, uint64_t object)
{
    bool is_timed;
    const enum j9t_java_state state = read_virtual_thread_state(vm, object, &is_timed);
    if (class_extends(vm, object_class(vm, object), VIRTUAL_THREAD_CLASS))
        return state == J9T_STATE_TERMINATED ? J9T_OWNER_STATE_TERMINATED : J9T_OWNER_STATE_LIVE;
    return vm_threads(vm)->is_complete && object_class(vm, object) ? J9T_OWNER_STATE_TERMINATED
                                                                   : J9T_OWNER_STATE_UNKNOWN;
}

static void link_owner(struct extraction *extraction, const struct thread_source *source)
{
    struct vm *vm = extraction->vm;
    struct j9t_java_thread *thread = source->thread;
    const struct thread_wait *wait = &source->wait;
    if (wait->kind == J9T_LOCK_NONE)
        return;
    thread->waits_for = describe_lock(vm, wait->kind, wait->object);
    thread->waits_for.label = format_wait_target(vm, wait);
    uint64_t owner_object = wait->owner_object;
    if (wait->kind == J9T_LOCK_SYNCHRONIZER && !owner_object) {
        owner_object = select_reader(extraction, source, find_lock_readers(vm, &extraction->read_locks, wait->object));
        thread->is_owner_reader = owner_object != 0;
    }
    struct thread_source *owner = find_source(extraction, owner_object);
    if (!owner && wait->owner)
        owner = map_find_pointer(&extraction->sources_by_vm_thread, wait->owner->address);
    if (owner) {
        set_lock_owner(thread, owner->thread);
        owner->is_owner = true;
    } else if (owner_object) {
        thread->owner_name = thread_object_name(vm, owner_object);
        thread->owner_state = get_unlisted_owner_state(vm, owner_object);
    } else if (wait->kind == J9T_LOCK_TASK && object_value(vm, wait->object, "state").known) {
        thread->owner_state = J9T_OWNER_STATE_NOT_STARTED;
    }
}

static uint64_t hash_java_stack(const struct java_stack *stack)
{
    uint64_t hash = 0;
    FOR_EACH(frame, stack->frames) {
        const uint64_t words[] = {frame->method ? frame->method->address : 0, (uint64_t)frame->bytecode_index,
                                  frame->kind};
        if (frame->method || frame->kind == FRAME_INLINED)
            hash = XXH3_64bits_withSeed(words, sizeof words, hash);
    }
    return hash;
}

/* Thousands of threads share a few stacks, so each is described once. */
static const struct j9t_thread_stack *intern_stack(struct extraction *extraction, const struct java_stack *stack)
{
    const uint64_t hash = hash_java_stack(stack);
    const struct j9t_thread_stack *interned = map_find_pointer(&extraction->stacks_by_hash, hash);
    if (!interned) {
        SCOPED(arena_deinit) struct arena scratch = {};
        interned = create_thread_stack(describe_java_stack(extraction->vm, stack, &scratch), extraction->arena);
        map_put_pointer(&extraction->stacks_by_hash, hash, interned);
    }
    return interned;
}

static void read_stack_and_monitors(struct extraction *extraction, const struct thread_source *source)
{
    struct vm *vm = extraction->vm;
    struct j9t_java_thread *thread = source->thread;
    SCOPED(arena_deinit) struct arena scratch = {};
    const struct vm_thread *vm_thread = source->running_on;
    const struct java_stack stack =
        vm_thread ? thread_java_stack(vm, vm_thread, find_thread_registers(&extraction->crash, vm_thread), &scratch)
                  : continuation_java_stack(vm, source->continuation, &scratch);
    thread->stack = intern_stack(extraction, &stack);
    thread->is_stack_stale = stack.is_stale;
    thread->is_stack_complete = stack.reader.status == READ_OK;
    if (extraction->detail == THREAD_DETAIL_FULL)
        report_unfinished_stack(vm, &stack, thread->name);
    address_list monitors = {};
    if (vm_thread)
        monitors = held_monitors(vm, vm_thread, &stack, &scratch);
    else if (thread->is_virtual)
        monitors = find_unmounted_monitors(vm, source->continuation, &scratch);
    FOR_EACH(monitor, monitors)
        PUSH(extraction->arena, thread->holds, describe_lock(vm, J9T_LOCK_MONITOR, *monitor))->entry_count =
            J9T_KNOWN(read_object_lock(vm, *monitor).count);
}

static void add_held_lock(const struct extraction *extraction, uint64_t owner, enum j9t_lock_kind kind, uint64_t lock)
{
    const struct thread_source *source = find_source(extraction, owner);
    if (source)
        PUSH(extraction->arena, source->thread->holds, describe_lock(extraction->vm, kind, lock));
}

static void read_dump_times(const struct vm *vm, struct j9t_thread_dump *result)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t time_ms = GET(vm, &reader, vm->ras, J9RAS, dumpTimeMillis);
    const uint64_t time_ns = GET_OR_0(vm, &reader, vm->ras, J9RAS, dumpTimeNanos);
    result->time_ms = (struct j9t_number){time_ms != 0, time_ms};
    result->monotonic_ns = (struct j9t_number){time_ns != 0, time_ns};
}

static void list_threads(struct extraction *extraction, const struct thread_objects *objects)
{
    struct vm *vm = extraction->vm;
    const char *release = vm_release(vm) ?: vm->layout.release;
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        add_platform_thread(extraction, thread, release);
    FOR_EACH(thread, objects->virtual_threads)
        add_virtual_thread(extraction, thread);
    FOR_EACH(source, extraction->sources) {
        map_put_pointer(&extraction->sources_by_object, source->thread->object.value, source);
        if (source->running_on)
            map_put_pointer(&extraction->sources_by_vm_thread, source->running_on->address, source);
        PUSH(extraction->arena, extraction->read_locks.thread_objects, source->thread->object.value);
    }
}

struct j9t_thread_dump *extract_thread_dump(struct dump *dump, enum thread_detail detail)
{
    struct vm *vm = dump->vm;
    struct j9t_thread_dump *result = ARENA_NEW(&dump->arena, struct j9t_thread_dump, 1);
    *result = (struct j9t_thread_dump){.source_kind = J9T_SOURCE_CORE,
                                       .has_all_threads = vm_threads(vm)->is_complete,
                                       .has_all_stacks = detail != THREAD_DETAIL_LOCKS};
    SCOPED(extraction_deinit)
    struct extraction extraction = {
        .dump = dump, .vm = vm, .arena = &dump->arena, .detail = detail, .crash = read_crash(vm), .result = result};
    if (extraction.crash.written_by_jvm)
        read_dump_times(vm, result);

    const bool needs_heap =
        detail == THREAD_DETAIL_FULL || (detail == THREAD_DETAIL_UNMOUNTED && has_used_virtual_threads(vm));
    const struct thread_objects objects = needs_heap ? find_thread_objects(vm) : find_mounted_threads(vm);
    list_threads(&extraction, &objects);
    FOR_EACH(source, extraction.sources)
        link_owner(&extraction, source);
    FOR_EACH(source, extraction.sources)
        if (result->has_all_stacks || source->is_owner || source->thread->owner_state != J9T_OWNER_STATE_UNKNOWN)
            read_stack_and_monitors(&extraction, source);
    FOR_EACH(synchronizer, objects.synchronizers)
        add_held_lock(&extraction, synchronizer->owner, J9T_LOCK_SYNCHRONIZER, synchronizer->object);
    FOR_EACH(lock, extraction.read_locks.locks)
        FOR_EACH(reader, (*lock)->readers)
            add_held_lock(&extraction, *reader, J9T_LOCK_READ, (*lock)->object);
    finish_thread_dump(result, &dump->arena);
    return result;
}

enum thread_detail select_thread_detail(const struct j9t_failure *failure)
{
    if (failure->kind == J9T_FAILURE_NONE || failure->kind == J9T_FAILURE_UNDETERMINED)
        return THREAD_DETAIL_UNMOUNTED;
    return j9t_may_be_hung(failure) || failure->kind == J9T_FAILURE_OOM ? THREAD_DETAIL_STACKS : THREAD_DETAIL_LOCKS;
}
