/* The files that symbols and trace formats are read from, where they come in an archive. */
#pragma once

#include "input/walk.h"
#include "model/archived_file.h"

/* Starts as {0}. */
struct archived_files {
    struct arena arena;
    archived_file_list list;
};

void archived_files_deinit(struct archived_files *files);

/* Whether `artifact` is an ELF file, or a JDK's trace formats or the release file that dates them. */
bool is_symbol_source(const struct artifact *artifact);
[[nodiscard]] bool archived_files_add(struct archived_files *files, struct walk *walk, const struct artifact *artifact,
                                      struct error *error);

/* Adds the symbol sources in the archive at `path`: a JDK, a debug image or a saved container image. */
[[nodiscard]] bool archived_files_load(struct archived_files *files, const char *path, struct error *error);
