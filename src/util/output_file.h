/* Files that are written completely or not at all. Errors leave out the path. */
#pragma once

#include "util/error.h"

#include <stdio.h>

/* Flags of output_file_open. A replacement is never readable by more users than the file that it replaces. */
constexpr unsigned REFUSE_EXISTING = 0;
constexpr unsigned REPLACE_EXISTING = 1;
constexpr unsigned OWNER_ONLY = 2; /* mode 0600, for a file that holds secrets */

/* Starts as {0}. It has no name until it is committed, so an interrupt leaves nothing behind. */
struct output_file {
    FILE *stream;
    const char *path;
    struct temporary_name *temporary; /* only where the file system lacks O_TMPFILE, and during a replacement */
    bool replaces_existing;
    bool is_direct; /* a pipe or device, such as /dev/stdout */
};

[[nodiscard]] bool output_file_open(struct output_file *file, const char *path, unsigned flags, struct error *error);
/* Has the effect of OWNER_ONLY on a file that is open already. Call it before writing. */
[[nodiscard]] bool output_file_restrict(struct output_file *file, struct error *error);
[[nodiscard]] bool output_file_commit(struct output_file *file, struct error *error);
/* Discards the file unless it was committed. */
void output_file_close(struct output_file *file);

/* Unlinks the temporary names of all uncommitted files. For signal handlers. */
void remove_temporary_output_files(void);
