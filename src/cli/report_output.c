#include "cli/report_output.h"

#include "cli/output.h"
#include "cli/signal_handlers.h"
#include "fingerprint/baseline.h"
#include "model/credentials.h"
#include "model/report_json.h"
#include "render/document.h"
#include "render/format.h"
#include "render/render.h"
#include "util/file.h"
#include "util/text.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

const struct command_option report_options[] = {
    {"format", REPORT_FORMAT_NAMES, "The format on standard output", 0},
    {"output", "FORMAT=FILE", "Also write the report to a file; may be repeated", 'o'},
    {"baseline", "FILE", "Mark each group as new or known, by an earlier JSON report", 0},
    {"fail-on", "LIST", "Exit with status 1 on any of: crash, new, unknown, hang, partial", 0},
    {"color", "auto|always|never", "When to color the text on standard output", 0},
    {0},
};

struct report_output {
    const struct report_format *format;
    struct text_style style;
    const char *path; /* nullptr for standard output */
    struct output_file file;
};

static enum exit_status parse_conditions(struct report_plan *plan, const struct arguments *arguments)
{
    const j9t_texts lists = get_option_values(arguments, "fail-on");
    FOR_EACH(list, lists) {
        char *rest = arena_strdup(plan->arena, *list);
        while (rest) {
            const char *name = strsep(&rest, ",");
            name += strspn(name, " ");
            enum gate_condition condition = 0;
            while (condition < GATE_CONDITION_COUNT && !string_equals(name, get_gate_condition_name(condition)))
                condition++;
            if (condition == GATE_CONDITION_COUNT)
                return report_usage_error(arguments->command,
                                          "--fail-on takes a list of crash, new, unknown, hang and partial, not '%s'",
                                          name);
            plan->fail_on |= 1U << condition;
        }
    }
    return STATUS_OK;
}

static struct text_style get_terminal_style(const struct arguments *arguments)
{
    enum { MIN_WIDTH = 40, MAX_WIDTH = 120 };
    const char *when = get_option(arguments, "color");
    const char *no_color = getenv("NO_COLOR");
    const bool supports_color =
        isatty(STDOUT_FILENO) && !(no_color && *no_color) && !string_equals(getenv("TERM"), "dumb");
    struct text_style style = {string_equals(when, "always") || (supports_color && !string_equals(when, "never")),
                               DEFAULT_TEXT_WIDTH};
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col)
        style.width = max_u64(MIN_WIDTH, min_u64(window.ws_col, MAX_WIDTH));
    return style;
}

/* JSON may replace a saved report, since that is how a baseline grows. finish_report checks that it was read. */
static bool would_replace_input(const struct arguments *arguments, const struct report_output *output)
{
    struct arguments protected = *arguments;
    if (string_equals(output->format->name, "json")) {
        if (string_equals(arguments->command->name, "merge"))
            protected.operands.count = 0;
        protected.options = (typeof(protected.options)){0};
        FOR_EACH(given, arguments->options)
            if (!string_equals(given->option->name, "baseline"))
                PUSH(arguments->arena, protected.options, *given);
    }
    return is_input_file(list_input_paths(&protected), output->path);
}

static enum exit_status add_output(struct report_plan *plan, const struct arguments *arguments, const char *value)
{
    const size_t length = strcspn(value, "=");
    struct report_output output = {.format = report_format_find(arena_strndup(plan->arena, value, length)),
                                   .style = {false, DEFAULT_TEXT_WIDTH}};
    if (!output.format || !value[length] || !value[length + 1])
        return report_usage_error(arguments->command, "--output takes FORMAT=FILE, with a format of %s, not '%s'",
                                  REPORT_FORMAT_NAMES, value);
    output.path = value + length + 1;
    if (string_equals(output.path, "-"))
        return report_usage_error(arguments->command, "--output takes a file; --format %s writes to standard output",
                                  output.format->name);
    if (would_replace_input(arguments, &output))
        return report_usage_error(arguments->command, "--output would overwrite the input file %s", output.path);
    FOR_EACH(earlier, plan->outputs)
        if (string_equals(earlier->path, output.path) || is_same_regular_file(earlier->path, output.path))
            return report_usage_error(arguments->command, "--output names %s twice", output.path);
    PUSH(plan->arena, plan->outputs, output);
    return STATUS_OK;
}

enum exit_status report_plan_init(struct report_plan *plan, const struct arguments *arguments)
{
    *plan = (struct report_plan){.arena = arguments->arena, .includes_sensitive = is_sensitive_output(arguments)};
    if (parse_conditions(plan, arguments) != STATUS_OK)
        return STATUS_USAGE;
    const j9t_texts outputs = get_option_values(arguments, "output");
    FOR_EACH(value, outputs)
        if (add_output(plan, arguments, *value) != STATUS_OK)
            return STATUS_USAGE;
    /* Last, so that the files are written even if its reader blocks. */
    PUSH(plan->arena, plan->outputs,
         (struct report_output){.format = report_format_find(get_option(arguments, "format") ?: "text"),
                                .style = get_terminal_style(arguments)});

    struct error error;
    const j9t_texts baselines = get_option_values(arguments, "baseline");
    FOR_EACH(path, baselines) {
        if (!read_baseline(&plan->baseline, *path, &error)) {
            print_error("baseline %s: %s", *path, error.message);
            return STATUS_NOT_ANALYSED;
        }
        plan->has_baseline = true;
    }
    const unsigned flags = REPLACE_EXISTING | (plan->includes_sensitive ? OWNER_ONLY : 0);
    FOR_EACH(output, plan->outputs) {
        if (output->path && !output_file_open(&output->file, output->path, flags, &error)) {
            print_error("cannot write %s: %s", output->path, error.message);
            return STATUS_NOT_ANALYSED;
        }
    }
    return STATUS_OK;
}

void report_plan_deinit(struct report_plan *plan)
{
    FOR_EACH(output, plan->outputs)
        output_file_close(&output->file);
    fingerprint_index_deinit(&plan->baseline);
}

static bool write_output(const struct report_plan *plan, struct report_output *output, const json_t *report,
                         bool is_sensitive)
{
    if (!output->path) {
        render_report(stdout, report, output->format, output->style);
        return fflush(stdout) == 0 || is_output_pipe_closed(); /* main prints the error */
    }
    if (is_input_file(plan->protected_paths, output->path)) {
        print_error("%s was not replaced: it is an input that the report does not fully contain", output->path);
        return false;
    }
    struct error error;
    if (!is_sensitive || output_file_restrict(&output->file, &error)) {
        render_report(output->file.stream, report, output->format, output->style);
        if (output_file_commit(&output->file, &error))
            return true;
    }
    print_error("cannot write %s: %s", output->path, error.message);
    return false;
}

/* The mark travels with a saved incident, so that `merge` knows which of its outputs hold secrets. */
static bool mark_sensitive_incidents(const struct report_plan *plan, const json_t *report)
{
    bool has_sensitive = plan->includes_sensitive;
    JSON_EACH(incident, json_get_path(report, "incidents")) {
        if (plan->includes_sensitive)
            json_object_set_new(incident, "sensitive", json_true());
        has_sensitive |= json_get_boolean(incident, "sensitive");
    }
    return has_sensitive;
}

/* Names the incidents that meet `condition`, or the first few of them. */
static bool check_condition(struct arena *arena, const struct report *report, enum gate_condition condition)
{
    constexpr size_t MAX_NAMED_COUNT = 10;
    const char *name = get_gate_condition_name(condition);
    size_t count = 0;
    FOR_EACH(group, report->grouping.groups) {
        FOR_EACH(index, group->incidents) {
            const struct report_incident *item = &report->contents->incidents.items[*index];
            if (meets_gate_condition(condition, &item->incident, group) && count++ < MAX_NAMED_COUNT)
                print_error("--fail-on %s: %s: %s", name, format_incident_label(arena, item->json),
                            format_incident_title(arena, item->json));
        }
    }
    if (count > MAX_NAMED_COUNT)
        print_error("--fail-on %s: and %s", name, format_count(arena, count - MAX_NAMED_COUNT, "more incident"));
    return count > 0;
}

enum exit_status finish_report(struct report_plan *plan, struct report_contents *contents)
{
    SCOPED(report_deinit)
    struct report report = assemble_report(contents, plan->has_baseline ? &plan->baseline : nullptr);
    bool is_written = true, condition_holds = false;
    const bool is_sensitive = mark_sensitive_incidents(plan, report.json);
    if (!is_sensitive)
        mask_json_credentials(report.json);
    survive_closed_pipe();
    FOR_EACH(output, plan->outputs)
        is_written &= write_output(plan, output, report.json, is_sensitive);
    for (enum gate_condition condition = 0; condition < GATE_CONDITION_COUNT; condition++)
        if (plan->fail_on & 1U << condition)
            condition_holds |= check_condition(plan->arena, &report, condition);
    JSON_EACH(input, json_get_path(report.json, "failed_inputs"))
        print_error("%s: %s", json_get_string(input, "path"), json_get_string(input, "message"));
    if (contents->failed_inputs.count || !is_written)
        return STATUS_NOT_ANALYSED;
    return condition_holds ? STATUS_CONDITION_HOLDS : STATUS_OK;
}
