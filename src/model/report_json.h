/* Queries on a report's JSON, for the renderers. A saved report may have any shape, so what is absent or of another
 * type reads as unknown. */
#pragma once

#include "util/json.h"

enum { REPORT_SCHEMA_VERSION = 1 };

/* The first words of a text or Markdown report. */
#define REPORT_BANNER "Crash report by j9triage"

/* Whether a file starts as one of our reports does, in any format. A report quotes the JVM, but is not its log. */
bool is_own_report(const char *head, size_t size);

/* False for a dump that was taken on request, and for one whose reason is undetermined. */
bool incident_is_failure(const json_t *incident);
/* Its kind is "undetermined", so it may be a crash. */
bool incident_is_unexplained(const json_t *incident);
bool incident_is_corrupt(const json_t *incident);
bool incident_has_source(const json_t *incident, const char *kind);
/* The finding that is its cause, or nullptr. */
const json_t *incident_get_cause(const json_t *incident);
/* The incident that stands for a group. */
const json_t *group_get_example(const json_t *report, const json_t *group);
/* `index` is an item of a group's `incidents`. */
const json_t *report_get_incident(const json_t *report, const json_t *index);
