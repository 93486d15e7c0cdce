#include "cli/heap_command.h"
#include "heap/waste.h"
#include "render/heap.h"

static enum exit_status run_waste(const struct arguments *arguments)
{
    const char *path = arguments->operands.items[0];
    struct waste_options options = {.max_row_count = 5, .include_sensitive = is_sensitive_output(arguments)};
    if (!parse_number_option(arguments, "top", 1, UINT32_MAX, &options.max_row_count))
        return STATUS_USAGE;
    SCOPED(heap_dump_close) struct heap_dump dump = {};
    if (!open_heap_dump(&dump, arguments, path, GRAPH_REFERENCES))
        return STATUS_NOT_ANALYSED;
    struct error error;
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    if (!dominator_tree_init(&tree, dump.graph, &error))
        return report_heap_error(dump.diagnostics, path, &error);
    const struct heap_waste waste = find_waste(&tree, options, arguments->arena);
    return print_heap_result(arguments, mapping_to_json(&heap_waste_mapping, &waste), dump.diagnostics,
                             print_heap_waste);
}

static const struct command_option options[] = {
    {"top", "N", "Show the N largest rows of each kind (default: 5)", 0},
    {},
};

const struct command heap_waste_command = {
    .name = "heap waste",
    .operands = "DUMP",
    .summary = "Find duplicate strings and arrays, empty and sparse collections, and boxing",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {options, format_options, secret_options, core_options},
    .run = run_waste,
};
