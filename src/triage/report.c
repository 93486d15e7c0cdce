#include "triage/report.h"

#include "model/hang_ids.h"
#include "model/incident.h"
#include "model/report_json.h"
#include "render/document.h"
#include "util/text.h"

#include <string.h>

struct sortable_incident {
    const struct report_incident *item;
    char *content; /* only where the origins are equal */
};

static int compare_incidents(const void *first, const void *second)
{
    static const struct j9t_source no_source = {.path = ""};
    const struct sortable_incident *a = first, *b = second;
    const struct j9t_incident *one = &a->item->incident, *other = &b->item->incident;
    const struct j9t_source *one_source = one->sources.count ? one->sources.items : &no_source;
    const struct j9t_source *other_source = other->sources.count ? other->sources.items : &no_source;
    int order = strcmp(one_source->path, other_source->path);
    order = order ?: compare_u64(one_source->line.value, other_source->line.value);
    order = order ?: compare_u64(one->failure.time_ms.value, other->failure.time_ms.value);
    return order || !a->content || !b->content ? order : strcmp(a->content, b->content);
}

static void sort_incidents(struct report_contents *contents)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    const size_t count = contents->incidents.count;
    struct report_incident *unsorted = ARENA_NEW(&scratch, struct report_incident, count);
    struct sortable_incident *sorted = ARENA_NEW(&scratch, struct sortable_incident, count);
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = contents->incidents.items[i];
        sorted[i].item = &unsorted[i];
    }
    qsort(sorted, count, sizeof *sorted, compare_incidents);
    for (size_t start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_incidents(&sorted[start], &sorted[end]) == 0)
            end++;
        for (size_t i = start; end - start > 1 && i < end; i++)
            sorted[i].content = json_dumps(sorted[i].item->json, JSON_COMPACT | JSON_SORT_KEYS);
        qsort(sorted + start, end - start, sizeof *sorted, compare_incidents);
    }
    for (size_t i = 0; i < count; i++) {
        contents->incidents.items[i] = *sorted[i].item;
        free(sorted[i].content);
    }
}

void remove_duplicate_incidents(struct report_contents *contents)
{
    sort_incidents(contents);
    size_t kept_count = 0;
    FOR_EACH(item, contents->incidents) {
        if (kept_count && json_equal(item->json, contents->incidents.items[kept_count - 1].json))
            json_decref(item->json);
        else
            contents->incidents.items[kept_count++] = *item;
    }
    contents->incidents.count = kept_count;
}

static int compare_failed_inputs(const void *first, const void *second)
{
    const struct failed_input *a = first, *b = second;
    return strcmp(a->path, b->path) ?: strcmp(a->message, b->message);
}

static json_t *failed_inputs_to_json(failed_input_list *inputs)
{
    SORT(*inputs, compare_failed_inputs);
    json_t *array = json_array();
    FOR_EACH(input, *inputs)
        if (input == inputs->items || compare_failed_inputs(input - 1, input) != 0)
            json_array_append_new(array, mapping_to_json(&failed_input_mapping, input));
    return array;
}

static json_t *group_to_json(const struct report *report, const struct incident_group *group, bool has_baseline)
{
    const struct report_incident *example = &report->contents->incidents.items[group->example];
    const struct j9t_finding *cause = get_cause(&example->incident);
    const char *status = group->known_by ? "known" : "new";
    json_t *indexes = json_array();
    FOR_EACH(index, group->incidents)
        json_array_append_new(indexes, json_count(*index));
    return json_pack("{sO so so so so ss? ss? so}", "fingerprint", json_object_get(example->json, "fingerprint"),
                     "cause", json_string_or_null(cause ? cause->id : nullptr), "count",
                     json_count(group->incidents.count), "incidents", indexes, "example", json_count(group->example),
                     "status", has_baseline ? status : nullptr, "matched_by", group->known_by, "title",
                     json_string_or_null(format_incident_title(report->contents->arena, example->json)));
}

struct report assemble_report(struct report_contents *contents, const struct fingerprint_index *baseline)
{
    sort_incidents(contents);
    struct report report = {.contents = contents, .grouping = group_incidents(contents, baseline)};
    json_t *incidents = json_array(), *groups = json_array();
    for (size_t i = 0; i < contents->incidents.count; i++) {
        json_t *incident = contents->incidents.items[i].json;
        json_object_set_new(incident, "fingerprint", fingerprint_to_json(&report.grouping.fingerprints[i]));
        json_array_append(incidents, incident);
    }
    FOR_EACH(group, report.grouping.groups)
        json_array_append_new(groups, group_to_json(&report, group, baseline != nullptr));
    report.json = json_pack("{sisssososo}", "schema_version", REPORT_SCHEMA_VERSION, "generator",
                            "j9triage " J9TRIAGE_VERSION, "incidents", incidents, "groups", groups, "failed_inputs",
                            failed_inputs_to_json(&contents->failed_inputs));
    return report;
}

void report_deinit(struct report *report)
{
    json_decref(report->json);
}

const char *get_gate_condition_name(enum gate_condition condition)
{
    static const char *const names[GATE_CONDITION_COUNT] = {"crash", "new", "unknown", "hang", "partial"};
    return names[condition];
}

bool meets_gate_condition(enum gate_condition condition, const struct j9t_incident *incident,
                          const struct incident_group *group)
{
    const enum j9t_failure_kind kind = incident->failure.kind;
    switch (condition) {
    case GATE_CRASH:
        return kind != J9T_FAILURE_NONE;
    case GATE_NEW:
        return kind != J9T_FAILURE_NONE && !group->known_by;
    case GATE_UNKNOWN:
        return kind == J9T_FAILURE_UNDETERMINED || (kind != J9T_FAILURE_NONE && !get_cause(incident));
    case GATE_HANG:
        return find_primary_hang(incident) != nullptr;
    default:
        return is_partial_incident(incident);
    }
}
