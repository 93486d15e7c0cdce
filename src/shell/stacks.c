/* !stack and its kin. They print what vm/stack.h walks. */
#include "shell/stacks.h"

#include "shell/command.h"
#include "shell/table.h"
#include "vm/stack_slots.h"
#include "vm/stack_start.h"

/* The flags that the VM's own walker would be given, which head the output. */
enum { WALK_RECORDS_PC = 0x1, WALK_ITERATES_SLOTS = 0x400000, WALK_STARTS_IN_JIT = 0x1000000, POOL_FLAG_BITS = 0xf };

enum detail { METHODS_ONLY, WITH_FRAMES, WITH_SLOTS };

struct listing {
    struct shell *shell;
    uint64_t owner; /* the thread or continuation */
    enum detail detail;
};

#define LINE(listing, format, ...) \
    shell_print_line((listing)->shell, "<%" PRIx64 "> " format, (listing)->owner, ##__VA_ARGS__)

static const struct {
    const char *brief, *full, *called_from_jit;
} frame_names[] = {
    [FRAME_BYTECODE] = {"Bytecode", "Bytecode", "J2I"},
    [FRAME_SPECIAL] = {"Generic special", "Generic special"},
    [FRAME_METHOD] = {"Native method", "Generic method", "JIT generic transition"},
    [FRAME_NATIVE] = {"Native method", "INL native method", "JIT INL transition"},
    [FRAME_JNI_NATIVE] = {"Native method", "JNI native method", "JIT JNI transition"},
    [FRAME_JIT_JNI_CALL] = {"Native method", "JIT JNI call-out"},
    [FRAME_JIT_RESOLVE] = {"JIT resolve", "JIT resolve"},
    [FRAME_METHOD_TYPE] = {"MethodType", "JSR 292 MethodType"},
    [FRAME_CALL_IN] = {"JNI call-in", "JNI call-in"},
    [FRAME_COMPILED] = {"JIT", "JIT"},
    [FRAME_INLINED] = {"JIT inline", "JIT inline"},
};

static void print_slot(const struct listing *listing, const struct stack_frame *frame, const struct slot_run *run,
                       uint32_t index)
{
    static const char *const prefixes[] = {[AREA_LOCALS] = "t",
                                           [AREA_OPERANDS] = "p",
                                           [AREA_ARGUMENTS] = "a",
                                           [AREA_JIT_ARGUMENTS] = ": a",
                                           [AREA_JIT_TEMPORARIES] = ": t"};
    struct reader reader = reader_of(listing->shell->vm->core);
    const uint64_t address = slot_address(run, index), value = read_u64(&reader, address);
    if (run->area == AREA_JNI_REFERENCES && (value & 1)) {
        const uint64_t object = read_u64(&reader, value - 1);
        LINE(listing, "\t\tIndir-Lcl-JNI-Ref[" WIDE " -> " WIDE "] = %s", address, value - 1,
             reader.status == READ_OK ? TEXT(listing->shell, WIDE, object) : fault_text(listing->shell, &reader));
        return;
    }
    const bool is_argument = run->area == AREA_LOCALS && frame->method && index < frame->method->argument_slots;
    const int type = run->types ? run->types[index] : '?';
    char label[sizeof "?-Slot: : t4294967295"], text[sizeof "0x0000000000000000"];
    if (prefixes[run->area])
        snprintf(label, sizeof label, "%c-Slot: %s%" PRIu32, type, is_argument ? "a" : prefixes[run->area],
                 run->goes_down ? index : run->count - 1 - index);
    else
        snprintf(label, sizeof label,
                 run->area == AREA_JNI_REFERENCES ? "Lcl-JNI-Ref"
                 : run->area == AREA_PUSHES       ? "Push"
                                                  : "O-Slot");
    snprintf(text, sizeof text, WIDE, value);
    LINE(listing, "\t\t%s[" WIDE "] = %s", label, address,
         reader.status == READ_OK ? text : fault_text(listing->shell, &reader));
}

static void print_slots(const struct listing *listing, const struct stack_frame *frame)
{
    static const char *const titles[] = {
        [AREA_LOCALS] = "Locals",
        [AREA_SAVED_EXCEPTION] = "Object push (savedJITException)",
        [AREA_LOCK] = "Sync object for synchronized method",
        [AREA_OPERANDS] = "Pending stack",
        [AREA_ARGUMENTS] = "Arguments",
        [AREA_PUSHES] = "Object pushes",
        [AREA_JNI_REFERENCES] = "JNI local ref pushes",
        [AREA_JIT_ARGUMENTS] = "Described JIT args",
        [AREA_JIT_TEMPORARIES] = "Described JIT temps",
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    const slot_runs runs = frame_slots(listing->shell->vm, frame, &arena);
    FOR_EACH(run, runs) {
        if (run->area == AREA_LOCK && frame->method && !(frame->method->rom.modifiers & ACC_SYNCHRONIZED))
            LINE(listing, "\tReceiver object for java.lang.Object.<init>");
        else if (run->area == AREA_LOCK || run->area == AREA_SAVED_EXCEPTION)
            LINE(listing, "\t%s", titles[run->area]);
        else
            LINE(listing, "\t%s starting at " WIDE " for %" PRIu32 " slots", titles[run->area], run->first, run->count);
        for (uint32_t i = 0; i < run->count; i++)
            print_slot(listing, frame, run, i);
    }
}

static void print_position(const struct listing *listing, const struct stack_frame *frame)
{
    const struct vm *vm = listing->shell->vm;
    struct reader reader = reader_of(vm->core);
    if (frame->kind == FRAME_BYTECODE && frame->method)
        LINE(listing, "\tBytecode index = %" PRId32, frame->bytecode_index);
    if (!frame->metadata)
        return;
    LINE(listing, "\tBytecode index = %" PRId32 ", inlineDepth = %" PRIu32 ", PC offset = " WIDE, frame->bytecode_index,
         frame->inline_depth, frame->pc - GET(vm, &reader, frame->metadata, J9JITExceptionTable, startPC));
}

static void print_register_map(const struct listing *listing, const struct stack_frame *frame)
{
    struct reader reader = reader_of(listing->shell->vm->core);
    const struct jit_maps maps = read_jit_maps(listing->shell->vm, &reader, frame->metadata, frame->pc);
    if (maps.slot_bits && reader.status == READ_OK)
        LINE(listing, "\tJIT-RegisterMap = " WIDE, (uint64_t)maps.register_bits);
}

static void print_frame(const struct listing *listing, const struct stack_frame *frame)
{
    struct vm *vm = listing->shell->vm;
    struct reader reader = reader_of(vm->core);
    const struct java_method *method = frame->method;
    const bool has_pool =
        method && (frame->metadata || frame->kind == FRAME_BYTECODE || frame->kind == FRAME_JIT_JNI_CALL);
    const uint64_t pool =
        has_pool ? GET(vm, &reader, method->address, J9Method, constantPool) & ~(uint64_t)POOL_FLAG_BITS : 0;
    const char *name =
        frame->called_from_jit ? frame_names[frame->kind].called_from_jit : frame_names[frame->kind].full;
    if (frame->metadata) {
        LINE(listing,
             "%s frame: bp = " WIDE ", pc = " WIDE ", unwindSP = " WIDE ", cp = " WIDE ", arg0EA = " WIDE
             ", jitInfo = " WIDE,
             name, frame->bp, frame->pc, frame->sp, pool, frame->kind == FRAME_INLINED ? 0 : frame->arg0,
             frame->metadata);
    } else {
        LINE(listing,
             "%s frame: bp = " WIDE ", sp = " WIDE ", pc = " WIDE ", cp = " WIDE ", arg0EA = " WIDE ", flags = " WIDE,
             name, frame->bp, frame->sp, frame->pc, pool, frame->arg0, frame->flags);
    }
    if (method)
        LINE(listing, "\tMethod: %s.%s%s !j9method " WIDE, method->class->name, method->name, method->signature,
             method->address);
    if (listing->detail == WITH_SLOTS) {
        print_position(listing, frame);
        print_slots(listing, frame);
        if (frame->kind == FRAME_COMPILED)
            print_register_map(listing, frame);
    }
}

static void print_brief_frame(const struct listing *listing, const struct stack_frame *frame)
{
    const struct java_method *method = frame->method;
    if (method)
        LINE(listing, "\t!j9method " WIDE "   %s.%s%s", method->address, method->class->name, method->name,
             method->signature);
    else
        LINE(listing, "\t                        %s frame", frame_names[frame->kind].brief);
}

static void print_heading(const struct listing *listing, const struct stack_state *state)
{
    const unsigned flags = WALK_RECORDS_PC | (listing->detail == WITH_SLOTS ? WALK_ITERATES_SLOTS : 0U) |
                           (state && state->in_compiled_code ? WALK_STARTS_IN_JIT : 0U);
    LINE(listing, "*** BEGIN STACK WALK, flags = %08x walkThread = " WIDE " ***", flags, listing->owner);
    if (flags & WALK_STARTS_IN_JIT)
        LINE(listing, "\tSTART_AT_JIT_FRAME");
    if (flags & WALK_ITERATES_SLOTS)
        LINE(listing, "\tITERATE_O_SLOTS");
    LINE(listing, "\tRECORD_BYTECODE_PC_OFFSET");
    if (state)
        LINE(listing,
             "Initial values: walkSP = " WIDE ", PC = " WIDE ", literals = " WIDE ", A0 = " WIDE ", j2iFrame = " WIDE
             ", decomp = " WIDE,
             state->sp, state->pc, state->literals, state->arg0, state->j2i_frame, state->decompilations);
}

/* `state` is where the walk started, or nullptr. */
static bool print_stack(const struct listing *listing, const struct stack_state *state, const struct java_stack *stack)
{
    struct shell *shell = listing->shell;
    if (listing->detail != METHODS_ONLY)
        print_heading(listing, state);
    for (size_t i = 0; i < stack->frames.count && should_continue(shell); i++)
        (listing->detail == METHODS_ONLY ? print_brief_frame : print_frame)(listing, &stack->frames.items[i]);
    if (stack->is_stale)
        LINE(listing, "The thread was running, so this stack may be out of date.");
    if (stack->reader.status != READ_OK) {
        shell_print_line(shell, "Stack walk result: %s (%s)",
                         stack->reader.status == READ_INVALID ? "STACK_CORRUPT" : "INCOMPLETE",
                         reader_failure(&stack->reader, shell->arena));
        return SHELL_FAIL(shell, "the walk ended early: %s", reader_failure(&stack->reader, shell->arena));
    }
    if (listing->detail != METHODS_ONLY) {
        LINE(listing, "<end of stack>");
        LINE(listing, "*** END STACK WALK (rc = NONE) ***");
    }
    return true;
}

struct java_stack stack_of_thread(struct shell *shell, const struct vm_thread *thread, struct arena *arena)
{
    return thread_java_stack(shell->vm, thread, find_thread_registers(shell_crash(shell), thread), arena);
}

static struct stack_state in_compiled_code(struct stack_state state, uint64_t sp, uint64_t pc)
{
    state.in_compiled_code = true;
    state.sp = sp;
    state.pc = pc;
    state.literals = state.arg0 = 0;
    return state;
}

bool print_thread_stack(struct shell *shell, const struct vm_thread *thread, bool with_slots)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    struct reader reader = reader_of(shell->vm->core);
    struct stack_state state = read_thread_state(shell->vm, &reader, thread->address);
    const struct java_stack stack = stack_of_thread(shell, thread, &arena);
    /* The walk started from the registers, and not from the thread's own record. */
    if (stack.frames.count && stack.frames.items[0].metadata)
        state = in_compiled_code(state, stack.frames.items[0].sp, stack.frames.items[0].pc);
    const struct listing listing = {shell, thread->address, with_slots ? WITH_SLOTS : METHODS_ONLY};
    return print_stack(&listing, reader.status == READ_OK ? &state : nullptr, &stack);
}

const struct vm_thread *thread_named_by(struct shell *shell, const char *text)
{
    uint64_t address;
    if (!parse_number(shell, text, 10, &address))
        return nullptr;
    const struct vm_thread *thread = thread_at(shell->vm, address);
    if (!thread)
        refuse_address(shell, address, "J9VMThread");
    return thread;
}

enum { JIT_VALUES = 2, INTERPRETER_VALUES = 4 };

/* THREAD, then `count` values, and then perhaps a J9VMEntryLocalStorage. */
static bool walk_from_values(struct shell *shell, size_t count, enum detail detail)
{
    struct vm *vm = shell->vm;
    const j9t_texts parts = comma_list(shell, 0);
    uint64_t values[INTERPRETER_VALUES + 1] = {0};
    if (parts.count != count + 1 && parts.count != count + 2)
        return SHELL_FAIL(shell, "usage: %s THREAD,%s[,ELS]", shell->name,
                          count == JIT_VALUES ? "SP,PC" : "SP,A0,PC,LITERALS");
    const struct vm_thread *thread = thread_named_by(shell, parts.items[0]);
    for (size_t i = 1; i < parts.count; i++)
        if (!thread || !parse_number(shell, parts.items[i], 10, &values[i - 1]))
            return false;
    struct reader reader = reader_of(vm->core);
    struct stack_state state = read_thread_state(vm, &reader, thread->address);
    if (count == JIT_VALUES && !jit_metadata_at(vm, values[1]))
        return refuse_address(shell, values[1], "compiled method");
    if (count == JIT_VALUES) {
        state = in_compiled_code(state, values[0], values[1]);
    } else {
        state.sp = values[0];
        state.arg0 = values[1];
        state.pc = values[2];
        state.literals = values[3];
    }
    if (values[count]) {
        state.i2j_state = AT(vm, values[count], J9VMEntryLocalStorage, i2jState);
        state.older_entry_storage = GET(vm, &reader, values[count], J9VMEntryLocalStorage, oldEntryLocalStorage);
    }
    if (!check_read(shell, &reader))
        return false;
    const struct java_stack stack = walk_java_stack(vm, state, shell->arena);
    return print_stack(&(struct listing){shell, thread->address, detail}, &state, &stack);
}

static bool walk_thread(struct shell *shell, enum detail detail)
{
    if (comma_list(shell, 0).count > 1)
        return walk_from_values(shell, INTERPRETER_VALUES, detail);
    const struct vm_thread *thread = thread_named_by(shell, word_at(shell, 0));
    return thread && print_thread_stack(shell, thread, detail == WITH_SLOTS);
}

static bool walk_continuation(struct shell *shell, enum detail detail)
{
    uint64_t continuation;
    if (!address_word(shell, 0, &continuation))
        return false;
    const struct java_stack stack = continuation_java_stack(shell->vm, continuation, shell->arena);
    return print_stack(&(struct listing){shell, continuation, detail}, nullptr, &stack);
}

bool run_stack(struct shell *shell)
{
    return walk_thread(shell, METHODS_ONLY);
}

bool run_stackslots(struct shell *shell)
{
    return walk_thread(shell, WITH_SLOTS);
}

bool run_jitstack(struct shell *shell)
{
    return walk_from_values(shell, JIT_VALUES, WITH_FRAMES);
}

bool run_jitstackslots(struct shell *shell)
{
    return walk_from_values(shell, JIT_VALUES, WITH_SLOTS);
}

bool run_continuationstack(struct shell *shell)
{
    return walk_continuation(shell, METHODS_ONLY);
}

bool run_continuationstackslots(struct shell *shell)
{
    return walk_continuation(shell, WITH_SLOTS);
}
