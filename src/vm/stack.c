#include "vm/stack.h"

#include <elf.h>

/* A `pc` this small is the type of a frame that is no bytecode frame. */
enum {
    PC_END_OF_STACK = 0,
    PC_SPECIAL = 1,
    PC_METHOD = 2,
    PC_NATIVE = 3,
    PC_JIT_RESOLVE = 5,
    PC_JIT_JNI_CALL = 6,
    PC_JNI_NATIVE = 7,
    PC_METHOD_TYPE = 8,
    PC_LAST_TYPE = 16,
};

/* Flags of a frame that compiled code called. */
enum {
    FROM_JIT_RESOLVE = 0x00080000,
    FROM_JIT_J2I = 0x10000000,
    FROM_JIT_JNI_CALL = 0x20000000,
    FROM_JIT_NATIVE = 0x40000000,
    FROM_JIT = FROM_JIT_RESOLVE | FROM_JIT_J2I | FROM_JIT_JNI_CALL | FROM_JIT_NATIVE,
};

enum resolve_type {
    RESOLVE_STATIC = 1,
    RESOLVE_SPECIAL = 2,
    RESOLVE_DATA = 3,
    RESOLVE_LOOKUP = 4,
    RESOLVE_VIRTUAL = 5,
    RESOLVE_INTERFACE = 6,
    RESOLVE_STACK_OVERFLOW = 7,
    RESOLVE_RECOMPILATION = 9,
    RESOLVE_FAILED_MONITOR_ENTER = 0x10,
    RESOLVE_EXCEPTION_CATCH = 0x11,
};

enum { TAG_BITS = 3, INVISIBLE_TAG = 2, INVOKE_SIZE = 3, DEEPEST_INLINING = 4096, MOST_FRAMES = 1 << 22 };

/* The slots that each CPU's assembly glue pushes between a compiled frame and a resolve frame. No blob has them. */
static const struct resolve_pushes {
    uint16_t machine;
    uint8_t data, direct_call, dispatched_call, recompilation;
} resolve_pushes[] = {
    {EM_X86_64, 35, 1, 4 + 2, 4 + 9},
    {EM_AARCH64, 29, 0, 8, 8 + 3},
    {EM_PPC64, 33, 0, 8, 8 + 3},
    {EM_S390, 16, 0, 3, 3 + 15},
};

struct walk {
    struct vm *vm;
    struct arena *arena;
    struct reader *reader;
    struct java_stack *stack;
    struct stack_state state;
    uint64_t floor; /* every frame lies above the one before, so that the walk ends */
    uint64_t call_in_return;
};

static uint64_t untagged(uint64_t pointer)
{
    return pointer & ~(uint64_t)TAG_BITS;
}

/* Where a structure starts whose last word is at `bp`. */
static uint64_t ending_at(uint64_t bp, uint64_t size)
{
    return bp + SLOT - size;
}

/* The JIT replaces the return address of a frame that it is going to decompile, and keeps the true one. */
static void load_pc(struct walk *walk, uint64_t slot)
{
    const struct vm *vm = walk->vm;
    walk->state.pc = read_u64(walk->reader, slot);
    const uint64_t record = walk->state.decompilations;
    if (record && GET(vm, walk->reader, record, J9JITDecompilationInfo, pcAddress) == slot) {
        walk->state.pc = GET(vm, walk->reader, record, J9JITDecompilationInfo, pc);
        walk->state.decompilations = GET(vm, walk->reader, record, J9JITDecompilationInfo, next);
    }
}

static bool add_frame(struct walk *walk, const struct stack_frame *frame)
{
    if (frame->bp < walk->floor || frame->bp >= walk->state.high || frame->bp % SLOT ||
        walk->stack->frames.count == MOST_FRAMES)
        reader_fail(walk->reader, READ_INVALID, frame->sp);
    if (walk->reader->status != READ_OK)
        return false;
    PUSH(walk->arena, walk->stack->frames, *frame);
    if (frame->kind != FRAME_INLINED)
        walk->floor = frame->bp + SLOT;
    return true;
}

static const struct java_method *required_method(struct walk *walk, uint64_t address)
{
    const struct java_method *method = method_at(walk->vm, address);
    if (!method) {
        /* Names are the likeliest thing to be missing: a shared class cache may not have been dumped. */
        read_u8(walk->reader, GET(walk->vm, walk->reader, address, J9Method, bytecodes) - 1);
        reader_fail(walk->reader, READ_INVALID, address);
    }
    return method;
}

static void leave_compiled_frame(struct walk *walk, uint64_t bp)
{
    load_pc(walk, bp);
    walk->state.sp = bp + SLOT;
}

static void walk_compiled_frame(struct walk *walk, uint64_t metadata)
{
    struct vm *vm = walk->vm;
    struct reader *reader = walk->reader;
    struct stack_frame frame = {
        .kind = FRAME_INLINED, .pc = walk->state.pc, .sp = walk->state.sp, .metadata = metadata};
    frame.bp = frame.sp + GET(vm, reader, metadata, J9JITExceptionTable, totalFrameSize) * SLOT;
    frame.arg0 = frame.bp + GET(vm, reader, metadata, J9JITExceptionTable, slots) * SLOT;
    struct jit_position position = read_jit_maps(vm, reader, metadata, frame.pc).position;
    const size_t first = walk->stack->frames.count;
    for (int depth = 0; position.site >= 0 && reader->status == READ_OK; depth++) {
        frame.bytecode_index = position.bytecode_index;
        frame.method = method_at(vm, step_out_of_site(vm, reader, metadata, &position));
        if (depth == DEEPEST_INLINING)
            reader_fail(reader, READ_INVALID, metadata);
        add_frame(walk, &frame);
    }
    for (size_t i = first; i < walk->stack->frames.count; i++)
        walk->stack->frames.items[i].inline_depth = (uint32_t)(walk->stack->frames.count - i);
    frame.kind = FRAME_COMPILED;
    frame.bytecode_index = position.bytecode_index;
    frame.method = required_method(walk, GET(vm, reader, metadata, J9JITExceptionTable, ramMethod));
    if (add_frame(walk, &frame))
        leave_compiled_frame(walk, frame.bp);
}

static void return_to_interpreter(struct walk *walk)
{
    const struct vm *vm = walk->vm;
    struct stack_state *state = &walk->state;
    if (!is_return_to_interpreter(vm, state->pc))
        reader_fail(walk->reader, READ_INVALID, state->sp - SLOT);
    state->in_compiled_code = false;
    state->pc = GET(vm, walk->reader, state->i2j_state, J9I2JState, pc);
    state->literals = GET(vm, walk->reader, state->i2j_state, J9I2JState, literals);
    state->arg0 = GET(vm, walk->reader, state->i2j_state, J9I2JState, a0);
    state->sp = untagged(GET(vm, walk->reader, state->i2j_state, J9I2JState, returnSP));
}

static uint64_t slots_pushed_for(const struct cpu *cpu, enum resolve_type type)
{
    const struct resolve_pushes *pushes = resolve_pushes;
    while (pushes->machine != cpu->elf_machine && pushes + 1 < resolve_pushes + COUNT_OF(resolve_pushes))
        pushes++;
    switch (type) {
    case RESOLVE_DATA:
        return pushes->data;
    case RESOLVE_STATIC:
    case RESOLVE_SPECIAL:
        return pushes->direct_call;
    case RESOLVE_LOOKUP:
    case RESOLVE_VIRTUAL:
    case RESOLVE_INTERFACE:
        return pushes->dispatched_call;
    case RESOLVE_RECOMPILATION:
        return pushes->recompilation;
    default:
        return 0;
    }
}

static void leave_resolve_frame(struct walk *walk, const struct stack_frame *frame)
{
    const struct vm *vm = walk->vm;
    const uint64_t start = ending_at(frame->bp, SIZE_OF(vm, J9SFJITResolveFrame));
    const enum resolve_type type = (enum resolve_type)(frame->flags >> 20 & 0x1f);
    load_pc(walk, AT(vm, start, J9SFJITResolveFrame, returnAddress));
    walk->state.pc += type == RESOLVE_EXCEPTION_CATCH;
    walk->state.sp = untagged(GET(vm, walk->reader, start, J9SFJITResolveFrame, taggedRegularReturnSP)) +
                     slots_pushed_for(vm->core->cpu, type) * SLOT;
    /* These two come from a method that has not been entered yet, so its frame is passed over. */
    if (type == RESOLVE_STACK_OVERFLOW)
        leave_compiled_frame(walk, walk->state.sp);
    if (type == RESOLVE_FAILED_MONITOR_ENTER) {
        const uint64_t metadata = jit_metadata_at(vm, walk->state.pc);
        const uint64_t size = GET(vm, walk->reader, metadata, J9JITExceptionTable, totalFrameSize) * SLOT;
        leave_compiled_frame(walk, walk->state.sp + size);
    }
}

static void leave_frame(struct walk *walk, const struct stack_frame *frame)
{
    const struct vm *vm = walk->vm;
    struct reader *reader = walk->reader;
    struct stack_state *state = &walk->state;
    const uint64_t saved = ending_at(frame->bp, SIZE_OF(vm, J9SFStackFrame));
    state->in_compiled_code = frame->flags & FROM_JIT;
    if (!state->in_compiled_code) {
        state->sp = state->arg0 + SLOT;
        state->pc = GET(vm, reader, saved, J9SFStackFrame, savedPC);
        state->literals = GET(vm, reader, saved, J9SFStackFrame, savedCP);
        state->arg0 = untagged(GET(vm, reader, saved, J9SFStackFrame, savedA0));
    } else if (frame->flags & FROM_JIT_RESOLVE) {
        leave_resolve_frame(walk, frame);
    } else if (frame->flags & FROM_JIT_JNI_CALL) {
        load_pc(walk, AT(vm, saved, J9SFStackFrame, savedCP));
        state->sp = frame->bp + SLOT;
    } else if (frame->flags & FROM_JIT_J2I) {
        const uint64_t start = ending_at(frame->bp, SIZE_OF(vm, J9SFJ2IFrame));
        state->i2j_state = AT(vm, start, J9SFJ2IFrame, i2jState);
        state->j2i_frame = GET(vm, reader, start, J9SFJ2IFrame, previousJ2iFrame);
        load_pc(walk, AT(vm, start, J9SFJ2IFrame, returnAddress));
        state->sp = untagged(GET(vm, reader, start, J9SFJ2IFrame, taggedReturnSP));
    } else {
        load_pc(walk, AT(vm, saved, J9SFStackFrame, savedCP));
        state->sp = untagged(GET(vm, reader, saved, J9SFStackFrame, savedA0));
    }
}

/* Here `literals` counts the bytes of references that were pushed below the frame. */
static void read_typed_frame(struct walk *walk, struct stack_frame *frame)
{
    static const enum frame_kind method_kinds[PC_LAST_TYPE + 1] = {
        [PC_METHOD] = FRAME_METHOD,
        [PC_NATIVE] = FRAME_NATIVE,
        [PC_JIT_JNI_CALL] = FRAME_JIT_JNI_CALL,
        [PC_JNI_NATIVE] = FRAME_JNI_NATIVE,
    };
    struct vm *vm = walk->vm;
    const uint64_t start = frame->sp + walk->state.literals;
    uint64_t size = 0;
    if (frame->pc == PC_SPECIAL) {
        frame->kind = FRAME_SPECIAL;
        frame->flags = GET(vm, walk->reader, start, J9SFSpecialFrame, specialFrameFlags);
        size = SIZE_OF(vm, J9SFSpecialFrame);
    } else if (frame->pc == PC_JIT_RESOLVE) {
        frame->kind = FRAME_JIT_RESOLVE;
        frame->flags = GET(vm, walk->reader, start, J9SFJITResolveFrame, specialFrameFlags);
        size = frame->flags & FROM_JIT_RESOLVE ? SIZE_OF(vm, J9SFJITResolveFrame) : 0;
    } else if (frame->pc == PC_METHOD_TYPE) {
        frame->kind = FRAME_METHOD_TYPE;
        frame->flags = GET(vm, walk->reader, start, J9SFMethodTypeFrame, specialFrameFlags);
        size = SIZE_OF(vm, J9SFMethodTypeFrame);
    } else if (method_kinds[frame->pc] != FRAME_BYTECODE) {
        const uint64_t method = GET(vm, walk->reader, start, J9SFMethodFrame, method);
        frame->kind = method_kinds[frame->pc];
        frame->flags = GET(vm, walk->reader, start, J9SFMethodFrame, specialFrameFlags);
        frame->called_from_jit = frame->kind != FRAME_JIT_JNI_CALL && (frame->flags & FROM_JIT_NATIVE);
        frame->method = method ? required_method(walk, method) : nullptr;
        size = SIZE_OF(vm, J9SFMethodFrame);
    }
    if (!size)
        reader_fail(walk->reader, READ_INVALID, start);
    frame->bp = start + size - SLOT;
}

static void read_call_in_frame(struct walk *walk, struct stack_frame *frame)
{
    const struct vm *vm = walk->vm;
    struct stack_state *state = &walk->state;
    frame->kind = FRAME_CALL_IN;
    frame->bp = state->arg0;
    const uint64_t start = ending_at(frame->bp, SIZE_OF(vm, J9SFJNICallInFrame));
    frame->flags = GET(vm, walk->reader, start, J9SFJNICallInFrame, specialFrameFlags);
    /* The storage is on the native stack, which may be lost. Only compiled frames further down need it. */
    struct reader native_reader = reader_of(vm->core);
    const uint64_t storage = state->older_entry_storage;
    state->i2j_state = AT(vm, storage, J9VMEntryLocalStorage, i2jState);
    state->older_entry_storage = GET(vm, &native_reader, storage, J9VMEntryLocalStorage, oldEntryLocalStorage);
}

static void read_bytecode_frame(struct walk *walk, struct stack_frame *frame)
{
    struct vm *vm = walk->vm;
    const struct java_method *method = walk->state.literals ? required_method(walk, walk->state.literals) : nullptr;
    frame->kind = FRAME_BYTECODE;
    frame->method = method;
    frame->bp = frame->arg0;
    if (method) {
        const uint32_t modifiers = method->rom.modifiers;
        const uint64_t index = frame->pc - method->rom.bytecodes;
        frame->has_lock_slot =
            (modifiers & ACC_SYNCHRONIZED) ||
            ((modifiers & VALUE_OF(vm, J9AccMethodObjectConstructor)) && !(modifiers & VALUE_OF(vm, J9AccEmptyMethod)));
        frame->bp -= (uint64_t)(method->argument_slots + method->local_slots + frame->has_lock_slot) * SLOT;
        frame->bytecode_index = index < method->rom.bytecode_size ? (int32_t)index : -1;
    }
    frame->called_from_jit = frame->bp == walk->state.j2i_frame;
    if (frame->called_from_jit)
        frame->flags =
            GET(vm, walk->reader, ending_at(frame->bp, SIZE_OF(vm, J9SFJ2IFrame)), J9SFJ2IFrame, specialFrameFlags);
}

static void walk_interpreter_frame(struct walk *walk)
{
    const struct stack_state *state = &walk->state;
    struct stack_frame frame = {.pc = state->pc, .sp = state->sp, .arg0 = state->arg0, .bytecode_index = -1};
    if (frame.pc <= PC_LAST_TYPE)
        read_typed_frame(walk, &frame);
    else if (frame.pc == walk->call_in_return || frame.pc == walk->call_in_return + INVOKE_SIZE)
        read_call_in_frame(walk, &frame);
    else
        read_bytecode_frame(walk, &frame);
    frame.is_invisible = read_u64(walk->reader, frame.bp) & INVISIBLE_TAG;
    if (add_frame(walk, &frame))
        leave_frame(walk, &frame);
}

struct java_stack walk_java_stack(struct vm *vm, struct stack_state state, struct arena *arena)
{
    struct java_stack stack = {.reader = reader_of(vm->core)};
    struct walk walk = {vm, arena, &stack.reader, &stack, state, .floor = state.low};
    walk.call_in_return = GET(vm, walk.reader, vm->address, J9JavaVM, callInReturnPC);
    while (stack.reader.status == READ_OK && (walk.state.in_compiled_code || walk.state.pc != PC_END_OF_STACK)) {
        const uint64_t metadata = walk.state.in_compiled_code ? jit_metadata_at(vm, walk.state.pc) : 0;
        if (metadata)
            walk_compiled_frame(&walk, metadata);
        else if (walk.state.in_compiled_code)
            return_to_interpreter(&walk);
        else
            walk_interpreter_frame(&walk);
    }
    /* Zeroed memory looks like the end of a stack too, but the true end is the last thing in it. */
    if (stack.frames.count && walk.state.high - walk.floor > 2 * SIZE_OF(vm, J9SFMethodFrame))
        reader_fail(walk.reader, READ_INVALID, walk.floor);
    return stack;
}

j9t_java_stack describe_java_stack(struct vm *vm, const struct java_stack *stack, struct arena *arena)
{
    j9t_java_stack described = {0};
    FOR_EACH(frame, stack->frames) {
        const struct java_method *method = frame->method;
        if (frame->is_invisible || (!method && frame->kind != FRAME_INLINED))
            continue;
        struct j9t_java_frame *shown = PUSH(arena, described, (struct j9t_java_frame){.mode = J9T_MODE_INLINED});
        if (!method)
            continue;
        shown->class_name = method->class->has_name ? method->class->name : nullptr;
        shown->method = method->name;
        shown->signature = method->signature;
        shown->file = method->source_file;
        if (method->rom.modifiers & ACC_NATIVE)
            shown->mode = J9T_MODE_NATIVE;
        else if (frame->kind != FRAME_INLINED)
            shown->mode = frame->kind == FRAME_COMPILED ? J9T_MODE_COMPILED : J9T_MODE_INTERPRETED;
        if (shown->mode != J9T_MODE_NATIVE && frame->bytecode_index >= 0)
            shown->line = method_line(vm, method, (uint64_t)frame->bytecode_index);
    }
    return described;
}

void report_unfinished_stack(const struct vm *vm, const struct java_stack *stack, const char *thread_name)
{
    if (stack->reader.status == READ_OK)
        return;
    const char *what = arena_printf(vm->arena, "The Java stack of \"%s\"", thread_name ?: "");
    if (stack->is_stale)
        report_warning(vm->diagnostics, "stack-of-running-thread", "%s is incomplete, since the thread was running.",
                       what);
    else
        report_unreadable(vm, &stack->reader, "stack-incomplete", what);
}
