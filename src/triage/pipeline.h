/* From collected inputs to analyzed incidents. */
#pragma once

#include "known_issues/index.h"
#include "model/report_reader.h"
#include "signatures/catalogue.h"
#include "triage/collect_inputs.h"
#include "util/process_pool.h"

struct analysis_options {
    struct dump_options dump;
    const struct catalogue *catalogue;
    struct job_limits limits;
    const struct issue_index *issue_index;
};

/* Adds an incident for each independent failure of each JVM, and the inputs that could not be analyzed. */
void analyze_inputs(struct inputs *inputs, const struct analysis_options *options, struct report_contents *contents);
