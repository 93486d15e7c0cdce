/* A core's native memory. */
#pragma once

#include "dump/dump.h"
#include "model/native_memory.h"

/* Returns nullptr, with the cause in `error`, if the JVM's categories cannot be read. `dump` has a VM. */
[[nodiscard]] const struct j9t_native_memory *extract_native_memory(struct dump *dump, struct error *error);

struct call_site {
    const char *name; /* "segment.c:238", or the string's place in its library if the core lacks it */
    const char *category;
    uint64_t bytes, block_count;
};

/* The address space, in bytes. */
struct mapped_memory {
    uint64_t file_bytes, anonymous_bytes;
    uint64_t malloc_arena_count, malloc_arena_bytes; /* glibc's, without its main arena */
    uint64_t uncategorized_bytes;                    /* an estimate */
};

struct native_owner {
    const char *class_name;
    const char *holder, *path; /* nullptr for objects that are unreachable */
    uint64_t count, bytes;
    bool is_estimate;
};

/* What only a core shows. The lists have the largest first. */
struct core_memory {
    LIST(struct call_site) call_sites;
    struct mapped_memory mapped;
    LIST(struct native_owner) owners;
};
extern const struct mapping core_memory_mapping;

/* Reads the whole core. `memory` is that of extract_native_memory. */
struct core_memory extract_core_memory(struct dump *dump, const struct j9t_native_memory *memory);
