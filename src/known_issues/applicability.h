/* Whether a JVM can have the bug of an issue, by its release, age and platform. */
#pragma once

#include "known_issues/entry.h"
#include "model/dump_name.h"

struct applicability {
    enum j9t_answer applies; /* J9T_NO: the release has the fix */
    const char *fixed_in;    /* the release to upgrade to, or the one that brought the fix to this JVM */
    bool is_dated;           /* the ages of both the JVM and the issue are known */
    bool is_plausible;       /* as far as it is known, the JVM is of the issue's time and CPU */
    double score;            /* ranks issues whose evidence is equal */
    j9t_texts evidence, differences;
};

struct applicability assess_applicability(const struct issue_entry *entry, const struct j9t_incident *incident,
                                          local_seconds failure_time, struct arena *arena);
