/* Selects the few entries of the index that are worth comparing with a failure. */
#pragma once

#include "known_issues/index.h"
#include "util/map.h"

typedef LIST(struct issue_site) site_list;

struct selected_entry {
    struct issue_entry entry;
    const char *index_path; /* nullptr if it is built in */
};

struct lookup_result {
    LIST(struct selected_entry) entries;
    struct map entry_counts; /* from each key of the failure to the number of entries that have it */
};

void lookup_result_deinit(struct lookup_result *result);

/* Returns the entries that share the rarest strings with `sites`, and those that have one of `urls`. */
struct lookup_result look_up_entries(const struct issue_index *index, site_list sites, j9t_texts urls,
                                     struct arena *arena);

/* 1 for a string of the failure that one entry has, falling towards 0 as more do. */
double get_rarity(const struct lookup_result *result, const char *text, size_t length);
