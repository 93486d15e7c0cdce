/* Runs jobs in child processes, so that one that crashes or hangs costs only its own result. */
#pragma once

#include "util/error.h"

#include <jansson.h>

struct job_limits {
    size_t at_once;
    uint64_t seconds; /* for each job. With no limit and one at once, there are no children. */
};

struct jobs {
    const char *label; /* for the progress line */
    size_t count;
    bool share_children; /* a child is reused for further jobs, which pays off when they are short */
    /* In a child, with the parent's memory as it was at the start. Returns an object. */
    json_t *(*run)(struct jobs *jobs, size_t index);
};

/* Returns an array of the results, in the jobs' order. A job that crashed or timed out has an error as its result. */
json_t *run_jobs(struct jobs *jobs, struct job_limits limits);

/* The result of a job that failed. */
json_t *job_error_to_json(const struct error *error);
/* Returns false, with the job's error, for such a result. */
[[nodiscard]] bool check_job_result(const json_t *result, struct error *error);
