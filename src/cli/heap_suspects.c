#include "cli/heap_command.h"
#include "heap/growth.h"
#include "heap/suspects.h"
#include "render/heap.h"

static enum exit_status run_suspects(const struct arguments *arguments)
{
    const j9t_texts paths = arguments->operands;
    const char *path = paths.items[paths.count - 1];
    SCOPED(heap_dump_close) struct heap_dump earlier = {}, later = {};
    if ((paths.count > 1 && !open_heap_dump(&earlier, arguments, paths.items[0], GRAPH_REFERENCES)) ||
        !open_heap_dump(&later, arguments, path, GRAPH_REFERENCES))
        return STATUS_NOT_ANALYSED;
    struct error error;
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    const bool is_comparison = earlier.graph, uses_field_names = earlier.core && later.core;
    struct field_sizes earlier_sizes = {}, later_sizes = {};
    if (is_comparison) {
        if (!dominator_tree_init(&tree, earlier.graph, &error))
            return report_heap_error(earlier.diagnostics, paths.items[0], &error);
        earlier_sizes = measure_fields(&tree, uses_field_names, arguments->arena);
        copy_earlier_diagnostics(later.diagnostics, earlier.diagnostics);
        later.graph->is_complete &= earlier.graph->is_complete;
        dominator_tree_deinit(&tree);
        heap_dump_close(&earlier);
    }
    if (!dominator_tree_init(&tree, later.graph, &error))
        return report_heap_error(later.diagnostics, path, &error);
    if (is_comparison)
        later_sizes = measure_fields(&tree, uses_field_names, arguments->arena);
    struct heap_suspects suspects;
    if (!find_suspects(&tree, &suspects, arguments->arena, &error))
        return report_heap_error(later.diagnostics, path, &error);
    json_t *members = mapping_to_json(&heap_suspects_mapping, &suspects);
    if (is_comparison)
        json_object_set_new(members, "growth", growth_to_json(&earlier_sizes, &later_sizes, arguments->arena));
    return print_heap_result(arguments, members, later.diagnostics, print_heap_suspects);
}

const struct command heap_suspects_command = {
    .name = "heap suspects",
    .operands = "DUMP [LATER_DUMP]",
    .summary = "Find what keeps most of the heap alive, and what grew between two dumps",
    .min_operand_count = 1,
    .max_operand_count = 2,
    .options = {format_options, core_options},
    .run = run_suspects,
};
