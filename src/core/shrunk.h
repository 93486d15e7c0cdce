/*
 * The note that marks a shrunk core. Its PT_LOADs are padded with zeros for other tools; only the note says which bytes
 * are real, and what the address space was. docs/shrink.md gives the format.
 */
#pragma once

#include "core/core.h"

#include <stdio.h>

#define SHRUNK_NOTE_NAME "J9TRIAGE"
enum { SHRUNK_NOTE_TYPE = 0x4b524853, SHRUNK_FORMAT_VERSION = 1 };

/* A second note of that name, whose content is the core's `saved_heap_leak`. Readers may ignore it. */
constexpr uint32_t HEAP_LEAK_NOTE_TYPE = 0x4b41454c;

struct byte_range {
    uint64_t address, size;
};
typedef LIST(struct byte_range) byte_ranges;

/* `core` gives the segments, the symbols, the stacks and what is known of each thread. `kept` is sorted, and has no
 * overlaps. */
void write_shrunk_note(FILE *out, const struct core *core, const byte_ranges *kept);

/* Turns a core that was read as plain ELF, and has such a note, into what the note describes. */
[[nodiscard]] bool apply_shrunk_note(struct core *core, struct diagnostics *diagnostics, struct error *error);

/* nullptr if `shrink` recorded none at the address, as in every ordinary core. */
const struct kept_symbol *shrunk_symbol_at(const struct core *core, uint64_t address);
/* The same for the native stack that starts from these registers. */
const struct kept_stack *shrunk_stack_from(const struct core *core, const struct registers *registers);
