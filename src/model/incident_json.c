#include "model/incident_json.h"

#include "model/core_handler.h"
#include "model/gc_history.h"
#include "model/native_memory.h"
#include "model/thread_json.h"

#include "model/known_issue_json.h"

const struct mapping source_kind_mapping = {
    ENUM_MAPPING(j9t_source_kind, "core", "log", "javacore", "snap", "phd", "verbosegc", "top"),
    .fallback = J9T_SOURCE_LOG};
const struct mapping failure_kind_mapping = {ENUM_MAPPING(j9t_failure_kind, "none", "signal", "assertion",
                                                          "jit-assertion", "abort", "oom", "undetermined", "startup",
                                                          "jni-check", "criu", "exception", "killed"),
                                             .fallback = J9T_FAILURE_UNDETERMINED};
const struct mapping owner_mapping = {
    ENUM_MAPPING(j9t_owner, nullptr, "jdk", "system", "third-party", "compiled-java")};
static const struct mapping trust_mapping = {ENUM_MAPPING(j9t_trust, "log", "scan", "frame-pointer", "cfi", "context")};
static const struct mapping frame_mode_mapping = {
    ENUM_MAPPING(j9t_frame_mode, nullptr, "interpreted", "compiled", "inlined", "native")};
static const struct mapping target_mapping = {
    ENUM_MAPPING(j9t_target, nullptr, "nothing", "class", "object", "thread", "method", "code", "stack", "data")};
const struct mapping access_mapping = {ENUM_MAPPING(j9t_access, nullptr, "read", "write", "execute")};
static const struct mapping role_mapping = {ENUM_MAPPING(j9t_role, "observation", "cause")};
static const struct mapping confidence_mapping = {ENUM_MAPPING(j9t_confidence, "possible", "likely", "certain")};

static const struct member source_members[] = {
    MAP_STRING("path", j9t_source, path, .is_required = true),
    MAP_VALUE("kind", j9t_source, kind, &source_kind_mapping, .is_required = true),
    MAP_COUNT("line", j9t_source, line),
    {},
};
const struct mapping source_mapping = {OBJECT_MAPPING(j9t_source, source_members)};

static const struct member diagnostic_members[] = {
    MAP_STRING("code", j9t_diagnostic, code),
    MAP_STRING("message", j9t_diagnostic, message),
    MAP_BOOLEAN("damage", j9t_diagnostic, is_damage),
    {},
};
const struct mapping diagnostic_mapping = {OBJECT_MAPPING(j9t_diagnostic, diagnostic_members)};

static const struct member library_members[] = {
    MAP_STRING("name", j9t_library, name),         MAP_STRING("path", j9t_library, path),
    MAP_STRING("build_id", j9t_library, build_id), MAP_VALUE("owner", j9t_library, owner, &owner_mapping),
    MAP_BOOLEAN("agent", j9t_library, is_agent),   {},
};
static const struct mapping library_mapping = {OBJECT_MAPPING(j9t_library, library_members)};

static const struct member vm_members[] = {
    MAP_STRING("release", j9t_vm, release),
    MAP_COUNT("java_version", j9t_vm, java_version),
    MAP_COUNT("build_date", j9t_vm, build_date),
    MAP_STRING("commit", j9t_vm, commit),
    MAP_STRING("gc_policy", j9t_vm, gc_policy),
    MAP_ANSWER("compressed_references", j9t_vm, compressed_references),
    MAP_ANSWER("shared_cache", j9t_vm, shared_cache),
    MAP_STRING("arch", j9t_vm, arch),
    MAP_STRING("os", j9t_vm, os),
    MAP_STRING("java_home", j9t_vm, java_home),
    MAP_COUNT("pid", j9t_vm, pid),
    MAP_COUNT("start_time_ms", j9t_vm, start_time_ms),
    MAP_COUNT("heap_limit", j9t_vm, heap_limit),
    MAP_COUNT("thread_count", j9t_vm, thread_count),
    MAP_STRING("layout_source", j9t_vm, layout_source),
    MAP_STRINGS("options", j9t_vm, options),
    MAP_LIST("libraries", j9t_vm, libraries, &library_mapping),
    MAP_VALUE("origin", j9t_vm, origin, &origin_mapping, .is_omitted_if_null = true),
    {},
};
const struct mapping vm_mapping = {OBJECT_MAPPING(j9t_vm, vm_members)};

static bool is_cycle_absent(const void *value)
{
    const struct j9t_cycle *cycle = value;
    return cycle->repeats <= 1;
}

static const struct member cycle_members[] = {
    MAP_UINT32("length", j9t_cycle, length),
    MAP_UINT32("repeats", j9t_cycle, repeats),
    {},
};
static const struct mapping cycle_mapping = {OBJECT_MAPPING(j9t_cycle, cycle_members), .is_absent = is_cycle_absent};

static const struct member native_frame_members[] = {
    MAP_ADDRESS("pc", j9t_native_frame, pc),
    MAP_STRING("module", j9t_native_frame, module),
    MAP_ADDRESS("module_offset", j9t_native_frame, module_offset),
    MAP_VALUE("owner", j9t_native_frame, owner, &owner_mapping),
    MAP_STRING("symbol", j9t_native_frame, symbol),
    MAP_ADDRESS("symbol_offset", j9t_native_frame, symbol_offset),
    MAP_BOOLEAN("symbol_inferred", j9t_native_frame, symbol_is_inferred),
    MAP_STRING("file", j9t_native_frame, file),
    MAP_COUNT("line", j9t_native_frame, line),
    MAP_VALUE("trust", j9t_native_frame, trust, &trust_mapping),
    MAP_VALUE("cycle", j9t_native_frame, cycle, &cycle_mapping, .is_omitted_if_null = true),
    {},
};
const struct mapping native_frame_mapping = {OBJECT_MAPPING(j9t_native_frame, native_frame_members)};

static const struct member java_frame_members[] = {
    MAP_STRING("class", j9t_java_frame, class_name),
    MAP_STRING("method", j9t_java_frame, method),
    MAP_STRING("signature", j9t_java_frame, signature),
    MAP_STRING("file", j9t_java_frame, file),
    MAP_COUNT("line", j9t_java_frame, line),
    MAP_VALUE("mode", j9t_java_frame, mode, &frame_mode_mapping),
    MAP_VALUE("cycle", j9t_java_frame, cycle, &cycle_mapping, .is_omitted_if_null = true),
    {},
};
const struct mapping java_frame_mapping = {OBJECT_MAPPING(j9t_java_frame, java_frame_members)};

static const struct member register_members[] = {
    MAP_STRING("name", j9t_register, name),
    MAP_RAW_ADDRESS("value", j9t_register, value),
    MAP_VALUE("points_to", j9t_register, target, &target_mapping),
    MAP_STRING("description", j9t_register, description),
    {},
};
static const struct mapping register_mapping = {OBJECT_MAPPING(j9t_register, register_members)};

static const struct member instruction_members[] = {
    MAP_RAW_ADDRESS("address", j9t_instruction, address),
    MAP_STRING("bytes", j9t_instruction, bytes),
    MAP_STRING("text", j9t_instruction, text),
    MAP_STRING("note", j9t_instruction, note),
    MAP_BOOLEAN("current", j9t_instruction, is_current),
    {},
};
static const struct mapping instruction_mapping = {OBJECT_MAPPING(j9t_instruction, instruction_members)};

static const struct member event_members[] = {
    MAP_STRING("time", j9t_event, time),
    MAP_STRING("id", j9t_event, id),
    MAP_STRING("text", j9t_event, text),
    {},
};
static const struct mapping event_mapping = {OBJECT_MAPPING(j9t_event, event_members)};

static bool is_assertion_absent(const void *value)
{
    const struct j9t_assertion *assertion = value;
    return !assertion->file;
}

static const struct member assertion_members[] = {
    MAP_STRING("file", j9t_assertion, file),
    MAP_COUNT("line", j9t_assertion, line),
    MAP_STRING("condition", j9t_assertion, condition),
    MAP_STRING("tracepoint", j9t_assertion, tracepoint),
    MAP_STRING("message", j9t_assertion, message),
    MAP_STRING("thread", j9t_assertion, thread),
    {},
};
static const struct mapping assertion_mapping = {OBJECT_MAPPING(j9t_assertion, assertion_members),
                                                 .is_absent = is_assertion_absent};

static bool is_thread_absent(const void *value)
{
    const struct j9t_thread *thread = value;
    return !thread->name && !thread->address.known && !thread->tid.known;
}

static const struct member thread_members[] = {
    MAP_STRING("name", j9t_thread, name),
    MAP_ADDRESS("address", j9t_thread, address),
    MAP_COUNT("tid", j9t_thread, tid),
    {},
};
const struct mapping thread_mapping = {OBJECT_MAPPING(j9t_thread, thread_members), .is_absent = is_thread_absent};

static json_t *flag_to_json(const void *flag)
{
    return *(const bool *)flag ? json_true() : json_null();
}

static const struct member failure_members[] = {
    MAP_VALUE("kind", j9t_failure, kind, &failure_kind_mapping, .is_required = true),
    MAP_STRING("event", j9t_failure, event),
    MAP_COUNT("time_ms", j9t_failure, time_ms),
    MAP_STRING("signal", j9t_failure, signal),
    MAP_SIGNED("signal_code", j9t_failure, signal_code),
    MAP_ADDRESS("pc", j9t_failure, pc),
    MAP_ADDRESS("fault_address", j9t_failure, fault_address),
    MAP_VALUE("access", j9t_failure, access, &access_mapping),
    MAP_STRING("fault_file", j9t_failure, fault_file),
    MAP_ADDRESS("fault_file_offset", j9t_failure, fault_file_offset),
    MAP_ANSWER("native_stack_exhausted", j9t_failure, native_stack_exhausted),
    MAP_VM_STATE("vm_state", j9t_failure, vm_state),
    MAP_STRING("vm_state_component", j9t_failure, vm_state_component),
    MAP_STRING("vm_state_meaning", j9t_failure, vm_state_meaning),
    MAP_STRING("module", j9t_failure, module),
    MAP_STRING("module_path", j9t_failure, module_path),
    MAP_ADDRESS("module_offset", j9t_failure, module_offset),
    MAP_VALUE("module_owner", j9t_failure, module_owner, &owner_mapping),
    MAP_VALUE("assertion", j9t_failure, assertion, &assertion_mapping),
    MAP_LIST("later_assertions", j9t_failure, later_assertions, &assertion_mapping),
    MAP_STRING("compiling", j9t_failure, compiling),
    MAP_STRING("compiled_method", j9t_failure, compiled_method),
    MAP_STRING("exception", j9t_failure, exception),
    MAP_STRING("oom_message", j9t_failure, oom_message),
    MAP_COUNT("requested_bytes", j9t_failure, requested_bytes),
    MAP_STRING("abort_message", j9t_failure, abort_message),
    MAP_STRINGS("messages", j9t_failure, messages),
    MAP_VALUE("thread", j9t_failure, thread, &thread_mapping),
    MAP_LIST("registers", j9t_failure, registers, &register_mapping),
    MAP_LIST("native_stack", j9t_failure, native_stack, &native_frame_mapping),
    MAP_LIST("java_stack", j9t_failure, java_stack, &java_frame_mapping),
    MAP_BOOLEAN("java_stack_stale", j9t_failure, java_stack_is_stale),
    MAP_LIST("fault_code", j9t_failure, fault_code, &instruction_mapping),
    MAP_LIST("call_site_code", j9t_failure, call_site_code, &instruction_mapping),
    MAP_LIST("last_events", j9t_failure, last_events, &event_mapping),
    MAP_CUSTOM("excessive_gc", j9t_failure, is_gc_excessive, flag_to_json, .is_omitted_if_null = true),
    {},
};
const struct mapping failure_mapping = {OBJECT_MAPPING(j9t_failure, failure_members)};

static const struct member wait_members[] = {
    MAP_STRING("thread", j9t_wait, thread),
    MAP_STRING("lock", j9t_wait, lock),
    MAP_STRING("how", j9t_wait, how),
    {},
};
static const struct mapping wait_mapping = {OBJECT_MAPPING(j9t_wait, wait_members)};

static const struct member deadlock_members[] = {
    MAP_LIST("steps", j9t_deadlock, steps, &wait_mapping),
    {},
};
const struct mapping deadlock_mapping = {OBJECT_MAPPING(j9t_deadlock, deadlock_members)};

static const struct member retainer_members[] = {
    MAP_STRING("label", j9t_retainer, label),
    MAP_UINT64("retained_bytes", j9t_retainer, retained_bytes),
    MAP_COUNT("parent", j9t_retainer, parent),
    {},
};
const struct mapping retainer_mapping = {OBJECT_MAPPING(j9t_retainer, retainer_members)};

static bool is_upstream_absent(const void *value)
{
    const struct j9t_upstream *upstream = value;
    return !upstream->url;
}

static const struct member upstream_members[] = {
    MAP_STRING("url", j9t_upstream, url),
    MAP_STRING("fixed_in", j9t_upstream, fixed_in),
    MAP_ANSWER("applies", j9t_upstream, applies),
    {},
};
static const struct mapping upstream_mapping = {OBJECT_MAPPING(j9t_upstream, upstream_members),
                                                .is_absent = is_upstream_absent};

static const struct member finding_members[] = {
    MAP_STRING("id", j9t_finding, id, .is_required = true),
    MAP_VALUE("role", j9t_finding, role, &role_mapping, .is_required = true),
    MAP_VALUE("confidence", j9t_finding, confidence, &confidence_mapping),
    MAP_STRING("summary", j9t_finding, summary),
    MAP_STRING("culprit", j9t_finding, culprit),
    MAP_STRINGS("evidence", j9t_finding, evidence),
    MAP_STRINGS("advice", j9t_finding, advice),
    MAP_STRING("thread", j9t_finding, thread),
    MAP_LIST("java_stack", j9t_finding, java_stack, &java_frame_mapping),
    MAP_VALUE("upstream", j9t_finding, upstream, &upstream_mapping),
    {},
};
static const struct mapping finding_mapping = {OBJECT_MAPPING(j9t_finding, finding_members)};

static const struct member incident_members[] = {
    MAP_LIST("sources", j9t_incident, sources, &source_mapping),
    MAP_LIST("diagnostics", j9t_incident, diagnostics, &diagnostic_mapping),
    MAP_VALUE("vm", j9t_incident, vm, &vm_mapping),
    MAP_VALUE("failure", j9t_incident, failure, &failure_mapping, .is_required = true),
    MAP_LIST("deadlocks", j9t_incident, deadlocks, &deadlock_mapping),
    MAP_VALUE("threads", j9t_incident, thread_summary, &thread_summary_mapping),
    MAP_LIST("retainers", j9t_incident, retainers, &retainer_mapping),
    MAP_LIST("findings", j9t_incident, findings, &finding_mapping),
    MAP_LIST("known_issues", j9t_incident, known_issues, &known_issue_mapping),
    MAP_VALUE("known_issue_search", j9t_incident, known_issue_search, &known_issue_search_mapping),
    MAP_STRINGS("next_steps", j9t_incident, next_steps),
    MAP_CUSTOM("gc_history", j9t_incident, gc_history, gc_history_to_json, .is_omitted_if_null = true),
    MAP_CUSTOM("native_memory", j9t_incident, native_memory, native_memory_to_json, .is_omitted_if_null = true),
    {},
};
const struct mapping incident_mapping = {OBJECT_MAPPING(j9t_incident, incident_members)};

json_t *incident_to_json(const struct j9t_incident *incident)
{
    return mapping_to_json(&incident_mapping, incident);
}

json_t *deadlock_to_json(const struct j9t_deadlock *deadlock)
{
    return mapping_to_json(&deadlock_mapping, deadlock);
}

json_t *diagnostic_to_json(const struct j9t_diagnostic *diagnostic)
{
    return mapping_to_json(&diagnostic_mapping, diagnostic);
}

json_t *java_stack_to_json(const j9t_java_stack *stack)
{
    return mapping_to_json(
        &(struct mapping){.type = VALUE_LIST, .size = sizeof *stack->items, .item = &java_frame_mapping}, stack);
}

json_t *native_stack_to_json(const j9t_native_stack *stack)
{
    return mapping_to_json(
        &(struct mapping){.type = VALUE_LIST, .size = sizeof *stack->items, .item = &native_frame_mapping}, stack);
}

const char *get_failure_kind_name(enum j9t_failure_kind kind)
{
    return failure_kind_mapping.names[kind];
}

const char *get_source_kind_name(enum j9t_source_kind kind)
{
    return source_kind_mapping.names[kind];
}

const char *get_owner_name(enum j9t_owner owner)
{
    return owner_mapping.names[owner];
}
