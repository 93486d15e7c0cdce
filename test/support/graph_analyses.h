/* For the tests and fuzzers of the heap's readers. */
#pragma once

#include "heap/object_graph.h"

/* Whether a pass over the graph gives the references that its objects give one by one. */
bool has_consistent_edges(const struct object_graph *graph);
/* Runs and renders every analysis of an object graph. It aborts if one fails, or if two of them disagree. */
void run_graph_analyses(struct object_graph *graph);
