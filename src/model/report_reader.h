/* Reads saved reports back into the model. The path "-" is standard input. */
#pragma once

#include "model/mapping_reader.h"

/* An input that could not be analyzed. */
struct failed_input {
    const char *path;
    const char *code;    /* the name of an error code; nullptr in a report of 0.1.0 */
    const char *message; /* the cause, without the path */
};
typedef LIST(struct failed_input) failed_input_list;
extern const struct mapping failed_input_mapping;

/* The JSON is kept beside the struct because it may have members that are not read back. */
struct report_incident {
    struct j9t_incident incident;
    json_t *json;
};

/* A report before it is grouped. It starts with the arena set, and owns a reference to each incident's JSON. */
struct report_contents {
    struct arena *arena;
    LIST(struct report_incident) incidents;
    failed_input_list failed_inputs;
};

void report_contents_deinit(struct report_contents *contents);

/* Copies `message`. */
void add_failed_input(struct report_contents *contents, const char *path, enum error_code code, const char *message);

/* These append to `contents`, which is unchanged if they fail. */
[[nodiscard]] bool add_incident_json(struct report_contents *contents, json_t *json, struct error *error);
[[nodiscard]] bool add_saved_report(struct report_contents *contents, const json_t *report, struct error *error);
[[nodiscard]] bool read_saved_report(struct report_contents *contents, const char *path, struct error *error);

struct incident_visitor {
    void (*visit)(struct incident_visitor *visitor, const struct j9t_incident *incident);
};

/* Holds one incident in memory at a time. Some may have been visited when it fails. */
[[nodiscard]] bool stream_saved_report(const char *path, struct incident_visitor *visitor, struct error *error);
