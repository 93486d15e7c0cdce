#include "render/layout.h"
#include "cli/open_dump.h"
#include "cli/output.h"
#include "cli/result.h"
#include "layout/diff.h"
#include "util/assets.h"
#include "util/memory_stream.h"
#include "util/text.h"
#include "vm/properties.h"

/* Starts as {0}. */
struct layout_source {
    struct opened_dump opened;
    struct layout loaded_layout;
    const struct layout *layout;
    const char *release;
};

static void close_source(struct layout_source *source)
{
    close_dump(&source->opened);
    layout_deinit(&source->loaded_layout);
}

/* A descriptor is JSON, perhaps after a byte-order mark, and a blob starts with its version, 1. */
static bool is_layout_file(const struct mapped_file *file)
{
    return file->size && (file->bytes[0] <= 1 || strchr("{ \t\r\n\xef\xfe\xff", file->bytes[0]));
}

/* The name is a core, a j9ddr.dat, a descriptor, or a release that has a built-in one. */
static bool open_source(struct layout_source *source, const struct arguments *arguments, const char *name)
{
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    struct error error;
    const bool is_file = mapped_file_open(&file, name, &error);
    const struct asset *asset =
        is_file ? nullptr : asset_find(arena_printf(arguments->arena, "structs/openj9-%s.json", name));
    if (!asset && !is_layout_file(&file)) {
        if (!open_dump(&source->opened, arguments, name))
            return false;
        source->layout = &source->opened.dump->vm->layout;
        source->release = vm_release(source->opened.dump->vm);
        print_diagnostics(&source->opened.dump->diagnostics);
        return true;
    }
    if (!layout_from_bytes(&source->loaded_layout, asset ? (const uint8_t *)asset->text : file.bytes,
                           asset ? asset->size : file.size, &error)) {
        print_error("%s: %s", name, error.message);
        return false;
    }
    source->layout = &source->loaded_layout;
    source->release = source->loaded_layout.release;
    return true;
}

static void selection_deinit(struct layout_selection *selection)
{
    string_map_deinit(&selection->types);
    string_map_deinit(&selection->constants);
}

/* Unlike other results, a descriptor is JSON unless --format text is given, and has a format of its own. */
static void print_layout(FILE *out, const struct arguments *arguments, const struct layout_source *source)
{
    SCOPED(selection_deinit) struct layout_selection selection = fields_selection(source->layout);
    SCOPED(memory_stream_deinit) struct memory_stream buffer;
    memory_stream_init(&buffer);
    print_descriptor(buffer.stream, source->layout, has_option(arguments, "all") ? nullptr : &selection,
                     source->release);
    if (string_equals(get_option(arguments, "format"), "text")) {
        json_auto_t *descriptor = json_loads(memory_stream_get_text(&buffer), 0, nullptr);
        render_layout(out, descriptor);
    } else {
        fputs(memory_stream_get_text(&buffer), out);
    }
}

static enum exit_status run_export(const struct arguments *arguments)
{
    const char *path = get_option(arguments, "output");
    SCOPED(output_file_close) struct output_file file = {0};
    const enum exit_status status = path ? create_output_file(arguments, path, &file) : STATUS_OK;
    if (status != STATUS_OK)
        return status;
    SCOPED(close_source) struct layout_source source = {0};
    if (!open_source(&source, arguments, arguments->operands.items[0]))
        return STATUS_NOT_ANALYSED;
    print_layout(file.stream ?: stdout, arguments, &source);
    struct error error;
    return !path || output_file_commit(&file, &error) ? STATUS_OK : report_file_error(path, &error);
}

static enum exit_status run_diff(const struct arguments *arguments)
{
    SCOPED(close_source) struct layout_source old = {0};
    SCOPED(close_source) struct layout_source new = {0};
    if (!open_source(&old, arguments, arguments->operands.items[0]) ||
        !open_source(&new, arguments, arguments->operands.items[1]))
        return STATUS_NOT_ANALYSED;
    SCOPED(selection_deinit) struct layout_selection selection = fields_selection(old.layout);
    fields_select_from(&selection, new.layout);
    const layout_changes changes =
        diff_layouts(old.layout, new.layout, has_option(arguments, "all") ? nullptr : &selection, arguments->arena);
    json_auto_t *result = create_result();
    json_t *list = json_array();
    FOR_EACH(change, changes)
        json_array_append_new(list, json_pack("{sosososo}", "type", json_string_or_null(change->type), "member",
                                              json_string_or_null(change->member), "before",
                                              json_string_or_null(change->before), "after",
                                              json_string_or_null(change->after)));
    json_object_set_new(result, "changes", list);
    print_command_result(arguments, result, nullptr, render_layout_diff);
    return STATUS_OK;
}

static const struct command_option scope_options[] = {
    {"all", nullptr, "Every type, not only those that j9triage reads", 0}, {0}};
static const struct command_option export_options[] = {
    {"output", "FILE", "Write to a new file instead of standard output", 'o'}, {0}};

const struct command layout_export_command = {
    .name = "layout export",
    .operands = "SOURCE",
    .summary = "Write a core's or a j9ddr.dat's struct layouts as a descriptor",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .options = {export_options, scope_options, format_options},
    .run = run_export,
};

const struct command layout_diff_command = {
    .name = "layout diff",
    .operands = "OLD NEW",
    .summary = "Compare the layouts of two cores, descriptors or releases",
    .min_operand_count = 2,
    .max_operand_count = 2,
    .options = {scope_options, format_options},
    .run = run_diff,
};
