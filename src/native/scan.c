/* Steps that need no unwind tables. Stacks are full of return addresses from finished calls, so each is weighed. */
#include "core/signals.h"
#include "native/steps.h"
#include "util/text.h"

enum {
    LARGEST_FRAME = 256 * 1024,
    FARTHEST_BETTER_SLOT = 8 * 1024,
    MAX_ROUTINE_SIZE = 16 * 1024, /* in assembly, with no tables */
    STEPS_LOOKED_AHEAD = 3,
    PAGE = 4096,
    POWER_SAVED_LINK = 16,
    POWER_SMALLEST_FRAME = 32,
    Z_SAVED_LINK = 112,
    Z_SMALLEST_FRAME = 160,
};

enum weight { REJECTED, POSSIBLE, CONFIRMED, TRAMPOLINE };

static bool is_x86(const struct walk *walk)
{
    return walk->cpu->elf_machine == EM_X86_64;
}

static bool on_java_stack(const struct walk *walk, uint64_t address)
{
    return address >= walk->java_stack.start && address < walk->java_stack.end;
}

static uint64_t word_at(const struct walk *walk, uint64_t address)
{
    return peek_integer(walk->native->core, address, 8);
}

static bool lies_just_above(uint64_t address, uint64_t floor)
{
    return address - floor < LARGEST_FRAME && address % 8 == 0;
}

static bool may_be_return_address(const struct walk *walk, uint64_t address)
{
    uint64_t target;
    return is_any_code(walk->native, address) && call_before(walk->native, address, &target) != CALL_NONE;
}

static bool frame_after_signal(const struct walk *walk, uint64_t sp, struct frame_state *caller_ret)
{
    struct signal_frame signal;
    if (!signal_frame_at(walk->native->core, sp, &signal))
        return false;
    *caller_ret =
        (struct frame_state){.registers = signal.registers, .trust = J9T_TRUST_CONTEXT, .is_interrupted = true};
    return true;
}

bool step_over_signal(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    const uint64_t sp = sp_of(walk, frame);
    if (frame->is_interrupted)
        return false;
    if (!frame->sp_is_inexact)
        return frame_after_signal(walk, sp, caller_ret);
    /* AArch64's kernel puts a frame record above its frame, with the interrupted x29 and x30. */
    const struct cpu *cpu = walk->cpu;
    const uint64_t record = frame->registers.value[cpu->frame_pointer];
    for (uint64_t at = round_up(sp, 16); lies_just_above(record, at + 512); at += 16)
        if (frame_after_signal(walk, at, caller_ret) &&
            caller_ret->registers.value[cpu->frame_pointer] == word_at(walk, record) &&
            caller_ret->registers.value[cpu->link] == word_at(walk, record + 8))
            return true;
    return false;
}

/* The caller's registers, if its return address is in the slot. False if the words around it say otherwise. */
static bool caller_at_slot(const struct walk *walk, const struct frame_state *frame, uint64_t slot,
                           struct frame_state *caller_ret)
{
    const struct cpu *cpu = walk->cpu;
    *caller_ret = (struct frame_state){.trust = J9T_TRUST_SCAN, .return_slot = slot, .doubt = STEPS_IN_DOUBT};
    struct registers *registers = &caller_ret->registers;
    set_register(registers, cpu->pc, plain_address(cpu, word_at(walk, slot)));
    set_register(registers, cpu->sp, slot + 8);
    const uint64_t below = word_at(walk, slot - 8);
    const bool is_free_form = on_java_stack(walk, slot) || walk->native->core->is_shrunk;
    switch (cpu->elf_machine) {
    case EM_X86_64:
        /* rbp was pushed first, or else has probably been left alone. */
        set_register(registers, cpu->frame_pointer,
                     lies_just_above(below, slot) ? below : frame->registers.value[cpu->frame_pointer]);
        return true;
    case EM_AARCH64:
        set_register(registers, cpu->frame_pointer, below);
        caller_ret->sp_is_inexact = true;
        return is_free_form || !below || lies_just_above(below, slot);
    case EM_PPC64:
        set_register(registers, cpu->sp, slot - POWER_SAVED_LINK);
        return is_free_form || lies_just_above(word_at(walk, slot - POWER_SAVED_LINK), slot);
    default:
        /* r14 and r15 are saved side by side, in the caller's frame. */
        set_register(registers, cpu->sp, slot - Z_SAVED_LINK);
        return is_free_form || word_at(walk, slot + 8) == slot - Z_SAVED_LINK;
    }
}

static uint64_t chained_slot(const struct walk *walk, const struct frame_state *frame)
{
    const uint64_t sp = sp_of(walk, frame);
    if (walk->cpu->elf_machine == EM_PPC64)
        return lies_just_above(word_at(walk, sp), sp + 8) ? word_at(walk, sp) + POWER_SAVED_LINK : 0;
    if (!has_register(&frame->registers, walk->cpu->frame_pointer))
        return 0;
    const uint64_t record = frame->registers.value[walk->cpu->frame_pointer];
    return lies_just_above(record, sp) ? record + 8 : 0;
}

/*
 * On AArch64, the interpreter's entry routine saves x29 and x30 without pointing x29 to them, so the chain omits its
 * caller. Returns the slot of the x30 in such a pair, or 0.
 */
static uint64_t find_unlinked_slot(const struct walk *walk, const struct frame_state *frame)
{
    if (walk->cpu->elf_machine != EM_AARCH64 || frame->sp_is_inexact || !chained_slot(walk, frame))
        return 0;
    const uint64_t sp = sp_of(walk, frame), record = frame->registers.value[walk->cpu->frame_pointer];
    for (uint64_t pair = sp; pair < record && pair - sp < FARTHEST_BETTER_SLOT; pair += 8) {
        uint64_t target = 0;
        if (word_at(walk, pair) == record &&
            call_before(walk->native, plain_address(walk->cpu, word_at(walk, pair + 8)), &target) == CALL_INDIRECT &&
            target && place_of(walk, frame) - target < MAX_ROUTINE_SIZE && !has_unwind_rules(walk->native, target))
            return pair + 8;
    }
    return 0;
}

/* Not on x86-64, where most code keeps no frame pointer, and the chain would skip those frames without a sign. */
bool step_by_chain(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    const uint64_t slot = is_x86(walk) ? 0 : find_unlinked_slot(walk, frame) ?: chained_slot(walk, frame);
    if (!slot)
        return false;
    caller_at_slot(walk, frame, slot, caller_ret);
    inherit_trust(frame, J9T_TRUST_FRAME_POINTER, caller_ret);
    return is_any_code(walk->native, pc_of(walk, caller_ret));
}

/* For a frame that has not been set up: after a call to a wild address, or in a leaf. */
bool step_by_link(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    struct native *native = walk->native;
    const struct cpu *cpu = walk->cpu;
    const bool is_wild = !is_any_code(native, pc_of(walk, frame));
    if (!frame->is_interrupted || (is_x86(walk) && !is_wild))
        return false;
    *caller_ret = (struct frame_state){.registers = frame->registers, .trust = J9T_TRUST_SCAN};
    if (is_x86(walk)) {
        caller_ret->return_slot = sp_of(walk, frame);
        set_register(&caller_ret->registers, cpu->sp, caller_ret->return_slot + 8);
    }
    const uint64_t link = is_x86(walk) ? word_at(walk, caller_ret->return_slot) : frame->registers.value[cpu->link];
    const uint64_t pc = plain_address(cpu, link);
    set_register(&caller_ret->registers, cpu->pc, pc);
    if (is_wild)
        return may_be_return_address(walk, pc);
    /* The function may have a frame after all. Then the register is saved there, or is left from a call of its own. */
    caller_ret->sp_is_inexact = cpu->elf_machine == EM_AARCH64;
    const struct symbol *own = native_symbol_at(native, pc_of(walk, frame));
    const struct symbol *linked = native_symbol_at(native, pc - 1);
    struct frame_state saved;
    return may_be_return_address(walk, pc) && !(own && linked && own->address == linked->address) &&
           !((step_by_chain(walk, frame, &saved) || step_by_scan(walk, frame, &saved)) && pc_of(walk, &saved) == pc);
}

/* Where the code cannot be read, only the conventions are left to go by. */
static enum weight weigh_unread(const struct walk *walk, const struct frame_state *frame, uint64_t slot, uint64_t pc)
{
    const struct image *image = image_at(walk->native, pc);
    if (!image)
        return on_java_stack(walk, slot) || walk->native->core->is_shrunk ? POSSIBLE : REJECTED;
    if (!is_x86(walk) || walk->native->core->is_shrunk || slot == chained_slot(walk, frame))
        return POSSIBLE;
    /* Calls are made with an aligned stack, and compilers align the functions that pointers point to. */
    const bool is_on_top = frame->is_interrupted && slot == sp_of(walk, frame);
    if (slot % 16 != 8 && !is_on_top && !on_java_stack(walk, slot))
        return REJECTED;
    return pc % 16 || image->owner == J9T_OWNER_THIRD_PARTY ? POSSIBLE : REJECTED;
}

static enum weight weigh_direct_call(const struct walk *walk, const struct frame_state *frame, uint64_t pc,
                                     uint64_t target)
{
    struct native *native = walk->native;
    const uint64_t callee = place_of(walk, frame);
    const struct image *image = image_at(native, pc);
    const struct image *callee_image = image_at(native, callee);
    const bool is_nearby = image_at(native, target) == callee_image;
    const struct symbol *called = is_nearby ? native_symbol_at(native, target) : nullptr;
    if (called && called->size && called->address == target)
        return callee - target < called->size ? CONFIRMED : REJECTED;
    /* Without symbols, the tables still show that an assembly routine is not the compiled function that was called. */
    if (is_nearby && has_unwind_rules(native, target) && !has_unwind_rules(native, callee))
        return REJECTED;
    /* The interpreter's routines and the JIT's helpers jump to one another, and share one frame. */
    if (callee_image && callee_image->owner == J9T_OWNER_JDK && native_has_code(native, callee) &&
        !has_unwind_rules(native, callee) && !has_unwind_rules(native, target))
        return callee - target < MAX_ROUTINE_SIZE ? CONFIRMED : POSSIBLE;
    /* It called something else, which can only have jumped here. A third party's frame is too telling to lose. */
    return is_nearby || !callee_image || (image && image->owner == J9T_OWNER_THIRD_PARTY) ? POSSIBLE : REJECTED;
}

/* The JDK calls the C library all the time, and is called by it only to start a thread or to handle a signal. */
static bool is_library_debris(const struct walk *walk, const struct frame_state *frame,
                              const struct frame_state *candidate)
{
    const struct image *callee = image_at(walk->native, place_of(walk, frame));
    const struct image *image = image_at(walk->native, place_of(walk, candidate));
    if (!callee || !image || callee->owner != J9T_OWNER_JDK || image->owner != J9T_OWNER_SYSTEM)
        return false;
    struct frame_state caller;
    return step_by_cfi(walk, candidate, &caller) == STEP_MADE && image_at(walk->native, pc_of(walk, &caller)) != image;
}

/* The loader binds a symbol on the stack of its first caller. What that leaves unwinds well, past the true frames. */
static bool is_binding_debris(const struct walk *walk, const struct frame_state *frame,
                              const struct frame_state *candidate)
{
    const struct image *loader = image_at(walk->native, place_of(walk, candidate));
    if (!loader || loader->owner != J9T_OWNER_SYSTEM || !starts_with(loader->module.name, "ld") ||
        image_at(walk->native, place_of(walk, frame)) == loader)
        return false;
    struct frame_state inner = *candidate, outer;
    for (int i = 0; i < STEPS_IN_DOUBT && step_by_cfi(walk, &inner, &outer) == STEP_MADE; i++, inner = outer) {
        const struct image *client = image_at(walk->native, pc_of(walk, &outer));
        /* When it runs constructors or destructors, it was called by the C library or by nobody. */
        if (client != loader)
            return !client || client->owner != J9T_OWNER_SYSTEM;
    }
    return false;
}

/* Whether the frames that the tables give from here on make sense. Those of finished calls are soon overwritten. */
static bool leads_on(const struct walk *walk, const struct frame_state *candidate)
{
    struct frame_state frame = *candidate;
    for (int i = 0; i < STEPS_LOOKED_AHEAD; i++) {
        struct frame_state caller;
        if (frame.sp_is_inexact || !has_unwind_rules(walk->native, place_of(walk, &frame)) ||
            step_over_signal(walk, &frame, &caller))
            break;
        const enum step step = step_by_cfi(walk, &frame, &caller);
        if (step != STEP_MADE)
            return step == STEP_OUTERMOST;
        frame = caller;
        if (!may_be_return_address(walk, pc_of(walk, &frame)) && !step_over_signal(walk, &frame, &caller))
            return false;
    }
    return true;
}

static enum weight weigh(const struct walk *walk, const struct frame_state *frame, uint64_t slot,
                         struct frame_state *caller_ret)
{
    const uint64_t pc = plain_address(walk->cpu, word_at(walk, slot));
    if (!is_any_code(walk->native, pc) || !caller_at_slot(walk, frame, slot, caller_ret))
        return REJECTED;
    struct frame_state interrupted;
    if (!caller_ret->sp_is_inexact && step_over_signal(walk, caller_ret, &interrupted))
        return TRAMPOLINE;
    uint64_t target = 0;
    const enum call_kind call = call_before(walk->native, pc, &target);
    const enum weight weight = call == CALL_UNREADABLE ? weigh_unread(walk, frame, slot, pc)
                               : call == CALL_DIRECT   ? weigh_direct_call(walk, frame, pc, target)
                               : call == CALL_INDIRECT ? POSSIBLE
                                                       : REJECTED;
    if (weight == REJECTED || !leads_on(walk, caller_ret))
        return REJECTED;
    return is_library_debris(walk, frame, caller_ret) || is_binding_debris(walk, frame, caller_ret) ? REJECTED : weight;
}

/* A stack that has overflowed goes on through several mappings, so their borders alone do not end it. */
static bool is_past_stack(const struct walk *walk, uint64_t start, uint64_t slot)
{
    const struct core *core = walk->native->core;
    if (on_java_stack(walk, start))
        return !on_java_stack(walk, slot);
    /* The thread's control block, which starts with its own address, lies above its stack. */
    if (is_x86(walk) && slot % 64 == 0 && word_at(walk, slot) == slot && word_at(walk, slot + 16) == slot)
        return true;
    if (slot % PAGE || slot == start)
        return false;
    const struct segment *segment = core_segment_at(core, slot);
    const struct file_mapping *file = core_mapping_at(core, slot);
    return !segment || !(segment->flags & PF_R) || (file && !core_mapping_at(core, start));
}

/* POWER and s390x save a return address in the caller's frame, above the least that the callee's can be. */
static uint64_t first_slot(const struct walk *walk, const struct frame_state *frame)
{
    const uint64_t sp = round_up(sp_of(walk, frame), 8);
    switch (walk->cpu->elf_machine) {
    case EM_PPC64:
        return sp + POWER_SMALLEST_FRAME + POWER_SAVED_LINK;
    case EM_S390:
        return sp + Z_SMALLEST_FRAME + Z_SAVED_LINK;
    default:
        return sp;
    }
}

bool step_by_scan(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    const uint64_t start = first_slot(walk, frame);
    /* A call can be matched with its callee only where the code is there to read. */
    const bool can_confirm =
        (is_x86(walk) || walk->cpu->elf_machine == EM_S390) && native_has_code(walk->native, place_of(walk, frame));
    uint64_t reach = LARGEST_FRAME;
    bool found = false;
    for (uint64_t slot = start; slot - start < reach && !is_past_stack(walk, start, slot); slot += 8) {
        struct frame_state caller;
        const enum weight weight = weigh(walk, frame, slot, &caller);
        if (found && weight == TRAMPOLINE)
            break;
        if (weight == REJECTED || (found && weight != CONFIRMED))
            continue;
        found = true;
        *caller_ret = caller;
        if (weight == CONFIRMED)
            inherit_trust(frame, J9T_TRUST_SCAN, caller_ret);
        if (weight != POSSIBLE || !can_confirm || on_java_stack(walk, slot))
            break;
        reach = slot - start + FARTHEST_BETTER_SLOT;
    }
    if (found && !frame->doubt && caller_ret->return_slot == chained_slot(walk, frame))
        inherit_trust(frame, J9T_TRUST_FRAME_POINTER, caller_ret);
    return found && (sp_of(walk, caller_ret) > sp_of(walk, frame) || frame->is_interrupted);
}
