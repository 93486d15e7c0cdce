/* `merge`: saved reports in, one report out. */
#include "cli/report_output.h"

static enum exit_status run_merge(const struct arguments *arguments)
{
    SCOPED(report_plan_deinit) struct report_plan plan = {0};
    const enum exit_status status = report_plan_init(&plan, arguments);
    if (status != STATUS_OK)
        return status;
    SCOPED(report_contents_deinit) struct report_contents contents = {.arena = arguments->arena};
    FOR_EACH(path, arguments->operands) {
        struct error error;
        if (!read_saved_report(&contents, *path, &error)) {
            add_failed_input(&contents, *path, error.code, error.message);
            PUSH(arguments->arena, plan.protected_paths, *path);
        }
    }
    remove_duplicate_incidents(&contents);
    return finish_report(&plan, &contents);
}

const struct command merge_command = {
    .name = "merge",
    .operands = "REPORT.json...",
    .summary = "Combine, regroup and render saved reports",
    .min_operand_count = 1,
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {report_options, secret_options},
    .run = run_merge,
};
