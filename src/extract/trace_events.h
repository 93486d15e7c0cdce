/* What the trace buffers add to an incident. */
#pragma once

#include "dump/dump.h"

/*
 * Call it once failure.kind and failure.thread.address are known. For J9T_FAILURE_ASSERTION it sets failure.assertion
 * to the earliest in any buffer, and later_assertions; if another thread made it, failure.thread becomes that one,
 * with the name that its buffer has. Then it adds the failing thread's last_events.
 */
void extract_trace_events(struct dump *dump, struct j9t_incident *incident);

/*
 * Fills an empty incident, but for its sources, with strings in the arena. A Snap file does not say why it was written,
 * so the kind is J9T_FAILURE_UNDETERMINED unless it holds an assertion.
 */
[[nodiscard]] bool incident_from_snap(const uint8_t *bytes, size_t size, const struct dump_options *options,
                                      struct arena *arena, struct j9t_incident *incident, struct error *error);
