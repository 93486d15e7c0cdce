#pragma once

#include <j9triage/incident.h>

/*
 * Whether the signal or abort of `incident` is how a failed JIT assertion ends the process. The assertion's text is
 * only in the JVM's standard error, so a core or a javacore shows no more than this. Needs the frames' owners.
 */
bool is_jit_assertion_trap(const struct j9t_incident *incident);
