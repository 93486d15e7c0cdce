/* Compares the thread dumps of one JVM, and joins them with the output of `top -H`. */
#pragma once

#include "model/record.h"

#include <j9triage/threads.h>

/*
 * Sets the incident's `thread_dumps`, `deadlocks` and `thread_summary` from `records`, which are all of one JVM and in
 * any order. Of two dumps of one moment it keeps the more detailed. `incident->failure` must be set already.
 */
void merge_thread_dumps(struct j9t_incident *incident, const record_list *records, struct arena *arena);

/* Whether `top` has samples of the threads of `javacore` from around the time of that dump. */
bool is_top_of_javacore(const struct record *top, const struct record *javacore);
