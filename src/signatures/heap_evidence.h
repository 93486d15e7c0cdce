/* What the heap adds to a verdict: the leak behind a full heap, or the corruption that a collector met. */
#pragma once

#include "dump/dump.h"

#include <j9triage/plugin.h>

/*
 * Sets the incident's `heap_leak` and `retainers`, from `dump` or else from the incident's PHD file, which is
 * `piped_phd` if it came through a pipe. Both may be nullptr. If the heap cannot be analyzed, it adds a diagnostic.
 */
void analyze_heap_leak(struct dump *dump, const struct mapped_file *piped_phd, struct j9t_incident *incident,
                       struct arena *arena);

/* Adds evidence to `finding`. For J9T_HEAP_LEAK_SUSPECTS, that is what analyze_heap_leak found. */
void add_heap_evidence(struct dump *dump, const struct j9t_incident *incident, struct j9t_finding *finding,
                       enum j9t_heap_evidence kind, struct arena *arena);
