#include "extract/classes.h"
#include "cli/jvm_dumps.h"
#include "cli/open_dump.h"
#include "cli/result.h"
#include "model/class_pattern.h"
#include "render/threads.h"

#include <string.h>

static loaded_classes select_classes(const struct jvm_dumps *dumps, const char *pattern, struct arena *arena)
{
    if (dumps->cores.count)
        return extract_classes(dumps->cores.items[dumps->cores.count - 1].dump->vm, pattern);
    loaded_classes selected = {};
    const struct record *javacore = nullptr;
    FOR_EACH(record, dumps->records)
        if ((*record)->classes.count && (!javacore || (*record)->time.value >= javacore->time.value))
            javacore = *record;
    for (size_t i = 0; javacore && i < javacore->classes.count; i++)
        if (matches_class_pattern(pattern, javacore->classes.items[i].name))
            PUSH(arena, selected, javacore->classes.items[i]);
    return selected;
}

static bool has_class_list(const struct jvm_dumps *dumps)
{
    FOR_EACH(record, dumps->records)
        if ((*record)->classes.count)
            return true;
    return dumps->cores.count > 0;
}

static enum exit_status run_classes_command(const struct arguments *arguments)
{
    struct arena *arena = arguments->arena;
    SCOPED(close_jvm_dumps) struct jvm_dumps dumps = {};
    if (!open_jvm_dumps(&dumps, arguments, (j9t_texts){arguments->operands.items, 1}, true))
        return STATUS_NOT_ANALYSED;
    if (!has_class_list(&dumps)) {
        print_error("%s: the javacore has no CLASSES section", arguments->operands.items[0]);
        return STATUS_NOT_ANALYSED;
    }
    /* Without a wildcard, the operand is any part of a name. */
    const char *text = arguments->operands.count > 1 ? arguments->operands.items[1] : "*";
    const char *pattern = compile_class_pattern(strpbrk(text, "*?") ? text : arena_printf(arena, "*%s*", text), arena);
    struct class_listing listing =
        create_class_listing(select_classes(&dumps, pattern, arena), has_option(arguments, "duplicates"), arena);
    if (has_option(arguments, "loaders"))
        listing.classes.count = 0;
    json_auto_t *result = create_result();
    json_object_update_new(result, class_listing_to_json(&listing));
    print_command_result(arguments, result, collect_diagnostics(&dumps), render_classes);
    return STATUS_OK;
}

static const struct command_option options[] = {
    {"duplicates", nullptr, "Only names that several loaders define", 0},
    {"loaders", nullptr, "Only the summary for each loader", 0},
    {0},
};

const struct command classes_command = {
    .name = "classes",
    .operands = "DUMP [PATTERN]",
    .summary = "List loaded classes, their loaders and where they came from",
    .min_operand_count = 1,
    .max_operand_count = 2,
    .options = {options, format_options, core_options},
    .run = run_classes_command,
};
