/* Blocks, and what is said about a report or a group as a whole. */
#include "render/document.h"

#include "model/hang_ids.h"
#include "render/format.h"
#include "util/text.h"

void add_line(struct arena *arena, line_list *lines, enum tone tone, const char *text)
{
    if (text)
        PUSH(arena, *lines, (struct line){text, tone});
}

void add_texts(struct arena *arena, line_list *lines, const json_t *texts)
{
    JSON_EACH(text, texts)
        add_line(arena, lines, TONE_PLAIN, json_string_value(text));
}

void add_block(struct arena *arena, block_list *blocks, struct block block)
{
    if (block.lines.count)
        PUSH(arena, *blocks, block);
}

bool is_healthy_incident(const json_t *incident)
{
    return json_string_equals(incident, "failure.kind", "none") &&
           !json_array_size(json_get_path(incident, "findings")) && !incident_is_corrupt(incident);
}

const char *format_source_label(struct arena *arena, const json_t *source)
{
    return append_if_present(arena, json_get_string_or(source, "path", "unknown source"), ":",
                             format_known_number(arena, json_get_count(source, "line")), "");
}

const char *format_incident_label(struct arena *arena, const json_t *incident)
{
    return format_source_label(arena, json_array_get(json_get_path(incident, "sources"), 0));
}

const char *format_report_summary(struct arena *arena, const json_t *report)
{
    const size_t incidents = json_array_size(json_get_path(report, "incidents"));
    const size_t failed = json_array_size(json_get_path(report, "failed_inputs"));
    const json_t *groups = json_get_path(report, "groups");
    size_t new = 0, known = 0;
    JSON_EACH(group, groups) {
        new += string_equals(get_group_status_label(report, group), "new");
        known += string_equals(get_group_status_label(report, group), "known");
    }
    const char *text = failed ? "No incidents" : "No crashes found";
    if (incidents)
        text = arena_printf(arena, "%s in %s", format_count(arena, incidents, "incident"),
                            format_count(arena, json_array_size(groups), "group"));
    if (new || known)
        text = arena_printf(arena, "%s: %zu new, %zu known", text, new, known);
    return append_if_present(arena, text, "; ", failed ? format_count(arena, failed, "input") : nullptr,
                             " could not be analysed");
}

const char *get_group_status_label(const json_t *report, const json_t *group)
{
    const bool is_requested = json_string_equals(group_get_example(report, group), "failure.kind", "none");
    return is_requested ? "" : json_get_string_or(group, "status", "");
}

const char *get_group_cause_label(const json_t *report, const json_t *group)
{
    const json_t *example = group_get_example(report, group);
    const char *first_id = json_get_string(json_array_get(json_get_path(example, "findings"), 0), "id");
    if (!incident_is_failure(example) && is_hang_id(first_id))
        return first_id;
    return json_get_string_or(group, "cause",
                              incident_is_failure(example) || incident_is_unexplained(example) ? "unknown" : "none");
}

struct block build_members_block(struct arena *arena, const json_t *report, const json_t *group, size_t max_count)
{
    const json_t *indexes = json_get_path(group, "incidents");
    const size_t count = json_array_size(indexes);
    struct block block = {arena_printf(arena, "Seen %zu times", count), {0}, BLOCK_LISTING, true};
    for (size_t i = 0; count > 1 && i < min_u64(count, max_count); i++) {
        const json_t *incident = report_get_incident(report, json_array_get(indexes, i));
        const char *cause = json_get_string(incident_get_cause(incident), "id");
        const char *notes = append_if_present(arena, nullptr, "OpenJ9 ", json_get_string(incident, "vm.release"), "");
        notes = append_list_item(arena, notes, json_string_equals(group, "cause", cause) ? nullptr : cause);
        notes = append_list_item(arena, notes, incident_is_corrupt(incident) ? "truncated or corrupt" : nullptr);
        notes = append_list_item(arena, notes, incident == group_get_example(report, group) ? "shown here" : nullptr);
        add_line(arena, &block.lines, TONE_PLAIN,
                 append_if_present(arena, format_incident_label(arena, incident), "  (", notes, ")"));
    }
    if (count > max_count)
        add_line(arena, &block.lines, TONE_FAINT,
                 arena_printf(arena, "and %zu more, which the JSON report lists", count - max_count));
    return block;
}

struct block build_failed_inputs_block(struct arena *arena, const json_t *report)
{
    struct block block = {"Not analysed", {0}, BLOCK_ITEMS, false};
    JSON_EACH(input, json_get_path(report, "failed_inputs"))
        add_line(arena, &block.lines, TONE_PLAIN,
                 append_if_present(arena, json_get_string(input, "path"), ": ", json_get_string(input, "message"), ""));
    return block;
}
