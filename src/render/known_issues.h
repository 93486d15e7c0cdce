/* Known issues in a report, and the results of the `known-issues` commands. */
#pragma once

#include "render/document.h"

/*
 * Adds the verdict's answer to "is this a known bug?". The issue at `excluded_url`, which may be nullptr, is left out.
 * Adds nothing for an incident that was not matched against the index.
 */
void add_known_issue_lines(struct arena *arena, line_list *lines, const json_t *incident, const char *excluded_url);
/* Every candidate, with what agrees and what differs. */
struct block build_known_issues_block(struct arena *arena, const json_t *incident);

void render_issue_list(FILE *out, const json_t *result);
void render_issue_details(FILE *out, const json_t *result);
void render_import_summary(FILE *out, const json_t *result);
