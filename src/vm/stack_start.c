#include "vm/stack_start.h"

/* Helpers run C code on the Java stack, but not much of it. */
enum { MOST_SCANNED_SLOTS = 1024, MOST_ATTEMPTS = 32 };

static constexpr uint64_t COLLECTOR_COMPONENT = 2; /* the upper half of a VM state */

static void read_bounds(const struct vm *vm, struct reader *reader, uint64_t stack_object, struct stack_state *state)
{
    state->high = GET(vm, reader, stack_object, J9JavaStack, end);
    state->low = stack_object;
    if (state->low >= state->high)
        reader_fail(reader, READ_INVALID, stack_object);
}

struct stack_state read_thread_state(const struct vm *vm, struct reader *reader, uint64_t thread)
{
    struct stack_state state = {
        .sp = GET(vm, reader, thread, J9VMThread, sp),
        .pc = GET(vm, reader, thread, J9VMThread, pc),
        .literals = GET(vm, reader, thread, J9VMThread, literals),
        .arg0 = GET(vm, reader, thread, J9VMThread, arg0EA),
        .j2i_frame = GET(vm, reader, thread, J9VMThread, j2iFrame),
        .decompilations = GET_OR_0(vm, reader, thread, J9VMThread, decompilationStack),
    };
    const uint64_t storage = GET(vm, reader, thread, J9VMThread, entryLocalStorage);
    struct reader native_reader = reader_of(vm->core);
    state.i2j_state = AT(vm, storage, J9VMEntryLocalStorage, i2jState);
    state.older_entry_storage = GET(vm, &native_reader, storage, J9VMEntryLocalStorage, oldEntryLocalStorage);
    read_bounds(vm, reader, GET(vm, reader, thread, J9VMThread, stackObject), &state);
    return state;
}

struct java_stack continuation_java_stack(struct vm *vm, uint64_t continuation, struct arena *arena)
{
    struct reader reader = reader_of(vm->core);
    struct stack_state state = {
        .sp = GET(vm, &reader, continuation, J9VMContinuation, sp),
        .pc = GET(vm, &reader, continuation, J9VMContinuation, pc),
        .literals = GET(vm, &reader, continuation, J9VMContinuation, literals),
        .arg0 = GET(vm, &reader, continuation, J9VMContinuation, arg0EA),
        .j2i_frame = GET(vm, &reader, continuation, J9VMContinuation, j2iFrame),
        .decompilations = GET(vm, &reader, continuation, J9VMContinuation, decompilationStack),
        .i2j_state = AT(vm, continuation, J9VMContinuation, i2jState),
        .older_entry_storage = GET_OR_0(vm, &reader, continuation, J9VMContinuation, oldEntryLocalStorage),
    };
    read_bounds(vm, &reader, GET(vm, &reader, continuation, J9VMContinuation, stackObject), &state);
    return reader.status == READ_OK ? walk_java_stack(vm, state, arena) : (struct java_stack){.reader = reader};
}

struct attempt {
    struct vm *vm;
    struct arena *arena;
    struct stack_state state;
    struct java_stack stack;
    int tried;
};

/* A guess at a compiled frame counts only if the walk from it reaches the bottom of the stack. */
static bool try_compiled_frame(struct attempt *attempt, uint64_t pc, uint64_t sp)
{
    if (!jit_metadata_at(attempt->vm, pc) || attempt->tried++ >= MOST_ATTEMPTS)
        return false;
    struct stack_state state = attempt->state;
    state.in_compiled_code = true;
    state.pc = pc;
    state.sp = sp;
    attempt->stack = walk_java_stack(attempt->vm, state, attempt->arena);
    return attempt->stack.reader.status == READ_OK;
}

static bool scan_for_compiled_frame(struct attempt *attempt, uint64_t sp)
{
    struct reader reader = reader_of(attempt->vm->core);
    const uint64_t end = min_u64(attempt->state.high, sp + (uint64_t)MOST_SCANNED_SLOTS * SLOT);
    for (uint64_t slot = round_up(sp, SLOT); slot < end; slot += SLOT) {
        const uint64_t word = read_u64(&reader, slot);
        if (try_compiled_frame(attempt, word, slot + SLOT))
            return true;
        if (is_return_to_interpreter(attempt->vm, word))
            break;
    }
    return false;
}

/* In a prologue or an epilogue the frame is not whole, so only the method itself can be put on top of its callers. */
static void add_unframed_method(struct attempt *attempt, uint64_t metadata, uint64_t pc, uint64_t sp)
{
    struct reader reader = reader_of(attempt->vm->core);
    const uint64_t method = GET(attempt->vm, &reader, metadata, J9JITExceptionTable, ramMethod);
    const struct stack_frame top = {FRAME_COMPILED,      method_at(attempt->vm, method), -1, pc, sp, sp, sp,
                                    .metadata = metadata};
    PUSH(attempt->arena, attempt->stack.frames, top);
    struct stack_frame *frames = attempt->stack.frames.items;
    memmove(frames + 1, frames, (attempt->stack.frames.count - 1) * sizeof *frames);
    frames[0] = top;
}

static bool start_from_registers(struct attempt *attempt, uint64_t thread, const struct registers *registers)
{
    const struct cpu *cpu = attempt->vm->core->cpu;
    const uint64_t pc = registers->value[cpu->pc], sp = registers->value[cpu->java_sp];
    const uint64_t metadata = jit_metadata_at(attempt->vm, pc);
    /* Where Java has a stack register of its own, C code may leave an old value in it. */
    const bool follows_java_linkage = cpu->java_sp == cpu->sp || metadata || registers->value[cpu->vm_thread] == thread;
    if (sp < attempt->state.low || sp >= attempt->state.high || !follows_java_linkage)
        return false;
    if (metadata && try_compiled_frame(attempt, pc + 1, sp))
        return true;
    const bool has_link = has_register(registers, cpu->link);
    if (!(has_link && try_compiled_frame(attempt, registers->value[cpu->link], sp)) &&
        !scan_for_compiled_frame(attempt, sp))
        return false;
    if (metadata)
        add_unframed_method(attempt, metadata, pc, sp);
    return true;
}

struct java_stack thread_java_stack(struct vm *vm, const struct vm_thread *thread, const struct registers *registers,
                                    struct arena *arena)
{
    struct reader reader = reader_of(vm->core);
    struct attempt attempt = {vm, arena, read_thread_state(vm, &reader, thread->address), {.reader = reader}, 0};
    if (reader.status != READ_OK)
        return (struct java_stack){.reader = reader};
    struct java_stack recorded = walk_java_stack(vm, attempt.state, arena);
    const bool is_whole = recorded.reader.status == READ_OK;
    const bool is_in_bytecode = recorded.frames.count && recorded.frames.items[0].kind == FRAME_BYTECODE;
    /* A thread saves its state before it enters the collector, so a walk that fails there means corruption. */
    const bool may_be_running = thread->has_vm_access && thread->vm_state.value >> 16 != COLLECTOR_COMPONENT;
    const bool may_have_moved_on = may_be_running && (!is_whole || is_in_bytecode);
    const bool is_on_java_stack = registers && vm->core->cpu->java_sp == vm->core->cpu->sp;
    if (registers &&
        (is_on_java_stack || may_have_moved_on || jit_metadata_at(vm, registers->value[vm->core->cpu->pc])) &&
        start_from_registers(&attempt, thread->address, registers))
        return attempt.stack;
    /* A helper's fast path builds no frame, but its glue notes where it was called from. */
    if (registers && may_have_moved_on &&
        try_compiled_frame(&attempt, GET_OR_0(vm, &reader, thread->address, J9VMThread, jitReturnAddress),
                           attempt.state.sp))
        return attempt.stack;
    recorded.is_stale = registers ? may_have_moved_on : may_be_running;
    return recorded;
}
