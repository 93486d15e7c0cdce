/* A core, PHD file or Snap trace as mapped bytes, whatever it was compressed or archived in. */
#pragma once

#include "input/archived_files.h"

/* Starts as {0}. */
struct dump_input {
    enum content_kind kind;
    struct mapped_file file;
    struct error stream_error;       /* why decompression ended early, or ERROR_NONE */
    struct archived_files libraries; /* those that follow a core in its archive, as jpackcore writes them */
    uint64_t file_number;            /* as in `struct artifact` */
};

/*
 * Opens the one dump at `path`: a file, an archive, "ARCHIVE!ENTRY", a directory or "-". `kinds` is a set of
 * CONTENT_MASKs. If there are several kinds, a core is preferred.
 */
[[nodiscard]] bool dump_input_open(struct dump_input *input, const char *path, uint32_t kinds, struct error *error);
void dump_input_close(struct dump_input *input);

/* For a walk's `visit` callback. */
[[nodiscard]] bool dump_input_load(struct dump_input *input, struct walk *walk, const struct artifact *artifact,
                                   struct error *error);
/* Keeps `artifact` if it is a symbol source from the same file as the loaded `input`. Returns whether it is. */
bool dump_input_add_library(struct dump_input *input, struct walk *walk, const struct artifact *artifact);
