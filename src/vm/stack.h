/* The one walker of Java stacks, through interpreted, compiled and inlined frames. stack_start.h starts it. */
#pragma once

#include "vm/jit.h"
#include "vm/methods.h"

enum frame_kind {
    FRAME_BYTECODE,
    FRAME_SPECIAL, /* no method */
    FRAME_METHOD,  /* the VM works on a method's behalf */
    FRAME_NATIVE,  /* a native that is built into the VM; without a method, the bottom of a stack */
    FRAME_JNI_NATIVE,
    FRAME_JIT_JNI_CALL, /* a JNI native that compiled code called directly */
    FRAME_JIT_RESOLVE,  /* compiled code called a helper */
    FRAME_METHOD_TYPE,
    FRAME_CALL_IN, /* native code called Java */
    FRAME_COMPILED,
    FRAME_INLINED, /* it shares the pc and the slots of the compiled frame that follows */
};

struct stack_frame {
    enum frame_kind kind;
    const struct java_method *method; /* nullptr if the frame has none, or it was unloaded */
    int32_t bytecode_index;           /* negative if there is none */
    uint64_t pc;
    uint64_t sp, bp; /* the frame's lowest word, and the highest of its fixed part */
    uint64_t arg0;   /* its first argument, above bp; locals and the other arguments lie between */
    uint64_t flags;
    uint64_t metadata; /* of a compiled or inlined frame */
    uint32_t inline_depth;
    bool has_lock_slot;   /* a bytecode frame whose word above bp is the locked or constructed object */
    bool called_from_jit; /* a bytecode frame with a J9SFJ2IFrame, or a method frame of a JIT transition */
    bool is_invisible;    /* Java's own stack traces leave it out */
};

/* The registers of the interpreter, as a thread or a continuation keeps them. */
struct stack_state {
    uint64_t sp, pc, literals, arg0;
    uint64_t j2i_frame;
    uint64_t decompilations;
    uint64_t older_entry_storage; /* the J9VMEntryLocalStorage that holds below the next call-in frame */
    uint64_t i2j_state;           /* where the interpreter goes on when compiled code returns */
    uint64_t low, high;           /* the stack's bounds */
    bool in_compiled_code;        /* `pc` is a return address there, and `sp` the lowest word of that frame */
};

struct java_stack {
    LIST(struct stack_frame) frames; /* innermost first */
    struct reader reader;            /* READ_OK if the walk reached the bottom; else why it did not */
    bool is_stale;                   /* the thread was running, and has moved on from this */
};

struct java_stack walk_java_stack(struct vm *vm, struct stack_state state, struct arena *arena);

/* The frames that a Java stack trace would show, as a report has them. */
j9t_java_stack describe_java_stack(struct vm *vm, const struct java_stack *stack, struct arena *arena);
/* Adds a diagnostic if the walk ended early. That is no damage where the thread was running. */
void report_unfinished_stack(const struct vm *vm, const struct java_stack *stack, const char *thread_name);
