/* JUnit XML: a case for each incident. A crash fails, a known one is skipped, and an unreadable input is an error. */
#include "render/render.h"

#include "render/format.h"
#include "render/text.h"
#include "render/xml.h"
#include "util/map.h"
#include "util/memory_stream.h"

#include <inttypes.h>

/* GitLab reads up to 30 MB. Past these sizes, cases first lose their details and then their verdicts. */
enum { MAX_SIZE_WITH_DETAILS = 10 << 20, MAX_SIZE_WITH_VERDICTS = 20 << 20 };

struct suite {
    struct arena arena;
    struct memory_stream cases;
    struct string_map names;
    size_t tests, failures, errors, skipped;
};

static void suite_deinit(struct suite *suite)
{
    memory_stream_deinit(&suite->cases);
    string_map_deinit(&suite->names);
    arena_deinit(&suite->arena);
}

/* CI systems drop a case whose name they have seen. */
static void open_case(struct suite *suite, const char *class_name, const char *name)
{
    FILE *out = suite->cases.stream;
    const char *unique = name = escape_text(&suite->arena, name);
    while (string_map_find(&suite->names, unique))
        unique = arena_printf(&suite->arena, "%s (%" PRIu64 ")", name, ++*string_map_slot(&suite->names, name));
    *string_map_slot(&suite->names, unique) = 1;
    suite->tests++;
    fputs("    <testcase classname=\"j9triage.", out);
    print_xml(out, class_name);
    fputs("\" name=\"", out);
    print_xml(out, unique);
    fputs("\" time=\"0\">\n", out);
}

/* `message` and `type` may be nullptr. */
static void print_element(FILE *out, const char *name, const char *message, const char *type, const char *body)
{
    fprintf(out, "      <%s", name);
    const struct phrase attributes[] = {{"message", message}, {"type", type}};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].text) {
            fprintf(out, " %s=\"", attributes[i].key);
            print_xml(out, attributes[i].text);
            fputc('"', out);
        }
    }
    fputc('>', out);
    print_xml_lines(out, body);
    fprintf(out, "</%s>\n", name);
}

static void add_incident(struct suite *suite, const json_t *report, const json_t *group, const json_t *incident)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    FILE *out = suite->cases.stream;
    const long size = ftell(out);
    const bool has_details = size < MAX_SIZE_WITH_DETAILS && incident == group_get_example(report, group);
    const char *title = format_incident_title(&scratch, incident);
    const char *body =
        size < MAX_SIZE_WITH_VERDICTS ? render_incident_text(&scratch, incident, group, has_details) : "";
    const char *cause = get_group_cause_label(report, group);
    open_case(suite, cause, format_incident_label(&suite->arena, incident));
    if (incident_is_unexplained(incident)) {
        suite->errors++;
        print_element(out, "error", title, cause, body);
    } else if (!incident_is_failure(incident)) {
        print_element(out, "system-out", nullptr, nullptr, body);
    } else if (json_string_equals(group, "status", "known")) {
        suite->skipped++;
        print_element(out, "skipped", append_if_present(&scratch, "Known: ", "", title, ""), nullptr, "");
        print_element(out, "system-out", nullptr, nullptr, body);
    } else {
        suite->failures++;
        print_element(out, "failure", title, cause, body);
    }
    fputs("    </testcase>\n", out);
}

void render_junit(FILE *out, const json_t *report)
{
    SCOPED(suite_deinit) struct suite suite = {0};
    memory_stream_init(&suite.cases);
    JSON_EACH(group, json_get_path(report, "groups"))
        JSON_EACH(index, json_get_path(group, "incidents"))
            add_incident(&suite, report, group, report_get_incident(report, index));
    JSON_EACH(input, json_get_path(report, "failed_inputs")) {
        const char *message = json_get_string_or(input, "message", "");
        suite.errors++;
        open_case(&suite, "not-analysed", json_get_string_or(input, "path", ""));
        print_element(suite.cases.stream, "error", message, "not-analysed", escape_text(&suite.arena, message));
        fputs("    </testcase>\n", suite.cases.stream);
    }
    /* Jenkins fails a build whose report has no case at all. */
    if (!suite.tests) {
        open_case(&suite, "none", "no crashes found");
        fputs("    </testcase>\n", suite.cases.stream);
    }
    const char *counts = arena_printf(&suite.arena, "name=\"j9triage\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\"",
                                      suite.tests, suite.failures, suite.errors);
    fprintf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites %s>\n", counts);
    fprintf(out, "  <testsuite %s skipped=\"%zu\" time=\"0\">\n", counts, suite.skipped);
    fputs(memory_stream_get_text(&suite.cases), out);
    fputs("  </testsuite>\n</testsuites>\n", out);
}
