/* Runs numbered tasks on every CPU that the process may use. */
#pragma once

#include <stddef.h>

enum { MAX_WORKER_COUNT = 32 };

/* `worker` is below MAX_WORKER_COUNT, and no two tasks run with the same one at once. */
typedef void parallel_task(void *context, size_t task, size_t worker);

size_t get_worker_count(void);
/* Tasks start in order, and all have ended on return. If no thread can be started, the caller runs them all. */
void run_in_parallel(size_t task_count, parallel_task *run, void *context);

typedef void range_task(void *context, size_t first, size_t end);
/* Calls `run` for consecutive ranges of `range_size` indexes below `count`; the last may be shorter. */
void run_on_ranges(size_t count, size_t range_size, range_task *run, void *context);
