/* Formatting helpers for text that is assembled from optional values. */
#pragma once

#include "util/arena.h"

/* `text` followed by `before`, `part` and `after`, or `text` alone if there is no part. `text` may be nullptr. */
const char *append_if_present(struct arena *arena, const char *text, const char *before, const char *part,
                              const char *after);
/* Adds an item, if there is one, to a list with commas, which starts as nullptr. */
const char *append_list_item(struct arena *arena, const char *list, const char *item);
/* "1 frame", "2 frames" */
const char *format_count(struct arena *arena, uint64_t count, const char *noun);
/* nullptr for 0, which the JSON helpers give for what is unknown. */
const char *format_known_number(struct arena *arena, uint64_t number);
/* At most `max_length` bytes, truncated between characters, and then "...". */
const char *truncate_text(struct arena *arena, const char *text, size_t max_length);
/* "35 ms", "4.2 s", "12 min", "3.5 h" */
const char *format_duration(struct arena *arena, uint64_t milliseconds);

struct phrase {
    const char *key, *text;
};
/* The table ends with {0}. nullptr if the key is nullptr or not in it. */
const char *find_phrase(const struct phrase *table, const char *key);
