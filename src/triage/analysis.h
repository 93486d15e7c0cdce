/* The analysis of one failure, which runs in a child process. */
#pragma once

#include "correlate/failures.h"
#include "triage/pipeline.h"

struct analysis_result {
    struct j9t_incident incident;
    bool is_core_of_failure;
    LIST(uint64_t) used_records; /* the `order` of each record in the incident, but a core's */
};

/* How a result crosses the process boundary. */
extern const struct mapping analysis_result_mapping;

/* `dump` is the core among the records of `group`, or nullptr. */
struct analysis_result analyze_failure(const struct failure_group *group, const record_list *jvm_records,
                                       struct dump *dump, const struct analysis_options *options, struct arena *arena);
