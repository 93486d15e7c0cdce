/* Evidence that many unrelated bugs leave. It can make an issue similar, but never exact. */
#pragma once

#include "known_issues/site.h"

/* Whether the assertion checks an invariant that the code of many callers can break. */
bool is_generic_assertion(struct normalizer *normalizer, const struct issue_site *site);

/* Whether the stack shows where corrupt memory was detected, which is seldom where it was corrupted. */
bool is_corruption_symptom(struct normalizer *normalizer, const struct issue_site *site);

/* Whether the function is a dispatch loop, or a utility that crashes on any caller's bad data. */
bool is_generic_function(struct normalizer *normalizer, const char *name);
