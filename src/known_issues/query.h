/* Finds entries by what a user types. Results are newest first. */
#pragma once

#include "known_issues/index.h"

typedef LIST(struct issue_entry) entry_list;

/* The entries that contain every word of `phrases`, in any case. "swalk.c:1633" is two words. */
entry_list search_entries(const struct issue_index *index, j9t_texts phrases, struct arena *arena);

/* The entries whose URL is `name`, or ends in that number. Failing that, those that list it as a duplicate. */
entry_list find_entries(const struct issue_index *index, const char *name, struct arena *arena);
