/* The records of one failure as one incident, with each file filling the others' gaps. */
#pragma once

#include "correlate/failures.h"

/*
 * `jvm_records` are all the JVM's records, which supply the facts about the JVM itself. The incident shares their
 * strings. Returns whether a core in `group` shows the failure, and not another moment of the JVM's life.
 */
bool merge_records(const struct failure_group *group, const record_list *jvm_records, struct arena *arena,
                   struct j9t_incident *incident_ret);
