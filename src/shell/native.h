#pragma once

#include "shell/shell.h"

/* Up to `before` instructions that end at the address, and `count` from it. */
bool print_machine_code(struct shell *shell, uint64_t address, uint64_t before, uint64_t count);
/* "libj9vm29.so::runCallInMethod+0x2c", or "libj9vm29.so+0x1e208a". */
const char *code_location(struct shell *shell, const struct j9t_native_frame *frame);
