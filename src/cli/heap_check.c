#include "cli/heap_command.h"
#include "heap/check.h"
#include "render/heap.h"

static enum exit_status run_check(const struct arguments *arguments)
{
    const char *path = arguments->operands.items[0];
    SCOPED(close_dump) struct opened_dump opened = {};
    if (!open_dump(&opened, arguments, path))
        return STATUS_NOT_ANALYSED;
    struct error error;
    SCOPED(core_graph_deinit) struct core_graph graph = {};
    if (!core_graph_init(&graph, opened.dump->vm, nullptr, &error))
        return report_heap_error(&opened.dump->diagnostics, path, &error);
    const struct heap_check result = check_heap(&graph, is_sensitive_output(arguments), arguments->arena);
    return print_heap_result(arguments, mapping_to_json(&heap_check_mapping, &result), &opened.dump->diagnostics,
                             print_heap_check);
}

const struct command heap_check_command = {
    .name = "heap check",
    .operands = "CORE",
    .summary = "Find corrupt objects, and references that lead to no object",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {format_options, secret_options, core_options},
    .run = run_check,
};
