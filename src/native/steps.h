/* The ways to get from a frame to its caller, for unwind.c. */
#pragma once

#include "native/image.h"
#include "native/unwind.h"

struct frame_state {
    struct registers registers;
    enum j9t_trust trust;
    uint64_t return_slot; /* where the pc was read from, or 0 */
    bool is_interrupted;  /* the pc is the next instruction to run, not a return address */
    uint8_t doubt;        /* more than 0 while it rests on a word that may be left over from an earlier call */
    bool sp_is_inexact;   /* only a lower bound */
};

struct walk {
    struct native *native;
    const struct cpu *cpu;
    struct java_stack_range java_stack;
};

/* A trail of finished calls is soon overwritten, so after this many sound steps the walk is taken to be back on track.
 */
enum { STEPS_IN_DOUBT = 8 };

enum step { STEP_FAILED, STEP_MADE, STEP_OUTERMOST };

/* cfi.c */
bool has_unwind_rules(struct native *native, uint64_t address);
enum step step_by_cfi(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret);

/* scan.c */
bool step_by_link(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret);
bool step_by_chain(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret);
bool step_by_scan(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret);
bool step_over_signal(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret);

/* calls.c */
enum call_kind { CALL_UNREADABLE, CALL_NONE, CALL_INDIRECT, CALL_DIRECT };
/*
 * What comes before a supposed return address. A direct call's target is followed through the PLT. AArch64's bl sets
 * `target_ret` too, but counts as indirect, since the target may be a PLT entry or a veneer.
 */
enum call_kind call_before(struct native *native, uint64_t address, uint64_t *target_ret);
/* Takes off the signature that AArch64 may put in a return address. */
uint64_t plain_address(const struct cpu *cpu, uint64_t address);

static inline uint64_t pc_of(const struct walk *walk, const struct frame_state *frame)
{
    return frame->registers.value[walk->cpu->pc];
}

static inline uint64_t sp_of(const struct walk *walk, const struct frame_state *frame)
{
    return frame->registers.value[walk->cpu->sp];
}

/* An address inside the instruction that the frame is at. */
static inline uint64_t place_of(const struct walk *walk, const struct frame_state *frame)
{
    return pc_of(walk, frame) - !frame->is_interrupted;
}

static inline bool is_any_code(struct native *native, uint64_t address)
{
    return native_is_code(native, address) || native_is_generated_code(native, address);
}

/* For a step that is sound if the frame that it starts from is. */
static inline void inherit_trust(const struct frame_state *frame, enum j9t_trust trust, struct frame_state *caller)
{
    caller->trust = frame->doubt ? J9T_TRUST_SCAN : trust;
    caller->doubt = frame->doubt ? frame->doubt - 1 : 0;
}
