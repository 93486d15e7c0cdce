/* Which incidents are one bug, and which of those a baseline knows. */
#pragma once

#include "fingerprint/index.h"
#include "model/report_reader.h"

struct incident_group {
    LIST(uint64_t) incidents; /* indexes, ascending */
    uint64_t example;         /* the index of the incident about which most is known */
    const char *known_by;     /* nullptr unless the baseline matches every incident of the group */
    bool is_failure, is_hang; /* or may be one */
};

struct grouping {
    struct fingerprint *fingerprints;   /* one for each incident */
    LIST(struct incident_group) groups; /* failures first, of those the new ones, and then the largest */
};

/* The result is in the arena of `contents`. `baseline` may be nullptr. */
struct grouping group_incidents(const struct report_contents *contents, const struct fingerprint_index *baseline);
