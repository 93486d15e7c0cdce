/* Brings a failure, and a site of an index file, into the one form in which they are compared. */
#pragma once

#include "known_issues/entry.h"
#include "util/regex.h"

constexpr size_t MAX_SITE_FRAME_COUNT = 10;

/* The owner calls regex_matcher_deinit on `matcher`. */
struct normalizer {
    struct arena *arena;
    struct regex_matcher matcher;
};

/* Removes parameters, generated names and the frames that any crash has, and limits the length of each list. */
void normalize_site(struct normalizer *normalizer, struct issue_site *site);

/* Returns the normalized site of the incident's failure, without what says nothing about a defect of the JVM. */
struct issue_site create_failure_site(struct normalizer *normalizer, const struct j9t_incident *incident);

/* Returns nullptr for the signal handler, the assertion mechanism, the C library and the start of a thread. */
const char *normalize_function(struct normalizer *normalizer, const char *symbol);

/* Gives NULL, casts and the wrappers of assertion macros one spelling. An unconditional failure becomes "0". */
const char *normalize_condition(struct normalizer *normalizer, const char *condition);

/* Returns "Linux x86-64", the part that `vm` states, or nullptr. */
const char *format_platform(struct arena *arena, const struct j9t_vm *vm);

/* Whether the failure has a site in the JVM's native code. Other failures are matched by their messages alone. */
bool has_crash_site(const struct j9t_failure *failure);
