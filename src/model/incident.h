/* Queries on an incident. */
#pragma once

#include <j9triage/incident.h>

/* Returns the finding whose role is J9T_CAUSE, or nullptr. */
const struct j9t_finding *get_cause(const struct j9t_incident *incident);

bool has_source_kind(const struct j9t_incident *incident, enum j9t_source_kind kind);
bool has_diagnostic(const struct j9t_incident *incident, const char *code);
/* Whether one of its files is truncated or corrupt. */
bool is_partial_incident(const struct j9t_incident *incident);

/* Whether the JVM is known to have failed. A requested dump and an undetermined one are no failure. */
bool is_failure_kind(enum j9t_failure_kind kind);
/* Whether the process ends after such a failure. */
bool is_fatal_kind(enum j9t_failure_kind kind);
