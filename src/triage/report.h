/* Incidents as a report: sorted, grouped, compared with a baseline, and checked against the conditions of a CI gate. */
#pragma once

#include "fingerprint/groups.h"

struct report {
    const struct report_contents *contents;
    struct grouping grouping;
    json_t *json;
};

/* Sorts `contents`, so that a report does not depend on the order of its inputs. `baseline` may be nullptr. */
struct report assemble_report(struct report_contents *contents, const struct fingerprint_index *baseline);
void report_deinit(struct report *report);

/* Saved reports overlap when a baseline is merged with a later run over the same files. */
void remove_duplicate_incidents(struct report_contents *contents);

enum gate_condition : uint8_t { GATE_CRASH, GATE_NEW, GATE_UNKNOWN, GATE_HANG, GATE_PARTIAL, GATE_CONDITION_COUNT };

/* Returns the name that --fail-on uses. */
const char *get_gate_condition_name(enum gate_condition condition);
bool meets_gate_condition(enum gate_condition condition, const struct j9t_incident *incident,
                          const struct incident_group *group);
