/* Merges the stacks of the threads that are not idle into one tree of methods. */
#pragma once

#include "model/thread_summary.h"

/* Sets `summary->flame_graph`. A tree above the size limit loses the nodes with the fewest samples. */
void add_flame_graph(struct j9t_thread_summary *summary, const struct j9t_incident *incident, struct arena *arena);
