#pragma once

#include "shrink/image.h"

/*
 * Every run of four or more characters in the file, as ASCII, UTF-8 or UTF-16, by the part that it ends in. It knows
 * nothing of how the bytes were chosen, so it also lists numbers that happen to read as text. Repeats are omitted.
 */
void list_strings(const struct core_image *image, struct arena *arena, j9t_texts strings_ret[static PART_COUNT]);

/* Overwrites with "*" what find_credentials finds in any text of the file, such as a thread name or a library path. */
void overwrite_credentials(struct core_image *image);
