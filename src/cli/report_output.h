/* The options, outputs and exit status that `triage` and `merge` share. */
#pragma once

#include "cli/command.h"
#include "triage/report.h"

/* --format, --output, --baseline, --fail-on and --color */
extern const struct command_option report_options[];

/* Starts as {0}. */
struct report_plan {
    struct arena *arena;
    LIST(struct report_output) outputs;
    struct fingerprint_index baseline;
    bool has_baseline, includes_sensitive;
    j9t_texts protected_paths; /* inputs that no output may replace, beyond those that the command line shows */
    uint32_t fail_on;          /* a bit for each enum gate_condition */
};

/*
 * Checks the options, loads the baseline and opens the outputs, so that a mistake is found before the analysis.
 * Prints a message unless it returns STATUS_OK.
 */
enum exit_status report_plan_init(struct report_plan *plan, const struct arguments *arguments);
void report_plan_deinit(struct report_plan *plan);

/* Assembles the report, writes every output, prints each failed input and returns the exit status. */
enum exit_status finish_report(struct report_plan *plan, struct report_contents *contents);
