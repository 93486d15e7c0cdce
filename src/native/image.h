/* What this folder's files share: each module's ELF image, as the core and any matching file show it. */
#pragma once

#include "core/peek.h"
#include "native/native.h"
#include "util/file.h"
#include "util/map.h"

#include <elfutils/libdw.h>

/* Starts as {0}. */
struct elf_file {
    bool was_sought;
    Elf *elf;   /* nullptr if none was found */
    char *copy; /* the memory behind `elf`, where we own it */
    const char *path;
};

struct image {
    struct module module;
    enum j9t_owner owner;
    uint64_t bias;            /* added to the addresses in its headers */
    LIST(Elf64_Phdr) headers; /* empty if the core lacks them */
    struct elf_file file, debug_file;

    struct symbol_index *symbols;

    struct elf_file in_core; /* as far as the unwind tables */
    bool sought_cfi;
    Dwarf_CFI *cfi;
    bool sought_lines;
    Dwarf *lines;
};
typedef LIST(struct image) image_list;

enum { MAX_MODULE_COUNT = 16384 };

struct native {
    const struct core *core;
    struct native_options options;
    struct diagnostics *diagnostics;
    struct arena *arena;
    bool is_listed;
    image_list images;
    struct map archived_files_by_id;
    struct map symbol_by_address;
    struct map rules_by_pc;
    LIST(Dwarf_Frame *) rules;
    struct map frame_by_pc;
    bool has_table_functions;
    symbol_list table_functions; /* sorted by address */
};

/* modules.c */
void list_images(struct native *native);
struct image *image_at(struct native *native, uint64_t address);
/* The first program header of a type, or nullptr. */
const Elf64_Phdr *image_header(const struct image *image, uint32_t type);
/* The PT_LOAD that holds the address, or nullptr. */
const Elf64_Phdr *image_segment_at(const struct image *image, uint64_t address);
/* The value of an entry in the dynamic section, or 0. */
uint64_t image_dynamic_value(const struct native *native, const struct image *image, uint64_t tag);
/* The same for an entry that holds an address, which the loader may or may not have relocated. */
uint64_t image_dynamic_address(const struct native *native, const struct image *image, uint64_t tag);

/* link_map.c: names the images that the core's notes do not, and appends those that have no headers. */
void complete_from_link_map(struct native *native);

/* files.c: each gives nullptr if no file with the module's build ID is found. */
Elf *image_file(struct native *native, struct image *image);
Elf *image_debug_file(struct native *native, struct image *image);
/*
 * Makes a library the only module of `native`, whose `core` is empty and gets the library's CPU. If `source` is not
 * mapped, its name is a path.
 */
bool add_file_image(struct native *native, struct core *core, const struct archived_file *source, uint64_t base);
/* The constant bytes from an address on: from the core, or else from the module's file. */
struct span constant_bytes_at(struct native *native, uint64_t address);
const char *format_hex(struct arena *arena, const uint8_t *bytes, size_t size);
void elf_file_close(struct elf_file *file);
