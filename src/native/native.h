/*
 * The programs and libraries in a core, and their symbols. unwind.h walks stacks and disassemble.h reads code.
 *
 * Everything is looked up on first use and then remembered, so a `struct native` is for one thread at a time.
 * What it returns lives in the diagnostics' arena.
 */
#pragma once

#include "core/core.h"
#include "model/archived_file.h"

/* Where to look, before the host, for what the core lacks. A file is used only if its build ID is the core's. */
struct native_options {
    const char *sysroot;
    const char *jdk;
    archived_file_list archived_files; /* they must outlive the native */
};

struct module {
    const char *path;
    const char *name;     /* "libj9vm29.so" */
    uint64_t base, end;   /* from its ELF header to the end of its data */
    const char *build_id; /* in hex, or nullptr */
};

struct symbol {
    const char *name; /* demangled */
    uint64_t address;
    uint64_t size; /* 0 if it is not known */
};
typedef LIST(struct symbol) symbol_list;

struct native *native_create(const struct core *core, const struct native_options *options,
                             struct diagnostics *diagnostics);
void native_destroy(struct native *native);

/* Modules are numbered in the order of their addresses. */
size_t native_module_count(struct native *native);
const struct module *native_module(struct native *native, size_t index);
/* Returns nullptr if there is none. */
const struct module *native_module_at(struct native *native, uint64_t address);

/* Whether the address is in a module's code, going by the module's own program headers. */
bool native_is_code(struct native *native, uint64_t address);
/* Whether the code's bytes can be had, from the core or from a matching file. */
bool native_has_code(struct native *native, uint64_t address);

/* The function or variable that holds the address, or nullptr. For a return address, ask about the byte before it. */
const struct symbol *native_symbol_at(struct native *native, uint64_t address);
