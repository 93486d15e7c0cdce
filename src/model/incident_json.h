/* The incident model as the report's JSON, which is the master copy of every output. */
#pragma once

#include "model/mapping.h"

extern const struct mapping incident_mapping, source_mapping, diagnostic_mapping, vm_mapping, failure_mapping,
    thread_mapping, native_frame_mapping, java_frame_mapping, deadlock_mapping, retainer_mapping;
extern const struct mapping source_kind_mapping, failure_kind_mapping, owner_mapping, access_mapping;

json_t *incident_to_json(const struct j9t_incident *incident);

/* Parts that other commands print too. */
json_t *java_stack_to_json(const j9t_java_stack *stack);
json_t *native_stack_to_json(const j9t_native_stack *stack);
json_t *deadlock_to_json(const struct j9t_deadlock *deadlock);
json_t *diagnostic_to_json(const struct j9t_diagnostic *diagnostic);

const char *get_failure_kind_name(enum j9t_failure_kind kind);
const char *get_source_kind_name(enum j9t_source_kind kind);
const char *get_owner_name(enum j9t_owner owner);
