/* Machine code as text, for any of the CPUs that we read. Code comes from the core, or else from a matching file. */
#pragma once

#include "native/native.h"

struct instruction {
    uint64_t address;
    uint32_t size;
    const char *bytes; /* in hex */
    const char *mnemonic, *operands;
    struct j9t_number relative_target; /* of x86's [rip + N] */
    enum j9t_access access;            /* what a memory fault here would have been */
};
typedef LIST(struct instruction) instruction_list;

/* Takes 2 ms once. The functions below do it themselves if need be. */
void load_disassembler(void);

/* Up to `count` instructions. It ends early at memory that is absent or blank. */
instruction_list disassemble(struct native *native, uint64_t address, size_t count, struct arena *arena);
/* Up to `before` instructions that end at the address, then up to `count` from it. */
instruction_list disassemble_around(struct native *native, uint64_t address, size_t before, size_t count,
                                    struct arena *arena);
