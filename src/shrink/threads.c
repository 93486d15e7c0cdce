#include "shrink/threads.h"

#include "core/peek.h"
#include "gc/thread_objects.h"
#include "shrink/classes.h"
#include "shrink/objects.h"
#include "shrink/structures.h"
#include "shrink/values.h"
#include "vm/containers.h"
#include "vm/monitors.h"
#include "vm/objects.h"
#include "vm/read_locks.h"
#include "vm/stack_slots.h"
#include "vm/stack_start.h"

enum { MAX_FRAME_SLOT_COUNT = 1 << 17 };

void keep_compiled_code_owner(struct shrink_context *context, uint64_t pc)
{
    start_recording(context);
    const uint64_t metadata = jit_metadata_at(context->vm, pc);
    keep_recording(context, PART_THREADS, metadata != 0);
    keep_known_fields(context, PART_THREADS, "J9JITExceptionTable", metadata);
    keep_method(context, method_at(context->vm, READ_FIELD(context, metadata, J9JITExceptionTable, ramMethod)));
}

/* A failed walk has misread locals as frame links, so its reads from the last frame on are only candidates. */
static void keep_frame_links(struct shrink_context *context, struct stack_state state, struct arena *arena)
{
    /* The first walk fills the caches, so that the second reads no guesses at classes and methods. */
    walk_java_stack(context->vm, state, arena);
    start_recording(context);
    const struct java_stack stack = walk_java_stack(context->vm, state, arena);
    size_t trusted_count = context->reads.count;
    if (stack.reader.status != READ_OK) {
        const uint64_t last = stack.frames.count ? stack.frames.items[stack.frames.count - 1].bp : 0;
        for (trusted_count = 0;
             last && trusted_count < context->reads.count && context->reads.items[trusted_count].address != last;)
            trusted_count++;
    }
    for (size_t i = trusted_count; i < context->reads.count; i++)
        PUSH(context->arena, context->candidates, context->reads.items[i]);
    context->reads.count = trusted_count;
    keep_recording(context, PART_THREADS, true);
    if (stack.frames.count && stack.reader.status != READ_OK) {
        const uint64_t last = stack.frames.items[stack.frames.count - 1].bp;
        const uint64_t saved = peek_integer(context->core, last, SLOT);
        if (saved >= state.low && saved < state.high)
            keep_bytes(context, PART_THREADS, last, SLOT);
    }
}

/* In a large heap, many an int is the address of some object. */
static void find_primitives(const struct vm *vm, const struct stack_frame *frame, struct map *primitives)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    const slot_runs runs = frame_slots(vm, frame, &scratch);
    FOR_EACH(run, runs)
        for (uint32_t i = 0; run->types && i < run->count; i++)
            if (run->types[i] == 'I')
                map_add(primitives, slot_address(run, i));
}

static void keep_slots(struct shrink_context *context, const struct stack_frame *frame, const struct map *primitives)
{
    const uint64_t last = max_u64(frame->bp, frame->arg0);
    if (last - frame->sp >= (uint64_t)MAX_FRAME_SLOT_COUNT * SLOT)
        return;
    for (uint64_t slot = frame->sp; slot - frame->sp <= last - frame->sp; slot += SLOT) {
        const uint64_t value = peek_integer(context->core, slot, SLOT);
        if (!(is_in_heap(context->vm, value) && map_find(primitives, slot)) && keep_target(context, value))
            keep_bytes(context, PART_THREADS, slot, SLOT);
    }
}

static void keep_frames(struct shrink_context *context, const struct java_stack *stack)
{
    /* A frame's arguments lie in its caller's. */
    SCOPED(map_deinit) struct map primitives = {0};
    FOR_EACH(frame, stack->frames) {
        if (frame->method)
            keep_class_members(context, frame->method->class);
        if (frame->kind == FRAME_INLINED)
            continue;
        find_primitives(context->vm, frame, &primitives);
        keep_slots(context, frame, &primitives);
        if (frame->kind != FRAME_COMPILED)
            continue;
        struct reader reader = reader_of(context->core);
        keep_compiled_code_owner(context, frame->pc);
        const struct jit_maps maps = read_jit_maps(context->vm, &reader, frame->metadata, frame->pc);
        keep_known_fields(context, PART_THREADS, "J9JITStackAtlas",
                          READ_FIELD(context, frame->metadata, J9JITExceptionTable, gcStackAtlas));
        const uint64_t map_size = round_up(maps.slot_count, 8) / 8;
        keep_bytes(context, PART_THREADS, maps.slot_bits, map_size);
        keep_bytes(context, PART_THREADS, maps.monitor_bits, map_size);
    }
}

/* A thread that stopped in compiled code is walked from a return address that a search found. */
static void keep_scanned_stack_start(struct shrink_context *context, const struct java_stack *stack,
                                     struct stack_state state, struct arena *arena)
{
    FOR_EACH(frame, stack->frames) {
        if (frame->kind != FRAME_COMPILED && frame->kind != FRAME_INLINED)
            return;
        if (frame->bp == frame->sp && frame->bytecode_index < 0)
            continue;
        state.in_compiled_code = true;
        state.pc = frame->pc;
        state.sp = frame->sp;
        keep_frame_links(context, state, arena);
        if (peek_integer(context->core, frame->sp - SLOT, SLOT) == frame->pc)
            keep_bytes(context, PART_THREADS, frame->sp - SLOT, SLOT);
        return;
    }
}

static void keep_held_monitors(struct shrink_context *context, const struct vm_thread *thread,
                               const struct java_stack *stack, struct arena *arena)
{
    static const enum field_id lists[] = {FIELD_J9VMThread_monitorEnterRecords,
                                          FIELD_J9VMThread_jniMonitorEnterRecords};
    struct reader reader = reader_of(context->core);
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        uint64_t record = read_field_or_zero(context, thread->address, lists[i]);
        for (struct loop_guard guard = {0};
             has_next_node(&guard, &reader, record) &&
             keep_object(context, READ_FIELD(context, record, J9MonitorEnterRecord, object));
             record = READ_FIELD(context, record, J9MonitorEnterRecord, next))
            keep_known_fields(context, PART_THREADS, "J9MonitorEnterRecord", record);
    }
    const address_list held = held_monitors(context->vm, thread, stack, arena);
    FOR_EACH(object, held)
        keep_object(context, *object);
}

static void keep_stack(struct shrink_context *context, const struct vm_thread *thread,
                       const struct registers *registers)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(context->core);
    const struct stack_state state = read_thread_state(context->vm, &reader, thread->address);
    if (reader.status != READ_OK)
        return;
    const struct java_stack stack = thread_java_stack(context->vm, thread, registers, &scratch);
    keep_frame_links(context, state, &scratch);
    keep_scanned_stack_start(context, &stack, state, &scratch);
    keep_frames(context, &stack);
    keep_held_monitors(context, thread, &stack, &scratch);
}

/* A continuation holds its virtual thread's stack, or the carrier's while that is mounted. */
static void keep_continuation_stack(struct shrink_context *context, uint64_t continuation)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    const struct java_stack stack = continuation_java_stack(context->vm, continuation, &scratch);
    start_recording(context);
    continuation_java_stack(context->vm, continuation, &scratch);
    keep_recording(context, PART_THREADS, stack.reader.status == READ_OK);
    keep_frames(context, &stack);
}

static void keep_entry_chain(struct shrink_context *context, uint64_t storage)
{
    struct reader reader = reader_of(context->core);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, storage);) {
        const uint64_t older = READ_FIELD(context, storage, J9VMEntryLocalStorage, oldEntryLocalStorage);
        if (older && !core_segment_at(context->core, older))
            return;
        keep_bytes(context, PART_THREADS, AT(context->vm, storage, J9VMEntryLocalStorage, oldEntryLocalStorage), SLOT);
        storage = older;
    }
}

static void keep_thread_object(struct shrink_context *context, uint64_t object)
{
    keep_object(context, object);
    keep_java_string(context, PART_THREADS, keep_field_object(context, object, "name"));
}

static void keep_thread(struct shrink_context *context, const struct vm_thread *thread)
{
    const uint64_t omr_thread = READ_FIELD(context, thread->address, J9VMThread, omrVMThread);
    keep_structure(context, PART_THREADS, "J9VMThread", thread->address);
    keep_structure(context, PART_THREADS, "J9Thread", thread->os_thread);
    keep_structure(context, PART_THREADS, "OMR_VMThread", omr_thread);
    keep_known_fields(context, PART_THREADS, "J9JavaStack", thread->java_stack_start);
    keep_c_string(context, PART_THREADS, READ_FIELD(context, omr_thread, OMR_VMThread, threadName));
    keep_entry_chain(context, READ_FIELD(context, thread->address, J9VMThread, entryLocalStorage));
    keep_thread_object(context, thread->object);
    keep_thread_object(context, thread->carrier_object);
    keep_target(context, READ_FIELD(context, thread->address, J9VMThread, jitMethodToBeCompiled));
    keep_object(context, thread->blocking_object);
    start_recording(context);
    const struct thread_wait wait = read_thread_wait(context->vm, thread);
    keep_recording(context, PART_THREADS, wait.initializing != nullptr);
    keep_object(context, wait.object);
    keep_thread_object(context, wait.owner_object);
    if (thread->continuation)
        keep_continuation_stack(context, thread->continuation);
}

/* There may be millions, so only those that hold a monitor or wait for an owned lock are kept. */
static void keep_unmounted_thread(struct shrink_context *context, const struct virtual_thread *thread)
{
    struct vm *vm = context->vm;
    SCOPED(arena_deinit) struct arena scratch = {0};
    bool is_timed;
    start_recording(context);
    object_value(vm, thread->continuation_object, "vmRef");
    const enum j9t_java_state state = read_virtual_thread_state(vm, thread->object, &is_timed);
    const struct thread_wait wait = read_unmounted_wait(vm, thread->object, thread->continuation, state);
    const address_list monitors = find_unmounted_monitors(vm, thread->continuation, &scratch);
    if (!monitors.count && !wait.owner && !wait.owner_object) {
        stop_recording(context);
        return;
    }
    keep_recording(context, PART_THREADS, true);
    keep_object(context, thread->continuation_object);
    keep_thread_object(context, thread->object);
    keep_object(context, wait.object);
    FOR_EACH(object, monitors)
        keep_object(context, *object);
    keep_continuation_stack(context, thread->continuation);
}

static void keep_hold_counter(struct shrink_context *context, uint64_t entry)
{
    keep_field_object(context, entry, "referent");
    const uint64_t counter = keep_field_object(context, entry, "value");
    if (!keep_object(context, counter))
        return;
    start_recording(context);
    object_value(context->vm, counter, "count");
    keep_recording(context, PART_THREADS, true);
}

/* The lock names its first reader, and each other one has a count in its own table of ThreadLocals. */
static void keep_read_locks(struct shrink_context *context, const struct thread_list *list)
{
    struct vm *vm = context->vm;
    SCOPED(read_lock_index_deinit) struct read_lock_index index = {};
    FOR_EACH(thread, list->threads)
        PUSH(context->arena, index.thread_objects, thread->object);
    FOR_EACH(thread, list->threads) {
        const address_list *readers = find_lock_readers(vm, &index, read_thread_wait(vm, thread).object);
        FOR_EACH(reader, *readers)
            keep_thread_object(context, *reader);
    }
    FOR_EACH(counter, index.counters) {
        const uint64_t table =
            keep_field_object(context, keep_field_object(context, counter->thread, "threadLocals"), "table");
        start_recording(context);
        struct reader reader = reader_of(vm->core);
        read_array_run(vm, &reader, table, vm->objects.reference_size, 0);
        keep_recording(context, PART_THREADS, true);
        keep_reference(context, counter->slot);
        keep_hold_counter(context, counter->entry);
    }
}

void keep_threads(struct shrink_context *context, const struct crash *crash)
{
    const struct thread_list *list = vm_threads(context->vm);
    FOR_EACH(thread, list->threads) {
        keep_thread(context, thread);
        keep_stack(context, thread, find_thread_registers(crash, thread));
    }
    keep_read_locks(context, list);
    /* Only a heap walk finds a java.util.concurrent lock that no thread waits for. */
    const struct thread_objects objects = find_thread_objects(context->vm);
    FOR_EACH(synchronizer, objects.synchronizers) {
        keep_object(context, synchronizer->object);
        keep_thread_object(context, synchronizer->owner);
    }
    FOR_EACH(thread, objects.virtual_threads)
        if (!thread->carrier)
            keep_unmounted_thread(context, thread);
}
