#include "extract/threads.h"
#include "cli/jvm_dumps.h"
#include "cli/open_dump.h"
#include "cli/result.h"
#include "model/incident_json.h"
#include "model/thread_json.h"
#include "model/thread_series.h"
#include "render/threads.h"

#include <j9triage/hangs.h>

static enum exit_status run_threads_command(const struct arguments *arguments)
{
    SCOPED(close_jvm_dumps) struct jvm_dumps dumps = {};
    if (!open_jvm_dumps(&dumps, arguments, arguments->operands, false))
        return STATUS_NOT_ANALYSED;
    FOR_EACH(core, dumps.cores)
        PUSH(arguments->arena, core->record->incident.thread_dumps,
             extract_thread_dump(core->dump, THREAD_DETAIL_FULL));
    struct j9t_incident incident = {};
    merge_thread_dumps(&incident, &dumps.records, arguments->arena);
    const struct j9t_thread_dump *last_dump = j9t_get_last_dump(&incident);
    if (!last_dump) {
        print_error("%s: the javacore has no THREADS or LOCKS section", arguments->operands.items[0]);
        return STATUS_NOT_ANALYSED;
    }
    json_auto_t *result = create_result();
    json_t *deadlocks = json_array();
    FOR_EACH(deadlock, incident.deadlocks)
        json_array_append_new(deadlocks, deadlock_to_json(deadlock));
    json_object_set_new(result, "threads", threads_to_json(last_dump));
    json_object_set_new(result, "deadlocks", deadlocks);
    json_object_set_new(result, "summary", mapping_to_json(&thread_summary_mapping, &incident.thread_summary));
    print_command_result(arguments, result, collect_diagnostics(&dumps), render_threads);
    return STATUS_OK;
}

const struct command threads_command = {
    .name = "threads",
    .operands = "DUMP...",
    .summary = "Show every thread, with its state, locks and stacks; compare several dumps",
    .min_operand_count = 1,
    .max_operand_count = UNLIMITED_OPERANDS,
    .options = {format_options, core_options},
    .run = run_threads_command,
};
