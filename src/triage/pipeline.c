#include "triage/pipeline.h"

#include "correlate/cluster.h"
#include "correlate/match.h"
#include "extract/core_incident.h"
#include "model/incident.h"
#include "model/incident_json.h"
#include "native/disassemble.h"
#include "triage/analysis.h"
#include "util/text.h"

/* A failure that has no core. */
struct text_job {
    struct failure_group group;
    const struct jvm_files *jvm;
};

struct pipeline {
    struct jobs jobs;
    struct inputs *inputs;
    const struct analysis_options *options;
    struct report_contents *contents;
    struct arena *arena;
    struct correlator correlator;
    struct map core_count_by_directory;
    json_t *core_outputs;    /* of the batches so far */
    struct map used_records; /* by `order`: those that are in a core's incident */
    LIST(struct text_job) text_jobs;
};

struct core_result {
    struct analysis_result analysis;
    json_t *json; /* of the incident */
    size_t index;
    bool is_folded;
};

/* Returns the core's record, and then the other records of its JVM. */
static record_list collect_jvm_records(const struct pipeline *pipeline, const struct found_core *found,
                                       struct dump *dump)
{
    struct arena *arena = &dump->arena;
    struct record *core = ARENA_NEW(arena, struct record, 1);
    core->is_named = found->is_named;
    incident_from_core(dump, &core->incident);
    core->incident.vm.origin = found->origin;
    if (dump->core.threads.count)
        core->dumped_pid = J9T_KNOWN(dump->core.threads.items[0].tid);
    record_source(core, arena, found->path, J9T_SOURCE_CORE);
    record_list records = {};
    PUSH(arena, records, core);
    const bool is_only_core = *map_find(&pipeline->core_count_by_directory, hash_directory(found->path)) == 1;
    const jvm_list jvms = find_matching_jvms(&pipeline->correlator, core, is_only_core, arena);
    FOR_EACH(jvm, jvms)
        FOR_EACH(record, (*jvm)->records)
            PUSH(arena, records, *record);
    return records;
}

static json_t *analyze_core(const struct pipeline *pipeline, const struct found_core *found, struct dump *dump)
{
    const record_list records = collect_jvm_records(pipeline, found, dump);
    const struct failure_group *group = split_failures(&records, &dump->arena).items;
    while (get_source_kind(group->records.items[0]) != J9T_SOURCE_CORE)
        group++;
    const struct analysis_result result = analyze_failure(group, &records, dump, pipeline->options, &dump->arena);
    return mapping_to_json(&analysis_result_mapping, &result);
}

static json_t *run_core_job(struct jobs *jobs, size_t index)
{
    const struct pipeline *pipeline = (const struct pipeline *)jobs;
    struct found_core *found = &pipeline->inputs->cores.items[json_array_size(pipeline->core_outputs) + index];
    struct error error;
    SCOPED(dump_release)
    struct dump *dump = dump_open_found(found, &pipeline->options->dump, pipeline->options->limits.at_once, &error);
    return dump ? analyze_core(pipeline, found, dump) : job_error_to_json(&error);
}

static json_t *run_text_job(struct jobs *jobs, size_t index)
{
    const struct pipeline *pipeline = (const struct pipeline *)jobs;
    const struct text_job *job = &pipeline->text_jobs.items[index];
    SCOPED(arena_deinit) struct arena arena = {};
    const struct analysis_result result =
        analyze_failure(&job->group, &job->jvm->records, nullptr, pipeline->options, &arena);
    return mapping_to_json(&analysis_result_mapping, &result);
}

/* Adds `path` to the failed inputs if its job gave no result. */
static bool read_job_result(struct pipeline *pipeline, const json_t *json, const char *path,
                            struct analysis_result *result_ret)
{
    struct error error;
    *result_ret = (struct analysis_result){};
    if (check_job_result(json, &error) &&
        mapping_read_tree(&analysis_result_mapping, result_ret, json, pipeline->arena, &error))
        return true;
    add_failed_input(pipeline->contents, path, error.code, error.message);
    return false;
}

static int compare_jvms(const struct j9t_vm *a, const struct j9t_vm *b)
{
    return compare_u64(a->pid.value, b->pid.value) ?: compare_u64(a->start_time_ms.value, b->start_time_ms.value);
}

/* By JVM, and then each JVM's first failure first. A core without a time is the kernel's, at the very end. */
static int compare_core_results(const void *first, const void *second)
{
    const struct core_result *a = first, *b = second;
    const struct j9t_failure *one = &a->analysis.incident.failure, *other = &b->analysis.incident.failure;
    int order = compare_jvms(&a->analysis.incident.vm, &b->analysis.incident.vm);
    order = order ?: compare_u64(is_failure_kind(other->kind), is_failure_kind(one->kind));
    order = order ?: compare_u64(one->kind == J9T_FAILURE_NONE, other->kind == J9T_FAILURE_NONE);
    order = order ?: compare_u64(b->analysis.is_core_of_failure, a->analysis.is_core_of_failure);
    order = order ?: compare_u64(other->time_ms.known, one->time_ms.known);
    order = order ?: compare_u64(one->time_ms.value, other->time_ms.value);
    return order ?: compare_u64(a->index, b->index);
}

static void add_missing_sources(struct core_result *target, const struct j9t_incident *folded, struct arena *arena)
{
    struct j9t_incident *incident = &target->analysis.incident;
    SCOPED(string_map_deinit) struct string_map paths = {};
    FOR_EACH(source, incident->sources)
        *string_map_slot(&paths, source->path) = true;
    FOR_EACH(source, folded->sources) {
        if ((*string_map_slot(&paths, source->path))++)
            continue;
        PUSH(arena, incident->sources, *source);
        json_array_append_new(json_object_get(target->json, "sources"), mapping_to_json(&source_mapping, source));
    }
}

/* Each core was analyzed without the JVM's other cores. `first` is the first result of the same JVM. */
static void fold_core_result(struct core_result *result, struct core_result *first, struct arena *arena)
{
    const struct j9t_incident *incident = &result->analysis.incident;
    if (!incident->vm.pid.known || !incident->vm.start_time_ms.known)
        return;
    for (struct core_result *earlier = first; earlier < result && !result->is_folded; earlier++) {
        result->is_folded =
            !earlier->is_folded && is_folded_into(&(struct record){.incident = *incident},
                                                  &(struct record){.incident = earlier->analysis.incident});
        if (result->is_folded)
            add_missing_sources(earlier, incident, arena);
    }
}

static void add_incident(struct pipeline *pipeline, const struct j9t_incident *incident, json_t *json)
{
    PUSH(pipeline->arena, pipeline->contents->incidents, (struct report_incident){*incident, json_incref(json)});
}

static void analyze_core_batch(void *context, size_t, size_t count)
{
    struct pipeline *pipeline = context;
    pipeline->jobs = (struct jobs){"Analyzing cores", count, false, run_core_job};
    json_auto_t *outputs = run_jobs(&pipeline->jobs, pipeline->options->limits);
    json_array_extend(pipeline->core_outputs, outputs);
}

static void analyze_cores(struct pipeline *pipeline)
{
    FOR_EACH(core, pipeline->inputs->cores)
        ++*map_slot(&pipeline->core_count_by_directory, hash_directory(core->path));
    if (pipeline->inputs->cores.count > 1)
        load_disassembler(); /* once, for all the child processes */
    json_auto_t *outputs = pipeline->core_outputs = json_array();
    for_each_core_batch(&pipeline->inputs->cores, analyze_core_batch, pipeline);
    LIST(struct core_result) results = {};
    for (size_t i = 0; i < pipeline->inputs->cores.count; i++) {
        const json_t *output = json_array_get(outputs, i);
        struct core_result result = {.json = json_object_get(output, "incident"), .index = i};
        if (!read_job_result(pipeline, output, pipeline->inputs->cores.items[i].path, &result.analysis))
            continue;
        FOR_EACH(order, result.analysis.used_records)
            map_add(&pipeline->used_records, *order);
        PUSH(pipeline->arena, results, result);
    }
    SORT(results, compare_core_results);
    struct core_result *first = results.items;
    FOR_EACH(result, results) {
        first = compare_jvms(&first->analysis.incident.vm, &result->analysis.incident.vm) ? result : first;
        fold_core_result(result, first, pipeline->arena);
    }
    FOR_EACH(result, results)
        if (!result->is_folded)
            add_incident(pipeline, &result->analysis.incident, result->json);
}

static void plan_text_jobs(struct pipeline *pipeline, const struct jvm_files *jvm)
{
    record_list unused = {};
    FOR_EACH(record, jvm->records)
        if (!map_find(&pipeline->used_records, (*record)->order))
            PUSH(pipeline->arena, unused, *record);
    const failure_group_list groups = unused.count ? split_failures(&unused, pipeline->arena) : (failure_group_list){};
    FOR_EACH(group, groups)
        PUSH(pipeline->arena, pipeline->text_jobs, (struct text_job){*group, jvm});
}

/* A GC log is no dump. Found in a directory, it is reported only if it shows a problem. */
static bool is_uneventful_gc_log(const struct failure_group *group, const struct j9t_incident *incident)
{
    FOR_EACH(record, group->records)
        if (!(*record)->gc_log || (*record)->is_named)
            return false;
    return incident->failure.kind == J9T_FAILURE_NONE && !incident->findings.count;
}

static void analyze_texts(struct pipeline *pipeline)
{
    FOR_EACH(jvm, pipeline->correlator.jvms)
        plan_text_jobs(pipeline, *jvm);
    pipeline->jobs = (struct jobs){"Analyzing logs", pipeline->text_jobs.count, true, run_text_job};
    json_auto_t *outputs = run_jobs(&pipeline->jobs, pipeline->options->limits);
    for (size_t i = 0; i < pipeline->text_jobs.count; i++) {
        const json_t *output = json_array_get(outputs, i);
        struct analysis_result result;
        const struct failure_group *group = &pipeline->text_jobs.items[i].group;
        if (read_job_result(pipeline, output, get_source_path(group->first), &result) &&
            !is_uneventful_gc_log(group, &result.incident))
            add_incident(pipeline, &result.incident, json_object_get(output, "incident"));
    }
}

void analyze_inputs(struct inputs *inputs, const struct analysis_options *options, struct report_contents *contents)
{
    struct pipeline pipeline = {.inputs = inputs,
                                .options = options,
                                .contents = contents,
                                .arena = contents->arena,
                                .correlator = {.arena = contents->arena}};
    cluster_records(&pipeline.correlator, &inputs->records);
    analyze_cores(&pipeline);
    analyze_texts(&pipeline);
    correlator_deinit(&pipeline.correlator);
    map_deinit(&pipeline.core_count_by_directory);
    map_deinit(&pipeline.used_records);
}
