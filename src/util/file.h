/* Input files, which are read by mapping them. Errors leave out the path. */
#pragma once

#include "util/error.h"

#include <stddef.h>

/* Starts as {0}. `bytes` is nullptr for an empty file. */
struct mapped_file {
    const uint8_t *bytes;
    size_t size;
};

/* Opens a regular file for reading. Anything else is rejected first, as opening a device has side effects. */
[[nodiscard]] int open_regular_file(const char *path, struct error *error);

[[nodiscard]] bool mapped_file_open(struct mapped_file *file, const char *path, struct error *error);
/* The caller still owns `descriptor`, and may close it at once. */
[[nodiscard]] bool mapped_file_from_descriptor(struct mapped_file *file, int descriptor, struct error *error);
void mapped_file_close(struct mapped_file *file);

/* Whether both paths lead to one regular file. Either may be nullptr. */
bool is_same_regular_file(const char *path, const char *other);
