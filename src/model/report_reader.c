#include "model/report_reader.h"

#include "model/incident.h"
#include "model/incident_json.h"
#include "model/report_json.h"
#include "util/file_source.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

struct saved_report {
    struct j9t_number schema_version;
    LIST(struct j9t_incident) incidents;
    failed_input_list failed_inputs;
};

static const struct member failed_input_members[] = {
    MAP_STRING("path", failed_input, path, .is_required = true),
    MAP_STRING("code", failed_input, code),
    MAP_STRING("message", failed_input, message, .is_required = true),
    {},
};
const struct mapping failed_input_mapping = {OBJECT_MAPPING(failed_input, failed_input_members)};

static const struct member report_members[] = {
    MAP_COUNT("schema_version", saved_report, schema_version),
    MAP_LIST("incidents", saved_report, incidents, &incident_mapping, .is_required = true),
    MAP_LIST("failed_inputs", saved_report, failed_inputs, &failed_input_mapping),
    {},
};
static const struct mapping report_mapping = {OBJECT_MAPPING(saved_report, report_members)};

void report_contents_deinit(struct report_contents *contents)
{
    FOR_EACH(item, contents->incidents)
        json_decref(item->json);
}

void add_failed_input(struct report_contents *contents, const char *path, enum error_code code, const char *message)
{
    PUSH(contents->arena, contents->failed_inputs,
         (struct failed_input){path, get_error_code_name(code), arena_strdup(contents->arena, message)});
}

/* 0.1.0 had no kind "undetermined", and wrote "none" for these. */
static void migrate_incident(struct j9t_incident *incident)
{
    const bool is_snap_only = incident->sources.count == 1 && has_source_kind(incident, J9T_SOURCE_SNAP);
    if (incident->failure.kind == J9T_FAILURE_NONE && !incident->failure.event &&
        (is_snap_only || has_diagnostic(incident, "reason-unknown")))
        incident->failure.kind = J9T_FAILURE_UNDETERMINED;
}

/* The version explains a report that does not fit better than the first value that was wrong. */
static bool check_report(const struct saved_report *report, bool is_read, struct error *error)
{
    if (report->schema_version.value > REPORT_SCHEMA_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED,
                    "schema_version is %" PRIu64 ", but this j9triage reads up to %d: upgrade j9triage",
                    report->schema_version.value, REPORT_SCHEMA_VERSION);
    if (!is_read && error->code != ERROR_CORRUPT)
        return false;
    if (!report->schema_version.value)
        return FAIL(error, ERROR_WRONG_FORMAT, "not a report from `j9triage --format json`: no schema_version number");
    return is_read || FAIL(error, error->code, "not a valid report: %s", error->message);
}

bool add_incident_json(struct report_contents *contents, json_t *json, struct error *error)
{
    struct report_incident item = {.json = json};
    if (!mapping_read_tree(&incident_mapping, &item.incident, json, contents->arena, error))
        return false;
    json_incref(json);
    PUSH(contents->arena, contents->incidents, item);
    return true;
}

bool add_saved_report(struct report_contents *contents, const json_t *report, struct error *error)
{
    const uint64_t version = json_get_count(report, "schema_version");
    struct saved_report saved = {.schema_version = J9T_KNOWN(version)};
    if (!check_report(&saved, mapping_read_tree(&report_mapping, &saved, report, contents->arena, error), error))
        return false;
    JSON_EACH(json, json_get_path(report, "incidents")) {
        struct j9t_incident *incident = &saved.incidents.items[json_index];
        migrate_incident(incident);
        if (incident->failure.kind == J9T_FAILURE_UNDETERMINED && json_string_equals(json, "failure.kind", "none"))
            json_object_set_new(json_get_path(json, "failure"), "kind",
                                json_string(get_failure_kind_name(incident->failure.kind)));
        json_object_del(json, "fingerprint");
        PUSH(contents->arena, contents->incidents, (struct report_incident){*incident, json_incref(json)});
    }
    FOR_EACH(input, saved.failed_inputs)
        PUSH(contents->arena, contents->failed_inputs, *input);
    return true;
}

bool read_saved_report(struct report_contents *contents, const char *path, struct error *error)
{
    struct file_source source;
    if (!file_source_open(&source, path, error))
        return false;
    SCOPED(memory_stream_deinit) struct memory_stream text;
    memory_stream_init(&text);
    char chunk[BUFSIZ];
    /* An ELF header ends the read, since a core that was named by mistake may not fit in memory. */
    for (size_t size = sizeof chunk; size == sizeof chunk;) {
        size = fread(chunk, 1, sizeof chunk, source.file);
        fwrite(chunk, 1, size, text.stream);
        size = size >= SELFMAG && memcmp(chunk, ELFMAG, SELFMAG) == 0 ? 0 : size;
    }
    const char *bytes = memory_stream_get_text(&text);
    json_auto_t *report = json_read_bytes(bytes, text.size, error);
    return file_source_close(&source, error) && report && add_saved_report(contents, report, error);
}

struct migrating_visitor {
    struct item_visitor items;
    struct incident_visitor *incidents;
};

static void visit_migrated_incident(struct item_visitor *visitor, void *item)
{
    struct incident_visitor *incidents = ((struct migrating_visitor *)visitor)->incidents;
    migrate_incident(item);
    incidents->visit(incidents, item);
}

bool stream_saved_report(const char *path, struct incident_visitor *visitor, struct error *error)
{
    struct file_source source;
    if (!file_source_open(&source, path, error))
        return false;
    SCOPED(arena_deinit) struct arena arena = {};
    struct migrating_visitor migrating = {{&incident_mapping, visit_migrated_incident}, visitor};
    struct saved_report saved = {};
    const bool is_read = mapping_read_stream(&report_mapping, &saved, &source.source, &migrating.items, &arena, error);
    return file_source_close(&source, error) && check_report(&saved, is_read, error);
}
