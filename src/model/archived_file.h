/* A library, debug file or JDK data file that was extracted from an archive. */
#pragma once

#include "util/arena.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>

struct archived_file {
    const char *name; /* "ARCHIVE!ENTRY": untrusted text, never a path to open */
    struct mapped_file file;
};

typedef LIST(struct archived_file) archived_file_list;

/* Returns what follows the last "/" or "!". */
static inline const char *get_entry_base_name(const char *path)
{
    const char *name = get_base_name(path), *separator = strrchr(name, '!');
    return separator ? separator + 1 : name;
}
