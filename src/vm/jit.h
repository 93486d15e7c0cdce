/* The JIT's metadata: which method a compiled address belongs to, and what was inlined there. */
#pragma once

#include "vm/vm.h"

/* The J9JITExceptionTable of the compiled body that holds the address, or 0. */
uint64_t jit_metadata_at(const struct vm *vm, uint64_t pc);
/* Bodies, and also stubs and trampolines. */
bool is_in_code_cache(const struct vm *vm, uint64_t address);
/* Whether compiled code returns to the interpreter through this address. */
bool is_return_to_interpreter(const struct vm *vm, uint64_t pc);

/* A place in the bytecodes of the outer method, or of one that is inlined in it. */
struct jit_position {
    int32_t site; /* the inlined call site whose method this is; negative for the outer method */
    int32_t bytecode_index;
};

struct jit_maps {
    bool is_found;
    struct jit_position position;
    uint32_t register_saves; /* which preserved registers the frame has saved, and where */
    uint32_t register_bits;  /* which registers hold references */
    uint64_t slot_bits;      /* a bit for each mapped slot that holds a reference; 0 without a full map */
    uint64_t monitor_bits;   /* the same for slots whose object is locked; 0 if there are none */
    uint32_t slot_count;     /* how many bits that is */
};

/* `return_address` follows the call. For a fault, add 1 to the pc. */
struct jit_maps read_jit_maps(const struct vm *vm, struct reader *reader, uint64_t metadata, uint64_t return_address);
/* Gives the J9Method of `position->site`, and moves the position to where that was called. */
uint64_t step_out_of_site(const struct vm *vm, struct reader *reader, uint64_t metadata, struct jit_position *position);
/* The address of the slot that a map's bit stands for, in the frame whose base is `bp`. */
uint64_t jit_mapped_slot(const struct vm *vm, struct reader *reader, uint64_t metadata, uint64_t bp, uint32_t bit);
