#include "cli/known_issues.h"

#include "cli/output.h"
#include "cli/result.h"
#include "known_issues/import.h"
#include "known_issues/query.h"
#include "render/known_issues.h"
#include "util/file_source.h"
#include "util/memory_stream.h"

#include <time.h>

const struct command_option known_issue_options[] = {
    {"known-issues", "FILE", "Add the issues of an index, such as 'known-issues import' writes", 0},
    {},
};

bool load_issue_index(const struct arguments *arguments, struct issue_index *index_ret)
{
    *index_ret = (struct issue_index){.arena = arguments->arena};
    add_built_in_issues(index_ret);
    const j9t_texts paths = get_option_values(arguments, "known-issues");
    FOR_EACH(path, paths) {
        struct error error;
        if (!add_index_file(index_ret, *path, &error)) {
            report_file_error(*path, &error);
            return false;
        }
    }
    return true;
}

static void print_entries(const struct arguments *arguments, const struct issue_index *index, entry_list entries,
                          text_renderer *render)
{
    json_auto_t *result = create_result();
    json_t *issues = json_array();
    FOR_EACH(entry, entries)
        json_array_append_new(issues, create_entry_json(entry));
    json_object_set_new(result, "index_date", json_string_or_null(index->date));
    json_object_set_new(result, "issues", issues);
    print_unmasked_result(arguments, result, nullptr, render);
}

static enum exit_status run_search(const struct arguments *arguments)
{
    SCOPED(issue_index_deinit) struct issue_index index = {};
    if (!load_issue_index(arguments, &index))
        return STATUS_USAGE;
    print_entries(arguments, &index, search_entries(&index, arguments->operands, arguments->arena), render_issue_list);
    return STATUS_OK;
}

static enum exit_status run_show(const struct arguments *arguments)
{
    SCOPED(issue_index_deinit) struct issue_index index = {};
    if (!load_issue_index(arguments, &index))
        return STATUS_USAGE;
    const char *name = arguments->operands.items[0];
    const entry_list entries = find_entries(&index, name, arguments->arena);
    if (!entries.count)
        return report_usage_error(arguments->command, "the index has no issue with the number or URL '%s'", name);
    print_entries(arguments, &index, entries, render_issue_details);
    return STATUS_OK;
}

static bool import_file(struct issue_import *import, const char *path, struct error *error)
{
    struct file_source source;
    if (!file_source_open(&source, path, error))
        return false;
    const bool is_imported = import_issues(import, &source.source, error);
    return file_source_close(&source, error) && is_imported;
}

static enum exit_status run_import(const struct arguments *arguments)
{
    const char *output_path = get_option(arguments, "output");
    SCOPED(output_file_close) struct output_file file = {};
    const enum exit_status status = output_path ? create_output_file(arguments, output_path, &file) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    SCOPED(memory_stream_deinit) struct memory_stream lines;
    memory_stream_init(&lines);
    SCOPED(issue_import_deinit) struct issue_import import = {.lines = lines.stream};
    struct error error;
    FOR_EACH(path, arguments->operands)
        if (!import_file(&import, *path, &error))
            return report_file_error(*path, &error);

    char date[sizeof "2026-01-31"] = "";
    strftime(date, sizeof date, "%F", gmtime_r(&(time_t){time(nullptr)}, &(struct tm){}));
    const char *text = memory_stream_get_text(&lines);
    print_index_file(file.stream ?: stdout, date, text, lines.size);
    if (!output_path)
        return STATUS_OK;
    if (!output_file_commit(&file, &error))
        return report_file_error(output_path, &error);
    json_auto_t *result = create_result();
    json_object_set_new(result, "issues_read", json_count(import.issue_count));
    json_object_set_new(result, "issues_indexed", json_count(import.entry_count));
    print_command_result(arguments, result, nullptr, render_import_summary);
    return STATUS_OK;
}

static const struct command_option import_options[] = {
    {"output", "FILE", "Write the index to a new file instead of standard output", 'o'},
    {},
};

const struct command known_issues_search_command = {
    .name = "known-issues search",
    .operands = "[WORD...]",
    .summary = "List the indexed tracker issues that contain every word",
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {format_options, known_issue_options},
    .run = run_search,
};

const struct command known_issues_show_command = {
    .name = "known-issues show",
    .operands = "NUMBER|URL",
    .summary = "Show what the index holds about an issue",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {format_options, known_issue_options},
    .run = run_show,
};

const struct command known_issues_import_command = {
    .name = "known-issues import",
    .operands = "ISSUES.json...",
    .summary = "Build an index from the output of 'gh issue list --json'",
    .min_operand_count = 1,
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {import_options, format_options},
    .run = run_import,
};
