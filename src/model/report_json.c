#include "model/report_json.h"

#include "util/text.h"

#include <string.h>

bool is_own_report(const char *head, size_t size)
{
    static const struct {
        const char *start, *mark;
    } forms[] = {
        {REPORT_BANNER, REPORT_BANNER},           {"\x1b[2m" REPORT_BANNER, REPORT_BANNER},
        {"<!-- " REPORT_BANNER, REPORT_BANNER},   {"{", "\"generator\": \"j9triage "},
        {"{", "\"name\": \"j9triage\","},         {"<?xml ", "<testsuites name=\"j9triage\""},
        {"<!DOCTYPE html>", "<title>j9triage: "},
    };
    char text[512] = {0};
    if (size)
        memcpy(text, head, min_u64(size, sizeof text - 1));
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if (starts_with(text, forms[i].start) && string_contains(text, forms[i].mark))
            return true;
    return false;
}

static const json_t *find_item(const json_t *array, const char *member, const char *text)
{
    JSON_EACH(item, array)
        if (json_string_equals(item, member, text))
            return item;
    return nullptr;
}

bool incident_is_failure(const json_t *incident)
{
    return !json_string_equals(incident, "failure.kind", "none") && !incident_is_unexplained(incident);
}

bool incident_is_unexplained(const json_t *incident)
{
    return json_string_equals(incident, "failure.kind", "undetermined");
}

bool incident_is_corrupt(const json_t *incident)
{
    JSON_EACH(diagnostic, json_get_path(incident, "diagnostics"))
        if (json_get_boolean(diagnostic, "damage"))
            return true;
    return false;
}

bool incident_has_source(const json_t *incident, const char *kind)
{
    return find_item(json_get_path(incident, "sources"), "kind", kind) != nullptr;
}

const json_t *incident_get_cause(const json_t *incident)
{
    return find_item(json_get_path(incident, "findings"), "role", "cause");
}

const json_t *report_get_incident(const json_t *report, const json_t *index)
{
    return json_array_get(json_get_path(report, "incidents"), (size_t)json_integer_value(index));
}

const json_t *group_get_example(const json_t *report, const json_t *group)
{
    return report_get_incident(report, json_get_path(group, "example"));
}
