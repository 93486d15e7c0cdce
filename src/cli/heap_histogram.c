#include "cli/heap_command.h"
#include "heap/histogram.h"
#include "render/heap.h"
#include "util/text.h"

static enum exit_status run_histogram(const struct arguments *arguments)
{
    uint64_t max_row_count = UINT64_MAX;
    if (!parse_number_option(arguments, "top", 1, UINT32_MAX, &max_row_count))
        return STATUS_USAGE;
    const j9t_texts paths = arguments->operands;
    const enum histogram_key key =
        string_equals(get_option(arguments, "by"), "loader") ? HISTOGRAM_BY_LOADER : HISTOGRAM_BY_CLASS;
    SCOPED(heap_dump_close) struct heap_dump earlier = {}, later = {};
    if ((paths.count > 1 && !open_heap_dump(&earlier, arguments, paths.items[0], GRAPH_TOTALS)) ||
        !open_heap_dump(&later, arguments, paths.items[paths.count - 1], GRAPH_TOTALS))
        return STATUS_NOT_ANALYSED;
    struct histogram histogram = build_histogram(later.graph, key, arguments->arena);
    if (earlier.graph) {
        const struct histogram first = build_histogram(earlier.graph, key, arguments->arena);
        histogram = compare_histograms(&first, &histogram, arguments->arena);
        copy_earlier_diagnostics(later.diagnostics, earlier.diagnostics);
    }
    return print_heap_result(arguments, histogram_to_json(&histogram, max_row_count), later.diagnostics,
                             print_heap_histogram);
}

static const struct command_option options[] = {
    {"by", "class|loader", "What to count objects by (default: class)", 0},
    {"top", "N", "Show only the N largest rows", 0},
    {},
};

const struct command heap_histogram_command = {
    .name = "heap histogram",
    .operands = "DUMP [LATER_DUMP]",
    .summary = "Count objects and bytes by class or loader, or their growth between two dumps",
    .min_operand_count = 1,
    .max_operand_count = 2,
    .options = {options, format_options, core_options},
    .run = run_histogram,
};
