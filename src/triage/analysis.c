#include "triage/analysis.h"

#include "correlate/match.h"
#include "correlate/merge.h"
#include "extract/core_incident.h"
#include "known_issues/match.h"
#include "model/derived_fields.h"
#include "model/gc_history.h"
#include "model/hang_ids.h"
#include "model/incident_json.h"
#include "model/native_memory.h"
#include "model/oom_message.h"
#include "model/thread_series.h"
#include "native/symbolize.h"

static const struct mapping order_mapping = {.type = VALUE_UINT64};
static const struct member result_members[] = {
    MAP_VALUE("incident", analysis_result, incident, &incident_mapping, .is_required = true),
    MAP_BOOLEAN("is_core_of_failure", analysis_result, is_core_of_failure),
    MAP_LIST("used_records", analysis_result, used_records, &order_mapping),
    {},
};
const struct mapping analysis_result_mapping = {OBJECT_MAPPING(analysis_result, result_members)};

static void add_memory_facts(struct j9t_incident *incident, const struct failure_group *group,
                             const record_list *jvm_records, struct arena *arena)
{
    struct j9t_failure *failure = &incident->failure;
    incident->gc_history = build_gc_history(jvm_records, arena);
    /* The log shows the error even where no dump of it was kept. */
    if (failure->kind == J9T_FAILURE_NONE && incident->gc_history && incident->gc_history->failed_allocation_count)
        *failure = (struct j9t_failure){.kind = J9T_FAILURE_OOM, .oom_message = "Java heap space"};
    const struct j9t_native_memory *memory = merge_native_memory(&group->records, arena);
    const bool is_outside_heap = failure->kind == J9T_FAILURE_KILLED ||
                                 (failure->kind == J9T_FAILURE_OOM && get_oom_kind(failure->oom_message) != OOM_HEAP);
    const bool is_series = failure->kind == J9T_FAILURE_NONE && memory && memory->dump_count > 1;
    incident->native_memory = is_outside_heap || is_series ? memory : nullptr;
}

static const struct mapped_file *find_piped_phd(const struct failure_group *group)
{
    FOR_EACH(record, group->records)
        if ((*record)->piped_phd.bytes)
            return &(*record)->piped_phd;
    return nullptr;
}

struct analysis_result analyze_failure(const struct failure_group *group, const record_list *jvm_records,
                                       struct dump *dump, const struct analysis_options *options, struct arena *arena)
{
    struct analysis_result result = {};
    struct j9t_incident *incident = &result.incident;
    result.is_core_of_failure = merge_records(group, jvm_records, arena, incident);
    if (dump && !result.is_core_of_failure)
        PUSH(arena, incident->diagnostics,
             (struct j9t_diagnostic){.code = "core-of-another-moment",
                                     .message =
                                         "The core was not written at this failure, which is analyzed without it."});
    incident_derive(incident, arena);
    const struct native_options libraries = get_native_options(dump ? &dump->options : &options->dump);
    symbolize_text_frames(incident, &libraries, arena);
    merge_thread_dumps(incident, &group->records, arena);
    add_memory_facts(incident, group, jvm_records, arena);
    evaluate_signatures(options->catalogue, incident, result.is_core_of_failure ? dump : nullptr, find_piped_phd(group),
                        arena);
    match_known_issues(options->issue_index, incident, group->first->time, arena);
    move_primary_hang_first(incident);
    if (dump)
        incident_take_diagnostics(incident, dump);
    FOR_EACH(record, group->records)
        if (get_source_kind(*record) != J9T_SOURCE_CORE)
            PUSH(arena, result.used_records, (*record)->order);
    return result;
}
