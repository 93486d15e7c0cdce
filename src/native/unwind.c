#include "native/unwind.h"

#include "core/shrunk.h"
#include "native/steps.h"

/* Whether the frames have an end of their own, as with glibc's clone on POWER, where the tables do not mark it. */
static bool is_outermost(const struct walk *walk, const struct frame_state *frame)
{
    uint64_t back_chain;
    return walk->cpu->elf_machine == EM_PPC64 && peek_word(walk->native->core, sp_of(walk, frame), &back_chain) &&
           !back_chain && !walk->native->core->is_shrunk;
}

/* Whether the tables lead from this frame to a direct call of its own function. */
static bool is_confirmed_by_caller(const struct walk *walk, const struct frame_state *frame)
{
    struct frame_state caller;
    uint64_t start, target;
    return native_function_start(walk->native, place_of(walk, frame), &start) &&
           step_by_cfi(walk, frame, &caller) == STEP_MADE &&
           call_before(walk->native, pc_of(walk, &caller), &target) == CALL_DIRECT && target == start;
}

/*
 * The tables say where a return address belongs, but on a corrupt stack something else may be there. A computed return
 * address follows no call either: libffi on s390x has one below every interpreted JNI call.
 */
static bool is_overwritten(const struct walk *walk, const struct frame_state *frame)
{
    uint64_t target;
    struct frame_state interrupted;
    return call_before(walk->native, pc_of(walk, frame), &target) == CALL_NONE &&
           native_is_code(walk->native, pc_of(walk, frame)) && !step_over_signal(walk, frame, &interrupted) &&
           !is_confirmed_by_caller(walk, frame);
}

static bool step(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    if (step_over_signal(walk, frame, caller_ret))
        return true;
    if (native_is_generated_code(walk->native, pc_of(walk, frame)) || is_outermost(walk, frame))
        return false;
    const enum step by_tables = step_by_cfi(walk, frame, caller_ret);
    if (by_tables == STEP_OUTERMOST || (by_tables == STEP_MADE && !is_overwritten(walk, caller_ret)))
        return by_tables == STEP_MADE;
    return step_by_link(walk, frame, caller_ret) || step_by_chain(walk, frame, caller_ret) ||
           step_by_scan(walk, frame, caller_ret);
}

/* A shrunk core lacks the code and the saved registers that unwinding takes, so it lists the frames instead. */
static j9t_native_stack replay(struct native *native, const struct kept_stack *kept)
{
    j9t_native_stack stack = {0};
    FOR_EACH(frame, kept->frames) {
        const bool is_trampoline = stack.count + 1 < kept->frames.count && frame[1].trust == J9T_TRUST_CONTEXT;
        struct j9t_native_frame described =
            native_describe(native, frame->pc, frame->trust != J9T_TRUST_CONTEXT && !is_trampoline);
        /* With the code at hand, the original has ruled that guess out. */
        if (described.symbol_is_inferred && !frame->symbol_is_inferred) {
            described.symbol = nullptr;
            described.symbol_offset = (struct j9t_number){0};
        }
        described.symbol_is_inferred = frame->symbol_is_inferred;
        described.trust = frame->trust;
        PUSH(native->arena, stack, described);
    }
    return stack;
}

j9t_native_stack native_unwind(struct native *native, const struct registers *registers,
                               struct java_stack_range java_stack)
{
    const struct walk walk = {native, native->core->cpu, java_stack};
    j9t_native_stack stack = {0};
    if (!has_register(registers, walk.cpu->pc))
        return stack;
    const struct kept_stack *kept = shrunk_stack_from(native->core, registers);
    if (kept)
        return replay(native, kept);
    struct frame_state frame = {.registers = *registers, .trust = J9T_TRUST_CONTEXT, .is_interrupted = true};
    struct map signals_passed = {0};
    for (;;) {
        struct frame_state caller;
        const bool has_caller = has_register(&frame.registers, walk.cpu->sp) && step(&walk, &frame, &caller);
        /* A handler returns to the start of a trampoline, not to the end of a call. */
        const bool is_trampoline = has_caller && caller.is_interrupted;
        PUSH(native->arena, stack,
             native_describe(native, pc_of(&walk, &frame), !frame.is_interrupted && !is_trampoline))
            ->trust = frame.trust;
        /* Every other step goes up the stack, so only damaged signal frames can make a loop. */
        if (!has_caller || (is_trampoline && !map_add(&signals_passed, sp_of(&walk, &frame))))
            break;
        if (stack.count == MAX_NATIVE_FRAME_COUNT) {
            report_warning(native->diagnostics, "native-stack-too-deep", "A native stack is cut after %d frames.",
                           MAX_NATIVE_FRAME_COUNT);
            break;
        }
        /* The one word of the frame that `shrink` is to keep. */
        struct reader reader = reader_of(native->core);
        if (caller.return_slot)
            read_u64(&reader, caller.return_slot);
        frame = caller;
    }
    map_deinit(&signals_passed);
    return stack;
}
