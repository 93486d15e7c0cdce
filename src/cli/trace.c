#include "cli/open_dump.h"
#include "cli/result.h"
#include "trace/core_reader.h"
#include "trace/print.h"

static void print_trace(const struct arguments *arguments, const struct dump_options *options,
                        const struct trace *trace)
{
    SCOPED(trace_formatter_deinit) struct trace_formatter formatter;
    trace_formatter_init(&formatter, trace, options->jdk, options->archived_files, options->include_sensitive);
    if (is_json_format(arguments)) {
        json_auto_t *result = create_result();
        trace_print_json(stdout, &formatter, result);
        return;
    }
    trace_print_text(stdout, &formatter, (struct j9t_number){0});
    print_diagnostics(trace->diagnostics);
    if (!formatter.line_by_id.count && !options->jdk)
        print_error("To format the tracepoints, give --jdk the JDK that wrote this trace.");
}

static bool print_snap(const struct arguments *arguments, const struct dump_options *options,
                       const struct dump_input *input, struct error *error)
{
    struct diagnostics diagnostics = {.arena = arguments->arena};
    if (input->stream_error.code != ERROR_NONE)
        report_corruption(&diagnostics, "unpacking-failed", "Decompression stopped: %s.", input->stream_error.message);
    struct trace trace;
    if (!trace_from_snap(&trace, input->file.bytes, input->file.size, &diagnostics, error))
        return false;
    print_trace(arguments, options, &trace);
    return true;
}

static bool print_core(const struct arguments *arguments, const struct dump_options *options, struct dump_input *input,
                       struct error *error)
{
    SCOPED(dump_release) struct dump *dump = dump_open(input, options, VM_REQUIRED, error);
    if (!dump)
        return false;
    struct trace trace;
    const size_t diagnostic_count = dump->diagnostics.list.count;
    if (!trace_from_core(&trace, dump->vm) && dump->diagnostics.list.count == diagnostic_count)
        report_warning(&dump->diagnostics, "trace-off", "The JVM has no trace buffers, as with -Xtrace:none.");
    print_trace(arguments, &dump->options, &trace);
    return true;
}

static enum exit_status run_trace(const struct arguments *arguments)
{
    const char *path = arguments->operands.items[0];
    SCOPED(archived_files_deinit) struct archived_files libraries = {0};
    struct dump_options options;
    if (!load_dump_options(&options, &libraries, arguments))
        return STATUS_NOT_ANALYSED;
    struct error error;
    SCOPED(dump_input_close) struct dump_input input = {0};
    if (dump_input_open(&input, path, CONTENT_MASK(CONTENT_CORE) | CONTENT_MASK(CONTENT_SNAP), &error) &&
        (input.kind == CONTENT_SNAP ? print_snap(arguments, &options, &input, &error)
                                    : print_core(arguments, &options, &input, &error)))
        return STATUS_OK;
    return report_file_error(path, &error);
}

const struct command trace_command = {
    .name = "trace",
    .operands = "CORE|SNAP",
    .summary = "Print the trace buffers, merged by time",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {format_options, secret_options, core_options},
    .run = run_trace,
};
