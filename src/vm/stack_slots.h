/* The slots of a Java frame, and which of them the collector takes for references. Registers are not included. */
#pragma once

#include "vm/stack.h"

enum slot_area {
    AREA_LOCALS,          /* of a bytecode frame, arguments first */
    AREA_LOCK,            /* the object that a synchronized method has locked, or that Object.<init> constructs */
    AREA_OPERANDS,        /* what is pending on the operand stack */
    AREA_ARGUMENTS,       /* of a native method */
    AREA_PUSHES,          /* references that the VM pushed */
    AREA_JNI_REFERENCES,  /* once the stack has grown, an odd one points to the true slot in the old stack */
    AREA_SAVED_EXCEPTION, /* in a resolve frame */
    AREA_JIT_ARGUMENTS,
    AREA_JIT_TEMPORARIES,
};

struct slot_run {
    enum slot_area area;
    uint64_t first;
    bool goes_down; /* the slots that follow the first lie below it */
    uint32_t count;
    const char *types; /* for each slot O (a reference) or I; nullptr if that is not known, as without bytecodes */
};
typedef LIST(struct slot_run) slot_runs;

slot_runs frame_slots(const struct vm *vm, const struct stack_frame *frame, struct arena *arena);

static inline uint64_t slot_address(const struct slot_run *run, uint32_t index)
{
    return run->goes_down ? run->first - (uint64_t)index * SLOT : run->first + (uint64_t)index * SLOT;
}
