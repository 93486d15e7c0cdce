#include "cli/heap_command.h"
#include "cli/output.h"
#include "heap/hprof.h"
#include "render/heap.h"
#include "util/text.h"

#include <sys/stat.h>
#include <unistd.h>

static bool is_standard_output(FILE *stream)
{
    struct stat own, standard;
    return fstat(fileno(stream), &own) == 0 && fstat(STDOUT_FILENO, &standard) == 0 && own.st_dev == standard.st_dev &&
           own.st_ino == standard.st_ino;
}

static enum exit_status run_export(const struct arguments *arguments)
{
    const char *core = arguments->operands.items[0], *path = get_option(arguments, "output");
    if (!path)
        return report_usage_error(arguments->command, "say where to write with --output FILE");
    struct error error;
    SCOPED(output_file_close) struct output_file file = {0};
    const enum exit_status status =
        create_output_file(arguments, string_equals(path, "-") ? "/dev/stdout" : path, &file);
    if (status != STATUS_OK)
        return status;
    if (isatty(fileno(file.stream))) {
        print_error("%s: a heap dump is not for a terminal", path);
        return STATUS_NOT_ANALYSED;
    }
    SCOPED(close_dump) struct opened_dump opened = {0};
    if (!open_dump(&opened, arguments, core))
        return STATUS_NOT_ANALYSED;
    SCOPED(core_graph_deinit) struct core_graph graph = {0};
    if (!core_graph_init(&graph, opened.dump->vm, &(struct scan_options){.chunk_size = HPROF_CHUNK_SIZE}, &error))
        return report_heap_error(&opened.dump->diagnostics, core, &error);
    const bool is_piped = is_standard_output(file.stream);
    uint64_t size;
    if (!write_hprof(&graph, file.stream, &size, &error) || !output_file_commit(&file, &error))
        return report_file_error(path, &error);
    if (is_piped) {
        print_diagnostics(&opened.dump->diagnostics);
        return STATUS_OK;
    }
    return print_heap_result(arguments,
                             json_pack("{sbsososo}", "complete", graph.heap.is_complete, "output",
                                       json_string_or_null(path), "objects", json_count(graph.heap.total.instances),
                                       "bytes", json_count(size)),
                             &opened.dump->diagnostics, print_heap_export);
}

static const struct command_option options[] = {
    {"output", "FILE", "The new file to write, such as heap.hprof; - is standard output", 'o'},
    {0},
};

const struct command heap_export_command = {
    .name = "heap export",
    .operands = "CORE",
    .summary = "Write the heap as HPROF, with all its data, secrets included",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {options, format_options, core_options},
    .shows_data = true,
    .run = run_export,
};
