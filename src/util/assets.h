/* Data files that are built into the binary: descriptors, rules and the parts of the HTML page. */
#pragma once

#include <stddef.h>

struct asset {
    const char *path; /* as in the source tree */
    const char *text; /* ends in a NUL that `size` leaves out */
    size_t size;
};

/* Sorted by path. The last entry has no path. */
extern const struct asset assets[];

const struct asset *asset_find(const char *path);
