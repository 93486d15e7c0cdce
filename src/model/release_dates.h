/* Relates OpenJ9 releases to build dates, since a console log seldom states the release. */
#pragma once

#include <j9triage/incident.h>

/* Returns the date, as 20200310, on which `release` or the latest one before it was branched. 0 for nullptr. */
uint32_t get_branch_date(const char *release);

/*
 * Whether `vm` is older than `release`. A build from before the release was branched is. A later build date proves
 * nothing, since old source can be built at any time.
 */
enum j9t_answer is_older_than_release(const struct j9t_vm *vm, const char *release);
