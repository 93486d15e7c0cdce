/* The table of local variables in a method's debug information. */
#pragma once

#include "vm/vm.h"

struct local_variable {
    uint32_t slot, start, length;
    const char *name, *signature;
    const char *generic_signature; /* or nullptr */
};
typedef LIST(struct local_variable) local_variables;

local_variables read_local_variables(const struct vm *vm, struct reader *reader, uint64_t debug_info,
                                     struct arena *arena);
