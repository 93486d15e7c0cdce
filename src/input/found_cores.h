/* Cores that are found in a first pass and analyzed later, with only a few decompressed at any time. */
#pragma once

#include "input/dump_input.h"

struct found_core {
    const char *path;
    const char *file_path; /* as in `struct artifact` */
    uint64_t file_number;
    size_t index_in_file; /* the number of cores that precede it there */
    bool is_named;
    struct j9t_origin origin;
    struct dump_input input; /* empty until it is loaded */
    struct error error;      /* if its batch could not load it */
};

typedef LIST(struct found_core) found_core_list;

/* Appends the core `artifact`. It is loaded at once if it is the first, or if it cannot be read again. */
void add_found_core(found_core_list *cores, struct arena *arena, struct walk *walk, const struct artifact *artifact);

/* Loads `core->input`, unless that is done. `job_count` cores share the memory budget. */
[[nodiscard]] bool load_found_core(struct found_core *core, size_t job_count, struct error *error);

typedef void core_batch_function(void *context, size_t first, size_t count);

/*
 * Calls `analyze` for consecutive ranges of `cores`, and closes the inputs after each. A range's cores can be loaded at
 * the same time by several processes. An archive's later cores form a range each, so that it is decompressed once.
 */
void for_each_core_batch(found_core_list *cores, core_batch_function *analyze, void *context);
