/* The commands that start from an object's address: heap path, heap dominators and heap inspect. */
#include "cli/heap_command.h"
#include "heap/inspect.h"
#include "heap/paths.h"
#include "heap/retained.h"
#include "render/heap.h"
#include "util/text.h"

#include <errno.h>

constexpr uint64_t MAX_VIEW_DEPTH = 100;

/* In hex, alone or in a label such as "[B@0x10 (64 elements)". 0 if it is neither. */
static uint64_t parse_address(const char *text)
{
    const char *digits = strrchr(text, '@') ? strrchr(text, '@') + 1 : text;
    char *end;
    errno = 0;
    const uint64_t address = strtoull(digits, &end, 16);
    return errno || (*end && !starts_with(end, " (")) || strchr(digits, '-') ? 0 : address;
}

/* Opens the first operand, and finds the object at the second. Without one, `*id_ret` is ROOT_OBJECT. */
static enum exit_status open_object(struct heap_dump *dump, const struct arguments *arguments, object_id *id_ret)
{
    const char *path = arguments->operands.items[0],
               *text = arguments->operands.count > 1 ? arguments->operands.items[1] : nullptr;
    if (text && !parse_address(text)) {
        report_usage_error(arguments->command, "%s is not an object's address in hex", text);
        return STATUS_USAGE;
    }
    if (!open_heap_dump(dump, arguments, path, GRAPH_REFERENCES))
        return STATUS_NOT_ANALYSED;
    struct error error;
    *id_ret = text ? resolve_object_address(dump->graph, parse_address(text), &error) : ROOT_OBJECT;
    return *id_ret ? STATUS_OK : report_heap_error(dump->diagnostics, path, &error);
}

static enum exit_status run_path(const struct arguments *arguments)
{
    SCOPED(heap_dump_close) struct heap_dump dump = {};
    object_id id = NO_OBJECT;
    const enum exit_status status = open_object(&dump, arguments, &id);
    if (status != STATUS_OK)
        return status;
    struct object_graph *graph = dump.graph;
    struct error error;
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    const heap_path *path = graph->infers_roots && !dominator_tree_init(&tree, graph, &error)
                                ? nullptr
                                : find_paths(graph, graph->infers_roots ? &tree : nullptr, (object_list){&id, 1},
                                             ANY_ROOT, arguments->arena, &error);
    if (!path)
        return report_heap_error(dump.diagnostics, arguments->operands.items[0], &error);
    const struct object_description object = describe_object(graph, id, arguments->arena);
    return print_heap_result(arguments,
                             json_pack("{sbsoso}", "complete", graph->is_complete, "object",
                                       mapping_to_json(&object_description_mapping, &object), "path",
                                       heap_path_to_json(path)),
                             dump.diagnostics, print_heap_path);
}

const struct command heap_path_command = {
    .name = "heap path",
    .operands = "DUMP ADDRESS",
    .summary = "Show the shortest chain of strong references from a root to an object",
    .min_operand_count = 2,
    .max_operand_count = 2,
    .options = {format_options, core_options},
    .run = run_path,
};

static enum exit_status run_dominators(const struct arguments *arguments)
{
    static const char *const keys[] = {[RETAINED_BY_CLASS] = "class",
                                       [RETAINED_BY_PACKAGE] = "package",
                                       [RETAINED_BY_LOADER] = "loader",
                                       [RETAINED_BY_THREAD] = "thread"};
    const char *key_name = get_option(arguments, "by");
    uint64_t depth = 3;
    struct view_options options = {.max_count = key_name ? 20 : 5};
    if (!parse_number_option(arguments, "top", 1, UINT32_MAX, &options.max_count) ||
        !parse_number_option(arguments, "depth", 0, MAX_VIEW_DEPTH, &depth))
        return STATUS_USAGE;
    if (key_name && has_option(arguments, "depth"))
        return report_usage_error(arguments->command, "--depth applies to the tree, and cannot be combined with --by");
    options.max_depth = (uint32_t)depth;
    SCOPED(heap_dump_close) struct heap_dump dump = {};
    const enum exit_status status = open_object(&dump, arguments, &options.top);
    if (status != STATUS_OK)
        return status;
    struct error error;
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    if (string_equals(key_name, "thread") && !dump.graph->threads.count)
        error_set(&error, ERROR_NOT_FOUND,
                  "no threads are known; a PHD file needs the javacore of the same moment beside it");
    else if (dominator_tree_init(&tree, dump.graph, &error))
        error.code = ERROR_NONE;
    if (error.code != ERROR_NONE)
        return report_heap_error(dump.diagnostics, arguments->operands.items[0], &error);
    enum retained_key key = RETAINED_BY_CLASS;
    while (key < RETAINED_BY_THREAD && !string_equals(key_name, keys[key]))
        key++;
    const struct dominator_view view = key_name ? view_retained_sizes(&tree, key, options, arguments->arena)
                                                : view_dominator_tree(&tree, options, arguments->arena);
    return print_heap_result(arguments, mapping_to_json(&dominator_view_mapping, &view), dump.diagnostics,
                             print_heap_dominators);
}

static const struct command_option dominator_options[] = {
    {"by", "class|package|loader|thread", "Sum retained sizes by this, in place of the tree", 0},
    {"top", "N", "Show the N largest children of each object (default: 5), or groups (default: 20)", 0},
    {"depth", "N", "Show N levels of the tree (default: 3)", 0},
    {},
};

const struct command heap_dominators_command = {
    .name = "heap dominators",
    .operands = "DUMP [ADDRESS]",
    .summary = "Show the dominator tree from the roots or from an object, or retained sizes by group",
    .min_operand_count = 1,
    .max_operand_count = 2,
    .options = {dominator_options, format_options, core_options},
    .run = run_dominators,
};

static enum exit_status run_inspect(const struct arguments *arguments)
{
    struct inspect_options options = {};
    if (!parse_number_option(arguments, "offset", 0, UINT32_MAX, &options.first_index) ||
        !parse_number_option(arguments, "limit", 1, UINT32_MAX, &options.max_count))
        return STATUS_USAGE;
    SCOPED(heap_dump_close) struct heap_dump dump = {};
    object_id id = NO_OBJECT;
    const enum exit_status status = open_object(&dump, arguments, &id);
    if (status != STATUS_OK)
        return status;
    const struct inspection result = inspect_object(dump.graph, id, options, arguments->arena);
    return print_heap_result(arguments, mapping_to_json(&inspection_mapping, &result), dump.diagnostics,
                             print_heap_inspection);
}

static const struct command_option inspect_options[] = {
    {"offset", "N", "Skip the first N entries or elements", 0},
    {"limit", "N", "Show N entries or elements (default: 50, or 1024 bytes or characters)", 0},
    {},
};

const struct command heap_inspect_command = {
    .name = "heap inspect",
    .operands = "DUMP ADDRESS",
    .summary = "Show an object's fields, entries and referrers, with their data, secrets included",
    .min_operand_count = 2,
    .max_operand_count = 2,
    .options = {inspect_options, format_options, core_options},
    .shows_data = true,
    .run = run_inspect,
};
