#include "cli/jvm_dumps.h"

#include "cli/open_dump.h"
#include "cli/terminal.h"
#include "correlate/match.h"
#include "extract/core_incident.h"
#include "triage/collect_inputs.h"

#include <string.h>
#include <unistd.h>

struct core_loader {
    struct jvm_dumps *dumps;
    struct inputs *inputs;
    bool has_failed;
};

static bool add_core(struct jvm_dumps *dumps, struct dump_input *input, const char *path, struct error *error)
{
    struct dump *dump = dump_open(input, &dumps->options, VM_REQUIRED, error);
    if (!dump)
        return false;
    struct arena *arena = dumps->diagnostics.arena;
    struct record *record = ARENA_NEW(arena, struct record, 1);
    extract_jvm_identity(dump, &record->incident.vm);
    record_source(record, arena, path, J9T_SOURCE_CORE);
    PUSH(arena, dumps->records, record);
    PUSH(arena, dumps->cores, (struct opened_core){dump, record});
    return true;
}

static void load_core_batch(void *context, size_t first, size_t count)
{
    struct core_loader *loader = context;
    for (size_t i = first; i < first + count; i++) {
        struct found_core *found = &loader->inputs->cores.items[i];
        struct error error;
        if (!load_found_core(found, 1, &error) || !add_core(loader->dumps, &found->input, found->path, &error)) {
            report_file_error(found->path, &error);
            loader->has_failed = true;
        }
    }
}

/* `path` is ARCHIVE!ENTRY. */
static bool add_archived_core(struct jvm_dumps *dumps, const char *path)
{
    struct dump_input input;
    struct error error;
    if (dump_input_open(&input, path, CONTENT_MASK(CONTENT_CORE), &error) && add_core(dumps, &input, path, &error))
        return true;
    report_file_error(path, &error);
    return false;
}

static bool read_files(struct jvm_dumps *dumps, const struct arguments *arguments, j9t_texts paths, bool lists_classes)
{
    SCOPED(inputs_deinit) struct inputs inputs = {.lists_classes = lists_classes};
    collect_inputs(&inputs, paths, &dumps->options, 0, arguments->arena);
    struct core_loader loader = {dumps, &inputs, inputs.problems.count > 0};
    FOR_EACH(problem, inputs.problems)
        print_error("%s: %s", problem->path, problem->cause);
    FOR_EACH(record, inputs.records)
        if (get_source_kind(*record) == J9T_SOURCE_JAVACORE || get_source_kind(*record) == J9T_SOURCE_TOP)
            PUSH(arguments->arena, dumps->records, *record);
    for_each_core_batch(&inputs.cores, load_core_batch, &loader);
    return !loader.has_failed;
}

static bool check_one_jvm(const record_list *records)
{
    FOR_EACH(record, *records) {
        const struct j9t_number start = (*record)->local_start_ms;
        const bool has_same_start = start.known && start.value == records->items[0]->local_start_ms.value &&
                                    (*record)->incident.vm.pid.value == records->items[0]->incident.vm.pid.value;
        if (record > records->items && !has_same_start && match_records(records->items[0], *record) == MATCH_CONFLICT) {
            print_error("%s and %s are dumps of different JVMs; give those of one", get_source_path(records->items[0]),
                        get_source_path(*record));
            return false;
        }
    }
    return true;
}

bool open_jvm_dumps(struct jvm_dumps *dumps, const struct arguments *arguments, j9t_texts paths, bool lists_classes)
{
    dumps->diagnostics.arena = arguments->arena;
    if (!load_dump_options(&dumps->options, &dumps->libraries, arguments))
        return false;
    j9t_texts files = {};
    FOR_EACH(path, paths) {
        if (!strchr(*path, '!') || access(*path, F_OK) == 0)
            PUSH(arguments->arena, files, *path);
        else if (!add_archived_core(dumps, *path))
            return false;
    }
    if (!read_files(dumps, arguments, files, lists_classes))
        return false;
    if (!dumps->records.count)
        print_error("%s: no core or javacore found", paths.items[0]);
    return dumps->records.count && check_one_jvm(&dumps->records);
}

void close_jvm_dumps(struct jvm_dumps *dumps)
{
    FOR_EACH(core, dumps->cores)
        dump_destroy(core->dump);
    archived_files_deinit(&dumps->libraries);
}

const struct diagnostics *collect_diagnostics(struct jvm_dumps *dumps)
{
    struct diagnostics *all = &dumps->diagnostics;
    FOR_EACH(record, dumps->records)
        FOR_EACH(diagnostic, (*record)->incident.diagnostics)
            PUSH(all->arena, all->list, *diagnostic);
    FOR_EACH(core, dumps->cores)
        FOR_EACH(diagnostic, core->dump->diagnostics.list)
            PUSH(all->arena, all->list, *diagnostic);
    return all;
}
