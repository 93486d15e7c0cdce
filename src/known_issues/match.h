/* Names the tracker issues that a failure is, or resembles. It never changes the findings. */
#pragma once

#include "known_issues/index.h"
#include "model/dump_name.h"

/*
 * Fills `known_issues` and `known_issue_search` of an incident whose signatures have been evaluated. `failure_time`
 * stands for the age of a JVM that states neither its release nor its build date.
 */
void match_known_issues(const struct issue_index *index, struct j9t_incident *incident, local_seconds failure_time,
                        struct arena *arena);
