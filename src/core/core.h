/* A 64-bit Linux ELF core: its address space and what its notes say. reader.h reads the memory. */
#pragma once

#include "core/cpu.h"
#include "model/diagnostics.h"
#include "util/error.h"

/* One PT_LOAD. Its first `present` bytes are in the file, and up to `dumped` were meant to be. */
struct segment {
    uint64_t address, size;
    uint64_t dumped, present;
    uint64_t file_offset;
    uint32_t flags; /* false in a core that the JVM wrote: it makes everything writable first */
};

/* Memory that can be read, in one piece both at its address and in the file. */
struct extent {
    uint64_t address, size;
    const uint8_t *bytes;
};

struct file_mapping {
    uint64_t start, end, file_offset;
    const char *path;
};

struct signal_info {
    uint32_t number; /* 0 if there is none */
    int32_t code;
    struct j9t_number address; /* only where the CPU reported one */
};

struct core_thread {
    uint32_t tid;
    uint32_t current_signal;
    struct signal_info signal;
    struct registers registers;
};

/* A function that a shrunk core names, since it has no symbol tables. */
struct kept_symbol {
    uint64_t address, size;
    const char *name; /* demangled */
};

struct kept_frame {
    uint64_t pc;
    enum j9t_trust trust;
    bool symbol_is_inferred;
};

/* A native stack as it was unwound before the core was shrunk. Its first frame is at the registers' pc. */
struct kept_stack {
    uint64_t sp;
    LIST(struct kept_frame) frames;
};

/* Told of every successful read, from one thread only. */
struct read_observer {
    void (*saw)(struct read_observer *observer, uint64_t address, uint64_t size);
};

struct core {
    const uint8_t *file;
    size_t file_size;
    const struct cpu *cpu;
    bool big_endian;
    LIST(struct segment) segments; /* sorted by address, like the next two */
    LIST(struct extent) extents;
    LIST(struct file_mapping) mappings;
    LIST(struct core_thread) threads; /* the thread that died comes first */
    const char *program;              /* its short name, or nullptr */
    uint64_t missing_bytes;           /* cut off the end of the file */
    bool is_shrunk;                   /* by `j9triage shrink`: what is absent was removed on purpose */
    const uint8_t *shrunk_note;
    size_t shrunk_note_size;
    const char *saved_heap_leak; /* JSON that a shrunk core has in place of its heap, or nullptr */
    LIST(struct kept_symbol) kept_symbols;
    LIST(struct kept_stack) kept_stacks;
    struct read_observer *observer;
};

/* The bytes must outlive the core, which lives in the diagnostics' arena. Damage short of failure is noted there. */
[[nodiscard]] bool core_init(struct core *core, const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
                             struct error *error);

/* Each gives nullptr if there is none at the address. */
const struct segment *core_segment_at(const struct core *core, uint64_t address);
const struct extent *core_extent_at(const struct core *core, uint64_t address);
const struct file_mapping *core_mapping_at(const struct core *core, uint64_t address);
