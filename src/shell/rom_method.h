#pragma once

#include "shell/java_text.h"
#include "vm/rom.h"

/* "default static final ": the class file's flags, in the words of jdmpview's ROM dumps. */
const char *access_words(struct shell *shell, uint32_t flags, enum flag_owner owner);
/* The J9UTF8 at the address, or why it cannot be read. */
const char *utf8_text(struct shell *shell, uint64_t address);
/* The same, behind a self-relative pointer. */
const char *srp_text(struct shell *shell, uint64_t pointer);
/* Its header, bytecodes and debug information. What is absent is said in its place. */
void print_rom_method(struct shell *shell, uint64_t rom_class, const struct rom_method *method);
