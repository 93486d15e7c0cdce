/* An open OpenJ9 core, with every layer that reads it. */
#pragma once

#include "input/found_cores.h"
#include "native/native.h"

struct dump_options {
    const char *layout_path;           /* a descriptor or a j9ddr.dat, in place of the core's own layouts */
    const char *sysroot, *jdk;         /* directories, or nullptr */
    archived_file_list archived_files; /* from --sysroot and --jdk archives; they must outlive the dump */
    bool include_sensitive;
    bool saves_heap_leak; /* for `shrink`: a heap analysis leaves only its result, in the core's `saved_heap_leak` */
};

static inline struct native_options get_native_options(const struct dump_options *options)
{
    return (struct native_options){options->sysroot, options->jdk, options->archived_files};
}

struct dump {
    struct arena arena;
    struct diagnostics diagnostics;
    struct dump_options options;
    struct mapped_file file;
    struct archived_files libraries; /* from the core's own archive; `options.archived_files` lists them too */
    struct core core;
    struct native *native;
    struct vm *vm; /* nullptr only if the dump was opened with VM_OPTIONAL, and then the diagnostics say why */
};

/* A verdict can still say something of an OpenJ9 core whose VM structures are lost. */
enum vm_need { VM_REQUIRED, VM_OPTIONAL };

/* Takes over `input`, even when it fails. A decompression error becomes a diagnostic, or a part of `error`. */
[[nodiscard]] struct dump *dump_open(struct dump_input *input, const struct dump_options *options, enum vm_need need,
                                     struct error *error);
/* The same with VM_OPTIONAL, for one of `job_count` cores that are open at a time. */
[[nodiscard]] struct dump *dump_open_found(struct found_core *core, const struct dump_options *options,
                                           size_t job_count, struct error *error);
/* The same for a core that is already in memory. */
[[nodiscard]] struct dump *dump_create(struct mapped_file *file, const struct dump_options *options, enum vm_need need,
                                       struct error *error);
void dump_destroy(struct dump *dump);

static inline void dump_release(struct dump **dump)
{
    dump_destroy(*dump);
}
