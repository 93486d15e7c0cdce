#pragma once

#include "shell/shell.h"

/* As `hexdump` prints it. Bytes that are absent show as question marks, and the cause is the command's failure. */
bool print_hexdump(struct shell *shell, uint64_t address, uint64_t size);
