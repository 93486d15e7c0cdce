/* The thread model as JSON. */
#pragma once

#include "model/mapping.h"

#include <j9triage/threads.h>

extern const struct mapping thread_summary_mapping, activity_mapping, java_state_mapping, lock_kind_mapping;

/* Returns the array `threads` of docs/schemas/threads.schema.json. */
json_t *threads_to_json(const struct j9t_thread_dump *dump);
