#pragma once

#include "dump/dump.h"

/*
 * Instructions around an address, with notes on what their operands name. Compiled Java code holds the application's
 * constants, so those and its bytes are left out unless `with_constants` is set.
 */
j9t_instructions disassemble_with_notes(struct dump *dump, uint64_t address, size_t before, size_t count,
                                        bool with_constants);
