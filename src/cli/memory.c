#include "render/memory.h"
#include "cli/jvm_dumps.h"
#include "cli/open_dump.h"
#include "cli/result.h"
#include "cli/terminal.h"
#include "extract/native_memory.h"

/* Returns the latest of the cores, or nullptr. */
static const struct opened_core *find_last_core(const struct jvm_dumps *dumps)
{
    const struct opened_core *last = nullptr;
    FOR_EACH(core, dumps->cores)
        if (!last || core->record->incident.failure.time_ms.value >= last->record->incident.failure.time_ms.value)
            last = core;
    return last;
}

static enum exit_status run_memory(const struct arguments *arguments)
{
    SCOPED(close_jvm_dumps) struct jvm_dumps dumps = {};
    if (!open_jvm_dumps(&dumps, arguments, arguments->operands, false))
        return STATUS_NOT_ANALYSED;
    FOR_EACH(core, dumps.cores) {
        struct error error;
        struct j9t_incident *incident = &core->record->incident;
        incident->native_memory = extract_native_memory(core->dump, &error);
        if (!incident->native_memory) {
            print_diagnostics(collect_diagnostics(&dumps));
            return report_file_error(incident->sources.items[0].path, &error);
        }
    }
    const struct j9t_native_memory *memory = merge_native_memory(&dumps.records, arguments->arena);
    if (!memory) {
        print_error("%s: the javacore has no NATIVEMEMINFO section", arguments->operands.items[0]);
        return STATUS_NOT_ANALYSED;
    }
    json_auto_t *result = create_result();
    json_object_update_new(result, mapping_to_json(&native_memory_mapping, memory));
    const struct opened_core *core = find_last_core(&dumps);
    if (core) {
        const struct core_memory details = extract_core_memory(core->dump, core->record->incident.native_memory);
        json_object_update_new(result, mapping_to_json(&core_memory_mapping, &details));
    }
    print_command_result(arguments, result, collect_diagnostics(&dumps), render_memory);
    return STATUS_OK;
}

const struct command memory_command = {
    .name = "memory",
    .operands = "DUMP...",
    .summary = "Show where native memory went, and its growth between dumps",
    .min_operand_count = 1,
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {format_options, core_options},
    .run = run_memory,
};
