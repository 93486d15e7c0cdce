/* A file, or standard input for "-", as a byte_source. Errors leave out the path. */
#pragma once

#include "util/encoding.h"

#include <stdio.h>

struct file_source {
    struct byte_source source;
    FILE *file;
};

[[nodiscard]] bool file_source_open(struct file_source *source, const char *path, struct error *error);
/* Returns false after a read error, which replaces the error that it caused in a parser. */
[[nodiscard]] bool file_source_close(struct file_source *source, struct error *error);
