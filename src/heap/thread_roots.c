/*
 * Compiled frames have maps of their references, and an interpreted frame's follow from its bytecodes, if the core has
 * them. Every other word of a stack is only a possible reference: saved registers, and all of a running thread's.
 */
#include "heap/roots.h"

#include "vm/containers.h"
#include "vm/stack_slots.h"
#include "vm/stack_start.h"

enum { MAX_STACK_SIZE = 1 << 30 };

struct stack_scan {
    struct vm_references *vm_references;
    struct vm *vm;
    struct reader reader;
    struct vm_reference reference; /* what its VM references have in common */
    uint64_t low, high;
    uint64_t next_word;
    struct map mapped_slots; /* a set: a map has said what they hold */
    bool has_valid_maps;
};

static void add_root(struct stack_scan *scan, enum reference_kind kind, uint64_t target, bool is_certain)
{
    struct vm_reference reference = scan->reference;
    reference.kind = kind;
    reference.target = target;
    reference.is_certain = is_certain;
    add_vm_reference(scan->vm_references, reference);
}

static void add_words(struct stack_scan *scan, uint64_t start, uint64_t end)
{
    struct reader reader = reader_of(scan->vm->core);
    for (uint64_t slot = start; slot < end && reader.status == READ_OK; slot += SLOT)
        if (!map_find(&scan->mapped_slots, slot))
            add_root(scan, VIA_STACK, read_u64(&reader, slot), false);
}

static void add_words_up_to(struct stack_scan *scan, uint64_t end)
{
    add_words(scan, scan->next_word, min_u64(end, scan->high));
    scan->next_word = max_u64(scan->next_word, end);
}

/* The map does not say whether the object has been made yet. */
static void add_object_on_stack(struct stack_scan *scan, uint64_t object)
{
    const struct java_class *class = object_class(scan->vm, object);
    const struct object_model *model = &scan->vm->objects;
    struct reader reader = reader_of(scan->vm->core);
    SCOPED(arena_deinit) struct arena scratch = {0};
    if (class && class->holds_references) {
        const uint64_t first = object + model->contiguous_header;
        const uint64_t bytes = (uint64_t)read_u32(&reader, object + model->reference_size) * model->reference_size;
        for (uint64_t slot = first; slot < min_u64(first + bytes, scan->high); slot += model->reference_size)
            add_root(scan, VIA_STACK, read_reference(scan->vm, &reader, slot), false);
    } else if (class && !class->is_array && class->instance_size < scan->high - object) {
        const offset_list offsets = read_reference_offsets(scan->vm, class, &scratch);
        FOR_EACH(offset, offsets)
            add_root(scan, VIA_STACK, read_reference(scan->vm, &reader, object + *offset), false);
    }
}

static bool has_bit(struct reader *reader, uint64_t bits, uint32_t bit)
{
    return bits && (read_u8(reader, bits + bit / 8) >> bit % 8 & 1);
}

static void add_mapped_slots(struct stack_scan *scan, const struct stack_frame *frame)
{
    const struct vm *vm = scan->vm;
    struct reader reader = reader_of(vm->core);
    const struct jit_maps maps = read_jit_maps(vm, &reader, frame->metadata, frame->pc);
    const uint64_t atlas = GET(vm, &reader, frame->metadata, J9JITExceptionTable, gcStackAtlas);
    const uint64_t parameters = GET(vm, &reader, atlas, J9JITStackAtlas, numberOfParmSlots);
    const uint64_t objects = GET_OR_0(vm, &reader, atlas, J9JITStackAtlas, stackAllocMap);
    for (uint32_t bit = 0; maps.slot_bits && bit < maps.slot_count; bit++) {
        const uint64_t slot = jit_mapped_slot(vm, &reader, frame->metadata, frame->bp, bit);
        const uint64_t value = read_u64(&reader, slot);
        const bool is_reference = has_bit(&reader, maps.slot_bits, bit);
        if (reader.status != READ_OK || slot < scan->low || slot >= scan->high ||
            (bit >= parameters && slot >= frame->bp))
            break;
        if (is_reference && (value < scan->low || value >= scan->high))
            add_root(scan, VIA_STACK, value, scan->has_valid_maps);
        else if (!is_reference && has_bit(&reader, objects ? objects + SLOT : 0, bit))
            add_object_on_stack(scan, slot);
        /* The map's last byte is padded, so the slots that it seems to cover may be saved registers. */
        if (scan->has_valid_maps && (is_reference || bit < parameters || bit + 8 < maps.slot_count))
            map_add(&scan->mapped_slots, slot);
    }
}

static void add_typed_slots(struct stack_scan *scan, const struct stack_frame *frame)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(scan->vm->core);
    const slot_runs runs = frame_slots(scan->vm, frame, &scratch);
    FOR_EACH(run, runs) {
        for (uint32_t i = 0; run->types && i < run->count; i++) {
            const uint64_t slot = slot_address(run, i), value = read_u64(&reader, slot);
            if (run->types[i] == 'O' && (value < scan->low || value >= scan->high))
                add_root(scan, VIA_STACK, value, true);
            map_add(&scan->mapped_slots, slot);
        }
    }
}

/* The innermost frame may have stopped in the middle of a bytecode. */
static void add_frame(struct stack_scan *scan, struct root_stack *record, struct stack_frame *frame, bool is_innermost)
{
    struct heap *heap = scan->vm_references->heap;
    const struct java_class *class = frame->method ? frame->method->class : nullptr;
    const j9t_java_stack shown =
        describe_java_stack(scan->vm, &(struct java_stack){.frames = {frame, 1}}, &heap->arena);
    /* A frame that is not shown counts as part of its caller. */
    scan->reference.index = (uint32_t)record->frame_classes.count;
    if (shown.count) {
        PUSH(&heap->arena, record->frame_classes, class);
        PUSH(&heap->arena, scan->vm_references->threads.items[scan->reference.stack].stack, shown.items[0]);
    }
    if (class && !map_find(&scan->vm_references->permanent_classes, class->address))
        add_root(scan, VIA_STACK, get_class_object(heap, class), false);
    if (frame->kind == FRAME_INLINED)
        return;
    if (frame->kind == FRAME_COMPILED)
        add_mapped_slots(scan, frame);
    if (frame->kind == FRAME_BYTECODE && scan->has_valid_maps && !is_innermost)
        add_typed_slots(scan, frame);
    const bool has_arguments = frame->kind == FRAME_COMPILED || frame->method;
    add_words_up_to(scan, (has_arguments ? max_u64(frame->bp, frame->arg0) : frame->bp) + SLOT);
}

static void add_stack(struct stack_scan *scan, const struct java_stack *stack, uint64_t stack_object, uint64_t sp)
{
    struct root_stack *record = &scan->vm_references->stacks.items[scan->reference.stack];
    scan->low = stack_object;
    scan->high = GET(scan->vm, &scan->reader, stack_object, J9JavaStack, end);
    if (scan->high - scan->low > MAX_STACK_SIZE || sp < scan->low || sp % SLOT)
        reader_fail(&scan->reader, READ_INVALID, stack_object);
    if (scan->reader.status != READ_OK) {
        report_warning(scan->vm->diagnostics, "roots-incomplete",
                       "Some stacks cannot be read, so their roots are missing.");
        return;
    }
    scan->has_valid_maps = !stack->is_stale && stack->reader.status == READ_OK;
    scan->next_word = sp;
    FOR_EACH(frame, stack->frames)
        add_frame(scan, record, frame, frame == stack->frames.items);
    scan->reference.index = NO_INDEX;
    add_words_up_to(scan, scan->high);
    /* A thread that runs bytecodes or compiled code has gone on below the last `sp` that it saved. */
    const enum frame_kind top = stack->frames.count ? stack->frames.items[0].kind : FRAME_BYTECODE;
    if (stack->is_stale && (top == FRAME_BYTECODE || stack->reader.status != READ_OK))
        add_words(scan, round_up(scan->low, SLOT), min_u64(sp, scan->high));
    map_deinit(&scan->mapped_slots);
    scan->mapped_slots = (struct map){0};
}

static bool has_compiled_frame(const struct java_stack *stack)
{
    FOR_EACH(frame, stack->frames)
        if (frame->kind == FRAME_COMPILED)
            return true;
    return false;
}

static void add_registers(struct stack_scan *scan, uint64_t area)
{
    add_words(scan, area, area + min_u64(VALUE_OF(scan->vm, J9SW_POTENTIAL_SAVED_REGISTERS), MOST_REGISTERS) * SLOT);
}

/* Compiled code leaves its registers on the native stack, once for each entry into the interpreter. */
static void add_entry_registers(struct stack_scan *scan, uint64_t storage)
{
    const struct vm *vm = scan->vm;
    struct reader reader = reader_of(vm->core);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, storage);
         storage = GET(vm, &reader, storage, J9VMEntryLocalStorage, oldEntryLocalStorage))
        add_registers(scan, GET(vm, &reader, storage, J9VMEntryLocalStorage, jitGlobalStorageBase));
}

static struct stack_scan start_scan(struct vm_references *vm_references, uint64_t owner, uint64_t thread,
                                    const char *name)
{
    struct heap *heap = vm_references->heap;
    const struct vm_reference reference = {owner, .stack = (uint32_t)vm_references->stacks.count, .index = NO_INDEX};
    PUSH(&heap->arena, vm_references->stacks, (struct root_stack){.thread = resolve_reference(heap, thread)});
    PUSH(&heap->arena, vm_references->threads, (struct graph_thread){.name = name});
    return (struct stack_scan){
        .vm_references = vm_references, .vm = heap->vm, .reader = reader_of(heap->vm->core), .reference = reference};
}

static void add_continuation(struct stack_scan *scan, uint64_t continuation)
{
    const struct vm *vm = scan->vm;
    SCOPED(arena_deinit) struct arena scratch = {0};
    const struct java_stack stack = continuation_java_stack(scan->vm, continuation, &scratch);
    add_stack(scan, &stack, GET(vm, &scan->reader, continuation, J9VMContinuation, stackObject),
              GET(vm, &scan->reader, continuation, J9VMContinuation, sp));
    if (has_compiled_frame(&stack))
        add_registers(scan, AT(vm, continuation, J9VMContinuation, jitGPRs));
}

static void add_monitor_records(struct stack_scan *scan, uint64_t record)
{
    struct reader reader = reader_of(scan->vm->core);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, record);
         record = GET(scan->vm, &reader, record, J9MonitorEnterRecord, next))
        add_root(scan, VIA_MONITOR, GET(scan->vm, &reader, record, J9MonitorEnterRecord, object), false);
}

static void add_local_references(struct stack_scan *scan, uint64_t frame, bool is_certain)
{
    const struct vm *vm = scan->vm;
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(vm->core);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, frame);
         frame = GET(vm, &reader, frame, J9JNIReferenceFrame, previous)) {
        const address_list slots =
            pool_elements(vm, &reader, GET(vm, &reader, frame, J9JNIReferenceFrame, references), &scratch);
        FOR_EACH(slot, slots)
            add_root(scan, VIA_JNI_LOCAL, read_u64(&reader, *slot), is_certain);
    }
}

static void add_thread_state(struct stack_scan *scan, const struct vm_thread *thread)
{
#define MEMBER(name) GET_OR_0(scan->vm, &scan->reader, thread->address, J9VMThread, name)
    const uint64_t held[] = {MEMBER(currentException),         MEMBER(stopThrowable),
                             MEMBER(outOfMemoryError),         MEMBER(blockingEnterObject),
                             MEMBER(scopedValueCache),         MEMBER(forceEarlyReturnObjectSlot),
                             MEMBER(javaLangThreadLocalCache), MEMBER(jitException)};
    add_root(scan, VIA_THREAD, thread->object, true);
    for (size_t i = 0; i < COUNT_OF(held); i++)
        add_root(scan, VIA_THREAD_STATE, held[i], !thread->has_vm_access);
    add_local_references(scan, MEMBER(jniLocalReferences), !thread->has_vm_access);
    add_monitor_records(scan, MEMBER(monitorEnterRecords));
    add_monitor_records(scan, MEMBER(jniMonitorEnterRecords));
#undef MEMBER
}

static void add_thread(struct vm_references *vm_references, const struct vm_thread *thread)
{
    struct vm *vm = vm_references->heap->vm;
    SCOPED(arena_deinit) struct arena scratch = {0};
    const char *name = thread->continuation ? thread_object_name(vm, thread->object) : thread->name;
    struct stack_scan scan = start_scan(vm_references, 0, thread->object, name);
    const struct java_stack stack = thread_java_stack(vm, thread, nullptr, &scratch);
    add_thread_state(&scan, thread);
    add_stack(&scan, &stack, GET(vm, &scan.reader, thread->address, J9VMThread, stackObject),
              GET(vm, &scan.reader, thread->address, J9VMThread, sp));
    if (has_compiled_frame(&stack) || thread->continuation)
        add_entry_registers(&scan, GET(vm, &scan.reader, thread->address, J9VMThread, entryLocalStorage));
    if (thread->continuation) {
        scan = start_scan(vm_references, 0, thread->carrier_object, thread->name);
        add_root(&scan, VIA_THREAD, thread->carrier_object, true);
        add_continuation(&scan, thread->continuation);
    }
}

void add_thread_roots(struct vm_references *vm_references, address_list continuations)
{
    struct vm *vm = vm_references->heap->vm;
    SCOPED(map_deinit) struct map seen = {0};
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads) {
        add_thread(vm_references, thread);
        map_add(&seen, thread->continuation);
    }
    FOR_EACH(object, continuations) {
        const uint64_t continuation = object_value(vm, *object, "vmRef").value;
        if (!continuation || !map_add(&seen, continuation))
            continue;
        const uint64_t thread = object_reference(vm, *object, "vthread");
        struct stack_scan scan = start_scan(vm_references, *object, thread, thread_object_name(vm, thread));
        add_continuation(&scan, continuation);
    }
}
