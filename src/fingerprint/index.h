/* A set of fingerprints, searched for those that match another. */
#pragma once

#include "fingerprint/fingerprint.h"

struct indexed_fingerprint {
    struct fingerprint fingerprint;
    size_t group;
};
typedef LIST(const struct indexed_fingerprint *) candidate_list;

/* Starts as {}. */
struct fingerprint_index {
    struct arena arena;
    struct string_map list_by_key; /* 1 + an index into `lists` */
    struct string_map seen;
    LIST(candidate_list) lists;
};

void fingerprint_index_deinit(struct fingerprint_index *index);

/* Copies the strings that matching needs. */
void fingerprint_index_add(struct fingerprint_index *index, const struct fingerprint *fingerprint, size_t group);

struct index_match {
    const char *evidence; /* nullptr if nothing matches */
    size_t group;
    bool is_ambiguous; /* fingerprints of several groups match */
};

/* Adds to `match` what the strongest key finds. */
void fingerprint_index_find(const struct fingerprint_index *index, const struct fingerprint *fingerprint,
                            struct index_match *match);
