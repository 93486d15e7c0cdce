#include "render/known_issues.h"

#include "render/format.h"
#include "util/text.h"

#include <inttypes.h>

constexpr size_t MAX_VERDICT_ISSUE_COUNT = 3;
constexpr size_t MAX_DIFFERENCE_LENGTH = 120;

/* The items of an array, or a single value, as text. Returns nullptr if there are none. */
static const char *join_values(struct arena *arena, const json_t *values, const char *separator)
{
    const char *text = nullptr;
    for (size_t i = 0; i < (json_is_array(values) ? json_array_size(values) : 1); i++) {
        const json_t *value = json_is_array(values) ? json_array_get(values, i) : values;
        text = append_if_present(
            arena, text, text ? separator : "",
            json_string_value(value) ?: format_known_number(arena, (uint64_t)json_integer_value(value)), "");
    }
    return text;
}

/* "fixed in 0.24.0", "open" */
static const char *format_status(struct arena *arena, const json_t *issue)
{
    static const struct phrase statuses[] = {{"fixed", "fixed, in a release that is not on record"},
                                             {"open", "open"},
                                             {"closed", "closed"},
                                             {"not-a-bug", "closed as not a bug of OpenJ9"},
                                             {}};
    const char *fixed_in = json_get_string(issue, "fixed_in");
    return fixed_in ? arena_printf(arena, "fixed in %s", fixed_in)
                    : find_phrase(statuses, json_get_string(issue, "status"));
}

static const char *format_exact_answer(struct arena *arena, const json_t *incident, const json_t *issue)
{
    const char *fixed_in = json_get_string(issue, "fixed_in");
    const char *jvm = append_if_present(arena, "this JVM", " (", json_get_string(incident, "vm.release"), ")");
    if (fixed_in && json_is_true(json_get_path(issue, "applies")))
        return arena_printf(arena, "Yes. It is fixed in OpenJ9 %s, and %s lacks the fix: upgrade.", fixed_in, jvm);
    if (fixed_in)
        return arena_printf(arena, "Yes. It is fixed in OpenJ9 %s: upgrade if this JVM is older.", fixed_in);
    if (json_string_equals(issue, "status", "open"))
        return "Yes. It is known, and was open when it was indexed.";
    if (json_string_equals(issue, "status", "closed"))
        return "Yes. The issue is closed, and the index does not record a fix: see the issue.";
    return append_if_present(arena, "Yes.", " The issue is ", format_status(arena, issue), ".");
}

static void add_issue_lines(struct arena *arena, line_list *lines, const json_t *issue, const char *text)
{
    add_line(arena, lines, TONE_PLAIN, text);
    add_line(arena, lines, TONE_LINK, json_get_string(issue, "url"));
}

static const char *format_similar_issue(struct arena *arena, const json_t *issue)
{
    const char *difference = json_string_value(json_array_get(json_get_path(issue, "differences"), 0));
    const char *text = append_if_present(arena, json_get_string_or(issue, "description", "An issue"), " (",
                                         format_status(arena, issue), ")");
    return append_if_present(arena, text, ", but ",
                             difference ? truncate_text(arena, difference, MAX_DIFFERENCE_LENGTH) : nullptr, "");
}

void add_known_issue_lines(struct arena *arena, line_list *lines, const json_t *incident, const char *excluded_url)
{
    LIST(const json_t *) issues = {};
    JSON_EACH(issue, json_get_path(incident, "known_issues"))
        if (issues.count < MAX_VERDICT_ISSUE_COUNT && !json_string_equals(issue, "url", excluded_url ?: ""))
            PUSH(arena, issues, issue);
    const json_t *best = issues.count ? issues.items[0] : nullptr;
    if (json_string_equals(best, "match", "exact")) {
        add_line(arena, lines, TONE_STRONG, format_exact_answer(arena, incident, best));
        add_issue_lines(arena, lines, best, json_get_string(best, "description"));
        add_line(arena, lines, TONE_PLAIN,
                 append_if_present(arena, nullptr, "Workaround: ", json_get_string(best, "workaround"), ""));
        return;
    }
    if (json_get_boolean(best, "possible_regression")) {
        add_line(arena, lines, TONE_STRONG,
                 arena_printf(arena, "Perhaps a regression: this was fixed in OpenJ9 %s, and this JVM has that fix.",
                              json_get_string_or(best, "fixed_in", "?")));
        add_issue_lines(arena, lines, best, json_get_string(best, "description"));
    } else if (best) {
        add_line(arena, lines, TONE_PLAIN,
                 issues.count > 1 ? "No exact match. It looks like these:" : "No exact match. It looks like this:");
        FOR_EACH(issue, issues)
            add_issue_lines(arena, lines, *issue, format_similar_issue(arena, *issue));
    } else if (!excluded_url) {
        add_line(arena, lines, TONE_PLAIN,
                 append_if_present(arena, nullptr, "Nothing close in the index of ",
                                   json_get_string(incident, "known_issue_search.index_date"), "."));
    }
    const char *search_url = json_get_string(incident, "known_issue_search.url");
    add_line(arena, lines, TONE_PLAIN, search_url ? "Search the tracker:" : nullptr);
    add_line(arena, lines, TONE_LINK, search_url);
}

struct block build_known_issues_block(struct arena *arena, const json_t *incident)
{
    line_list lines = {};
    JSON_EACH(issue, json_get_path(incident, "known_issues")) {
        const char *text = append_if_present(
            arena, json_get_string(issue, "url"), " (",
            append_list_item(arena, json_get_string(issue, "match"), format_status(arena, issue)), ")");
        text = append_if_present(arena, text, " ", json_get_string(issue, "description"), ".");
        text = append_if_present(arena, text, " Evidence: ", join_values(arena, json_get_path(issue, "evidence"), "; "),
                                 ".");
        text = append_if_present(arena, text,
                                 " Differences: ", join_values(arena, json_get_path(issue, "differences"), "; "), ".");
        add_line(arena, &lines, TONE_PLAIN,
                 append_if_present(arena, text, " Workaround: ", json_get_string(issue, "workaround"), ""));
    }
    return (struct block){"Known issues", lines, BLOCK_ITEMS, false};
}

void render_issue_list(FILE *out, const json_t *result)
{
    JSON_EACH(issue, json_get_path(result, "issues")) {
        SCOPED(arena_deinit) struct arena arena = {};
        const char *status = append_if_present(&arena, nullptr, "fixed in ",
                                               join_values(&arena, json_get_path(issue, "fix.releases"), " and "), "")
                                 ?: json_get_path(issue, "fix.commits") ? "fixed"
                                                                        : json_get_string(issue, "state");
        const char *facts =
            append_list_item(&arena, format_known_number(&arena, json_get_count(issue, "year")), status);
        const char *row =
            append_if_present(&arena, json_get_string(issue, "url"), "  ", json_get_string(issue, "description"), "");
        print_escaped_line(out, append_if_present(&arena, row, " (", facts, ")"));
    }
    if (!json_array_size(json_get_path(result, "issues")))
        print_escaped_line(out, "No indexed issue has all of these words.");
}

/* `fields` pairs the path of a member with its label. The items of a stack get a line each. */
static void print_fields(FILE *out, const json_t *object, const struct phrase *fields)
{
    SCOPED(arena_deinit) struct arena arena = {};
    for (const struct phrase *field = fields; field->key; field++) {
        const json_t *value = json_get_path(object, field->key);
        const bool is_stack = ends_with(field->key, "frames") || ends_with(field->key, "offsets");
        for (size_t i = 0; value && i < (is_stack ? json_array_size(value) : 1); i++)
            print_escaped_line(
                out, arena_printf(&arena, "%-14s %s", i ? "" : field->text,
                                  join_values(&arena, is_stack ? json_array_get(value, i) : value, ", ") ?: ""));
    }
}

void render_issue_details(FILE *out, const json_t *result)
{
    static const struct phrase issue_fields[] = {
        {"url", "Issue"},
        {"description", "Description"},
        {"state", "State"},
        {"resolution", "Resolution"},
        {"component", "Component"},
        {"year", "Year"},
        {"releases", "Seen in"},
        {"java_versions", "Java"},
        {"platforms", "Platforms"},
        {"options", "Options"},
        {"duplicates", "Duplicates"},
        {"fix.releases", "Fixed in"},
        {"fix.missing_in", "But not in"},
        {"fix.pulls", "Pull requests"},
        {"fix.commits", "Commits"},
        {"workaround", "Workaround"},
        {},
    };
    static const struct phrase site_fields[] = {
        {"assertion.file", "Assertion in"},
        {"assertion.line", "Line"},
        {"assertion.condition", "Condition"},
        {"assertion.tracepoint", "Tracepoint"},
        {"messages", "Messages"},
        {"signal", "Signal"},
        {"vm_state", "vmState"},
        {"fault_address", "Fault address"},
        {"module", "Library"},
        {"compiling", "Compiling"},
        {"frames", "Native frames"},
        {"java_frames", "Java frames"},
        {"offsets", "Code offsets"},
        {"build.release", "Build release"},
        {"build.date", "Build date"},
        {"build.java_version", "Build Java"},
        {"build.platform", "Build platform"},
        {},
    };
    JSON_EACH(issue, json_get_path(result, "issues")) {
        fputs(issue_index ? "\n" : "", out);
        print_fields(out, issue, issue_fields);
        JSON_EACH(site, json_get_path(issue, "sites")) {
            fputc('\n', out);
            print_fields(out, site, site_fields);
        }
    }
}

void render_import_summary(FILE *out, const json_t *result)
{
    fprintf(out, "Issues read: %" PRIu64 ". Indexed, as they show a failure: %" PRIu64 ".\n",
            json_get_count(result, "issues_read"), json_get_count(result, "issues_indexed"));
}
