#include "cli/known_issues.h"
#include "cli/open_dump.h"
#include "cli/report_output.h"
#include "cli/signatures.h"
#include "triage/pipeline.h"

#include <sched.h>

constexpr uint64_t MAX_JOB_COUNT = 256;
constexpr uint64_t MAX_DEFAULT_JOB_COUNT = 4;
constexpr uint64_t DEFAULT_TIMEOUT_SECONDS = 600;
constexpr uint64_t MAX_TIMEOUT_SECONDS = UINT64_C(7) * 24 * 3600;

static const struct command_option job_options[] = {
    {"jobs", "N", "Analyse N incidents at once (default: one per CPU, up to 4)", 'j'},
    {"timeout", "SECONDS", "The timeout for each file and incident (default: 600; 0: none)", 0},
    {0},
};

/* Each job may be decompressing a core, so memory and disk run out before a large machine's CPUs do. */
static uint64_t get_default_job_count(void)
{
    cpu_set_t cpus;
    return sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? min_u64((uint64_t)CPU_COUNT(&cpus), MAX_DEFAULT_JOB_COUNT)
                                                         : 1;
}

static enum exit_status triage_inputs(const struct arguments *arguments, const struct analysis_options *options,
                                      struct report_plan *plan)
{
    SCOPED(inputs_deinit) struct inputs inputs = {0};
    collect_inputs(&inputs, arguments->operands, &options->dump, options->limits.seconds, arguments->arena);
    SCOPED(report_contents_deinit) struct report_contents contents = {.arena = arguments->arena};
    FOR_EACH(problem, inputs.problems) {
        add_failed_input(&contents, problem->path, problem->code, problem->cause);
    }
    analyze_inputs(&inputs, options, &contents);
    /* A file that starts as a report may also hold a crash log. */
    FOR_EACH(item, contents.incidents)
        FOR_EACH(source, item->incident.sources)
            PUSH(arguments->arena, plan->protected_paths, source->path);
    return finish_report(plan, &contents);
}

static enum exit_status run_triage(const struct arguments *arguments)
{
    uint64_t jobs = get_default_job_count(), seconds = DEFAULT_TIMEOUT_SECONDS;
    if (!parse_number_option(arguments, "jobs", 1, MAX_JOB_COUNT, &jobs) ||
        !parse_number_option(arguments, "timeout", 0, MAX_TIMEOUT_SECONDS, &seconds))
        return STATUS_USAGE;
    SCOPED(report_plan_deinit) struct report_plan plan = {0};
    enum exit_status status = report_plan_init(&plan, arguments);
    if (status != STATUS_OK)
        return status;
    SCOPED(archived_files_deinit) struct archived_files libraries = {0};
    struct dump_options dump_options;
    if (!load_dump_options(&dump_options, &libraries, arguments))
        return STATUS_NOT_ANALYSED;
    SCOPED(issue_index_deinit) struct issue_index issue_index = {};
    if (!load_issue_index(arguments, &issue_index))
        return STATUS_USAGE;
    struct catalogue *catalogue = load_catalogue(arguments);
    if (!catalogue)
        return STATUS_USAGE;
    status = triage_inputs(arguments,
                           &(struct analysis_options){dump_options, catalogue, {jobs, seconds}, &issue_index}, &plan);
    catalogue_destroy(catalogue);
    return status;
}

const struct command triage_command = {
    .name = "triage",
    .operands = "PATH...",
    .summary = "Say what killed the JVM, from cores, logs, javacores, archives or directories",
    .min_operand_count = 1,
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {report_options, job_options, core_options, catalogue_options, known_issue_options, secret_options},
    .run = run_triage,
};
