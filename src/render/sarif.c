/* SARIF 2.1.0: a rule for each signature, and a result for each failure and each observation. */
#include "render/render.h"

#include "render/document.h"
#include "render/format.h"
#include "render/known_issues.h"
#include "util/map.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

enum { MAX_FRAME_COUNT = 64 };

struct run {
    json_t *rules, *results;
    struct string_map rule_numbers; /* 1 + the index in `rules` */
};

/* Braces mark placeholders in a SARIF message, and "[text](target)" is a link. */
static json_t *create_message(struct arena *arena, const char *text)
{
    char *escaped = ARENA_NEW(arena, char, 2 * strlen(text) + 1), *end = escaped;
    const bool has_link = string_contains(text, "](");
    for (const char *cursor = text; *cursor; cursor++) {
        if (*cursor == '{' || *cursor == '}')
            *end++ = *cursor;
        else if (has_link && strchr("[]\\", *cursor))
            *end++ = '\\';
        *end++ = *cursor;
    }
    return json_pack("{so}", "text", json_string_or_null(escaped));
}

static json_t *create_uri(struct arena *arena, const char *path)
{
    char *uri = ARENA_NEW(arena, char, 3 * strlen(path) + sizeof "file://");
    char *end = stpcpy(uri, *path == '/' ? "file://" : "");
    for (const uint8_t *cursor = (const uint8_t *)path + (starts_with(path, "./") ? 2 : 0); *cursor; cursor++)
        end += sprintf(end, isalnum(*cursor) || strchr("/-._~", *cursor) ? "%c" : "%%%02X", *cursor);
    return json_string(uri);
}

/* Code scanning shows no result that lacks a line. */
static json_t *create_location(struct arena *arena, const char *path, uint64_t line)
{
    return json_pack("{s{s{so}s{so}}}", "physicalLocation", "artifactLocation", "uri", create_uri(arena, path),
                     "region", "startLine", json_count(max_u64(1, line)));
}

static json_t *create_source_location(struct arena *arena, const json_t *source)
{
    return create_location(arena, json_get_string_or(source, "path", "unknown"), json_get_count(source, "line"));
}

static json_t *get_rule_index(struct run *run, struct arena *arena, const char *id, const json_t *finding)
{
    uint64_t *number = string_map_slot(&run->rule_numbers, id);
    if (!*number) {
        const char *about = finding ? arena_printf(arena, "OpenJ9 failure signature %s", escape_text(arena, id))
                                    : "An OpenJ9 failure that no signature matches";
        const char *help =
            finding ? arena_printf(arena, "Run `j9triage signatures %s` for what this is and how it is recognised.",
                                   escape_text(arena, id))
                    : "Run j9triage on the same files for the stacks, and for what to collect next.";
        help = append_if_present(arena, help, " See ", json_get_string(finding, "upstream.url"), "");
        json_array_append_new(run->rules, json_pack("{sosososo}", "id", json_string_or_null(id), "shortDescription",
                                                    create_message(arena, about), "fullDescription",
                                                    create_message(arena, about), "help", create_message(arena, help)));
        *number = json_array_size(run->rules);
    }
    return json_count(*number - 1);
}

static void add_stack(struct arena *arena, json_t *stacks, const char *name, const json_t *stack,
                      const char *(*frame_text)(struct arena *arena, const json_t *frame))
{
    if (!json_array_size(stack))
        return;
    json_t *frames = json_array();
    for (size_t i = 0; i < min_u64(json_array_size(stack), MAX_FRAME_COUNT); i++) {
        const json_t *frame = json_array_get(stack, i);
        const char *text = escape_text(arena, frame_text(arena, frame));
        text =
            append_if_present(arena, text, " ", json_string_equals(frame, "trust", "scan") ? "(guessed)" : nullptr, "");
        json_array_append_new(frames, json_pack("{s{so}ss*}", "location", "message", create_message(arena, text),
                                                "module", json_get_string(frame, "module")));
    }
    const char *note = json_array_size(stack) > MAX_FRAME_COUNT ? "its innermost frames" : nullptr;
    json_array_append_new(
        stacks,
        json_pack("{soso}", "message", create_message(arena, append_list_item(arena, name, note)), "frames", frames));
}

static const char *format_finding(struct arena *arena, const char *title, const json_t *finding,
                                  const json_t *failed_incident)
{
    line_list lines = {0};
    add_line(arena, &lines, TONE_PLAIN, title);
    add_line(arena, &lines, TONE_PLAIN,
             finding ? json_get_string(finding, "summary") : "No signature matches this failure.");
    add_texts(arena, &lines, json_get_path(finding, "advice"));
    add_texts(arena, &lines, json_get_path(failed_incident, "next_steps"));
    add_known_issue_lines(arena, &lines, failed_incident, nullptr);
    SCOPED(memory_stream_deinit) struct memory_stream buffer;
    memory_stream_init(&buffer);
    FOR_EACH(line, lines) {
        fputs(line == lines.items ? "" : "\n", buffer.stream);
        print_escaped(buffer.stream, line->text);
    }
    return arena_strdup(arena, memory_stream_get_text(&buffer));
}

/*
 * GitHub follows an alert by its path and its primaryLocationLineHash. A dump's name differs in every run, so the
 * primary location is named after the fingerprint, and the dump is a related location.
 */
static json_t *add_result(struct run *run, struct arena *arena, const json_t *incident, const json_t *group,
                          const json_t *finding, const char *level, const char *text)
{
    const char *id = json_get_string_or(finding, "id", "unknown-cause");
    const char *hash = json_get_string_or(group, "fingerprint.hash", "unknown");
    const char *key = arena_printf(arena, "j9triage/v%d", (int)json_get_count(group, "fingerprint.version"));
    const json_t *source = json_array_get(json_get_path(incident, "sources"), 0);
    json_t *result =
        json_pack("{so so ss so s[o] s[o] s{ssss}}", "ruleId", json_string_or_null(id), "ruleIndex",
                  get_rule_index(run, arena, id, finding), "level", level, "message", create_message(arena, text),
                  "locations", create_location(arena, arena_printf(arena, "j9triage/%s", hash), 1), "relatedLocations",
                  create_source_location(arena, source), "partialFingerprints", key, hash, "primaryLocationLineHash",
                  arena_printf(arena, "%s:1", hash));
    json_array_append_new(run->results, result);
    return result;
}

static void add_failure(struct run *run, struct arena *arena, const json_t *incident, const json_t *group)
{
    const json_t *cause = incident_get_cause(incident);
    const bool is_known = json_string_equals(group, "status", "known");
    const char *text = format_finding(arena, format_incident_title(arena, incident), cause, incident);
    json_t *result = add_result(run, arena, incident, group, cause, is_known ? "warning" : "error", text);
    json_t *stacks = json_array();
    add_stack(arena, stacks, "Java stack", json_get_path(incident, "failure.java_stack"), format_java_frame);
    add_stack(arena, stacks, "Native stack", json_get_path(incident, "failure.native_stack"), format_native_frame);
    json_object_set_new(result, "stacks", stacks);
}

static void add_incident(struct run *run, const json_t *incident, const json_t *group)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const size_t first = json_array_size(run->results);
    if (incident_is_failure(incident) || incident_is_unexplained(incident))
        add_failure(run, &arena, incident, group);
    JSON_EACH(finding, json_get_path(incident, "findings"))
        if (!incident_is_failure(incident) || finding != incident_get_cause(incident))
            add_result(run, &arena, incident, group, finding, "note",
                       format_finding(&arena, json_get_string(finding, "id"), finding, nullptr));
    for (size_t i = first; json_get_path(group, "status") && i < json_array_size(run->results); i++)
        json_object_set_new(json_array_get(run->results, i), "baselineState",
                            json_string(json_string_equals(group, "status", "known") ? "unchanged" : "new"));
}

static json_t *create_invocation(const json_t *report)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    json_t *notifications = json_array();
    JSON_EACH(input, json_get_path(report, "failed_inputs"))
        json_array_append_new(
            notifications,
            json_pack("{sssos[o]}", "level", "error", "message",
                      create_message(&arena, escape_text(&arena, json_get_string_or(input, "message", ""))),
                      "locations", create_source_location(&arena, input)));
    return json_pack("{sbso}", "executionSuccessful", json_array_size(notifications) == 0, "toolExecutionNotifications",
                     notifications);
}

void render_sarif(FILE *out, const json_t *report)
{
    struct run run = {json_array(), json_array(), {{0}, nullptr, 0}};
    JSON_EACH(group, json_get_path(report, "groups"))
        JSON_EACH(index, json_get_path(group, "incidents"))
            add_incident(&run, report_get_incident(report, index), group);
    string_map_deinit(&run.rule_numbers);
    json_t *tool =
        json_pack("{s{ssssso}}", "driver", "name", "j9triage", "version", J9TRIAGE_VERSION, "rules", run.rules);
    json_auto_t *log =
        json_pack("{sssss[{sos[o]so}]}", "$schema", "https://json.schemastore.org/sarif-2.1.0.json", "version", "2.1.0",
                  "runs", "tool", tool, "invocations", create_invocation(report), "results", run.results);
    json_print(out, log);
}
