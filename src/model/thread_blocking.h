/* The wait-for graph of a thread dump. Each thread waits for at most one other: its `owner`. */
#pragma once

#include "util/arena.h"

#include <j9triage/threads.h>

/* Recognizes joins, tasks and class initializations among the waits, and finds the owners that stacks imply. */
void resolve_implicit_waits(struct j9t_thread_dump *dump);

/* Sets `deadlocks` and `is_deadlocked`. The first cycle has no timeout, unless all have one. */
void find_deadlocks(struct j9t_thread_dump *dump, struct arena *arena);

/* Sets `chains`, `chain` and `blocked_count`. It needs each thread's activity. */
void find_blocking_chains(struct j9t_thread_dump *dump, struct arena *arena);
