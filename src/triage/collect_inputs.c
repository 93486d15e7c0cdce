#include "triage/collect_inputs.h"

#include "correlate/cluster.h"
#include "correlate/top_records.h"
#include "extract/phd_incident.h"
#include "extract/trace_events.h"
#include "input/core_origin.h"
#include "input/sparse_file.h"
#include "logs/top.h"
#include "logs/verbose_gc.h"
#include "triage/log_pool.h"
#include "util/text.h"

/* The output of top waits until every javacore has been read. */
struct pending_top {
    struct record *record;
    struct input_problem refusal; /* has no path unless the file is useless without a javacore, and was named */
};

struct collector {
    struct walk walk;
    struct log_pool logs;
    struct inputs *inputs;
    const struct dump_options *options;
    struct arena *arena;
    struct core_origins origins;
    /* Each is withdrawn if its directory has a core or, for the second list, any record. */
    LIST(struct input_problem) problems_without_core, problems_without_record;
    LIST(struct pending_top) tops;
};

static struct input_problem create_problem(struct arena *arena, const char *path, const struct error *error)
{
    return (struct input_problem){arena_strdup(arena, path), arena_strdup(arena, error->message), error->code};
}

static void add_problem(struct walk *walk, const char *path, const struct error *error)
{
    const struct collector *collector = (const struct collector *)walk;
    PUSH(collector->arena, collector->inputs->problems, create_problem(collector->arena, path, error));
}

static struct input_problem create_refusal(struct arena *arena, const struct artifact *artifact)
{
    const struct content content = artifact->content;
    const enum error_code code = content.kind == CONTENT_EMPTY         ? ERROR_TRUNCATED
                                 : content.kind == CONTENT_UNSUPPORTED ? ERROR_UNSUPPORTED
                                                                       : ERROR_WRONG_FORMAT;
    struct error error;
    if (content.description)
        error_set(&error, code, "cannot analyze %s", content.description);
    else
        error_set(&error, code, "no OpenJ9 crash or dump event found in this text file");
    return create_problem(arena, artifact->path, &error);
}

static bool refuse_artifact(struct collector *collector, const struct artifact *artifact)
{
    PUSH(collector->arena, collector->inputs->problems, create_refusal(collector->arena, artifact));
    return false;
}

/* Whether the name promises a dump or an archive, so that other content means truncation or corruption. */
static bool has_misleading_name(const struct artifact *artifact)
{
    const bool is_text = artifact->content.kind == CONTENT_TEXT && !artifact->content.description;
    const bool is_unrecognized = artifact->content.kind == CONTENT_TEXT || artifact->content.kind == CONTENT_EMPTY;
    return has_dump_name(artifact->path) || (is_unrecognized && !is_text && has_core_name(artifact->path)) ||
           (is_unrecognized && !artifact->is_decompressed && has_container_extension(artifact->path));
}

static bool skip_unrelated(struct collector *collector, const struct artifact *artifact)
{
    return (artifact->is_named || has_misleading_name(artifact)) && refuse_artifact(collector, artifact);
}

static void add_record(struct collector *collector, const struct artifact *artifact, struct record *record)
{
    const struct error *error = stream_get_error(artifact->stream);
    if (error) {
        const char *message = arena_printf(collector->arena, "%s: %s.", get_base_name(artifact->path), error->message);
        PUSH(collector->arena, record->incident.diagnostics,
             (struct j9t_diagnostic){"unpacking-failed", message, true});
    }
    record->order = collector->inputs->records.count;
    record->is_named = artifact->is_named;
    PUSH(collector->arena, collector->inputs->records, record);
}

static bool collect_core(struct collector *collector, const struct artifact *artifact)
{
    core_origins_add_core(&collector->origins, artifact);
    add_found_core(&collector->inputs->cores, collector->arena, &collector->walk, artifact);
    return true;
}

static bool collect_library(struct collector *collector, const struct artifact *artifact)
{
    const found_core_list *cores = &collector->inputs->cores;
    return cores->count && dump_input_add_library(&cores->items[cores->count - 1].input, &collector->walk, artifact);
}

/* For a dump that is not read. The JVM writes it with others, so alone it is a failure that nothing else shows. */
static bool require_other_dump(struct collector *collector, const struct artifact *artifact)
{
    PUSH(collector->arena, collector->problems_without_record, create_refusal(collector->arena, artifact));
    return false;
}

typedef bool dump_parser(const uint8_t *bytes, size_t size, const struct dump_options *options, struct arena *arena,
                         struct j9t_incident *incident_ret, struct error *error);

/* For a binary dump that is parsed at once, into one record. */
static bool collect_dump(struct collector *collector, const struct artifact *artifact, dump_parser *parse,
                         enum j9t_source_kind kind)
{
    struct record *record = ARENA_NEW(collector->arena, struct record, 1);
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    struct error error;
    const uint64_t memory_budget = collector->walk.memory_budget;
    if (artifact_map(&collector->walk, artifact, &file, &error) &&
        parse(file.bytes, file.size, collector->options, collector->arena, &record->incident, &error)) {
        record_source(record, collector->arena, arena_strdup(collector->arena, artifact->path), kind);
        add_record(collector, artifact, record);
        if (kind == J9T_SOURCE_PHD && !artifact->file_path) {
            record->piped_phd = file;
            file = (struct mapped_file){};
            return true;
        }
    } else {
        add_problem(&collector->walk, artifact->path, &error);
    }
    collector->walk.memory_budget = memory_budget;
    return true;
}

static bool collect_snap(struct collector *collector, const struct artifact *artifact)
{
    return collect_dump(collector, artifact, incident_from_snap, J9T_SOURCE_SNAP);
}

static bool collect_phd(struct collector *collector, const struct artifact *artifact)
{
    return collect_dump(collector, artifact, incident_from_phd, J9T_SOURCE_PHD);
}

/* For text without any of the JVM's. A JVM that the kernel killed prints nothing, so that is usual beside a core. */
static void skip_text(struct collector *collector, struct artifact artifact, const struct log_result *result)
{
    if (result->has_own_report)
        artifact.content.description = "a report by j9triage; `j9triage merge` reads those in JSON";
    const char *description = artifact.content.description;
    if (has_misleading_name(&artifact) || string_contains(description, "HotSpot") || (artifact.is_named && description))
        refuse_artifact(collector, &artifact);
    else if (artifact.is_named)
        PUSH(collector->arena, collector->problems_without_core, create_refusal(collector->arena, &artifact));
}

static void add_log_result(struct collector *collector, const struct artifact *artifact,
                           const struct log_result *result)
{
    FOR_EACH(record, result->records) {
        add_record(collector, artifact, *record);
    }
    if (result->is_over_limit) {
        struct error error;
        error_set(&error, ERROR_LIMIT_EXCEEDED,
                  "the number of failures and dumps exceeds the limit of %zu; the rest was not read",
                  MAX_RECORDS_PER_LOG);
        add_problem(&collector->walk, artifact->path, &error);
    }
    if (result->error.code != ERROR_NONE && !stream_get_error(artifact->stream))
        add_problem(&collector->walk, artifact->path, &result->error);
}

static struct log_result collect_records(struct collector *collector, const struct artifact *artifact,
                                         struct byte_source *source)
{
    const char *path = arena_strdup(collector->arena, artifact->path);
    struct verbose_gc_reader gc = {.input = source, .arena = collector->arena};
    const bool is_gc_log = is_verbose_gc_log(artifact->stream->head, artifact->stream->head_size);
    if (is_gc_log)
        verbose_gc_reader_init(&gc);
    struct log_result result = read_log(get_log_reader(&collector->logs, 0), is_gc_log ? &gc.source : source, path);
    verbose_gc_reader_deinit(&gc);
    FOR_EACH(record, gc.records) {
        PUSH(collector->arena, (*record)->incident.sources,
             (struct j9t_source){.path = path, .kind = J9T_SOURCE_VERBOSE_GC});
        add_record(collector, artifact, *record);
    }
    add_log_result(collector, artifact, &result);
    result.has_jvm_text |= gc.records.count > 0;
    return result;
}

static bool is_unrelated_text(const struct artifact *artifact, const struct log_result *result)
{
    return result->error.code == ERROR_NONE && !result->has_jvm_text && !stream_get_error(artifact->stream);
}

/* Called before anything else is added, so that the records and problems stay in the order of the walk. */
static void collect_queued_logs(struct collector *collector)
{
    const size_t count = read_queued_logs(&collector->logs);
    for (size_t i = 0; i < count; i++) {
        const struct queued_log *log = &collector->logs.queue[i];
        add_log_result(collector, &log->artifact, &log->result);
        if (is_unrelated_text(&log->artifact, &log->result))
            skip_text(collector, log->artifact, &log->result);
        if (stream_get_error(log->artifact.stream))
            add_problem(&collector->walk, log->artifact.path, stream_get_error(log->artifact.stream));
    }
}

/* Returns false even after an error of the stream: the lost part may have held another crash. */
static bool collect_text(struct collector *collector, const struct artifact *artifact)
{
    /* A JDK's src.zip quotes the tags of a javacore. */
    if (!artifact->is_named && ends_with(artifact->path, ".java"))
        return false;
    if (!is_verbose_gc_log(artifact->stream->head, artifact->stream->head_size) &&
        enqueue_javacore(&collector->logs, artifact))
        return false;
    collect_queued_logs(collector);
    struct artifact_source source = create_artifact_source(artifact);
    const struct log_result result = collect_records(collector, artifact, &source.source);
    if (is_unrelated_text(artifact, &result))
        skip_text(collector, *artifact, &result);
    return false;
}

/* A script may print top's output and then run the JVM, so the file is read as a log too. */
static bool collect_top(struct collector *collector, const struct artifact *artifact)
{
    struct pending_top top = {.record = ARENA_NEW(collector->arena, struct record, 1)};
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    struct error error;
    const uint64_t memory_budget = collector->walk.memory_budget;
    const bool is_read = artifact_map(&collector->walk, artifact, &file, &error) &&
                         parse_top_output((const char *)file.bytes, file.size, collector->arena, top.record, &error);
    collector->walk.memory_budget = memory_budget;
    if (!is_read) {
        add_problem(&collector->walk, artifact->path, &error);
        return true;
    }
    struct memory_source source = create_memory_source((const char *)file.bytes, file.size);
    if (!collect_records(collector, artifact, &source.source).has_jvm_text && artifact->is_named)
        top.refusal = create_refusal(collector->arena, artifact);
    record_source(top.record, collector->arena, arena_strdup(collector->arena, artifact->path), J9T_SOURCE_TOP);
    PUSH(collector->arena, collector->tops, top);
    return false;
}

/* A handler returns whether it has dealt with the stream's error, if there is one. */
static bool (*const handlers[CONTENT_KIND_COUNT])(struct collector *collector, const struct artifact *artifact) = {
    [CONTENT_TEXT] = collect_text,      [CONTENT_EMPTY] = skip_unrelated,     [CONTENT_CORE] = collect_core,
    [CONTENT_LIBRARY] = skip_unrelated, [CONTENT_SNAP] = collect_snap,        [CONTENT_JIT_DUMP] = require_other_dump,
    [CONTENT_TOP] = collect_top,        [CONTENT_UNRELATED] = skip_unrelated, [CONTENT_PHD] = collect_phd,
};

static bool visit_artifact(struct walk *walk, const struct artifact *artifact)
{
    struct collector *collector = (struct collector *)walk;
    if (artifact->content.kind != CONTENT_TEXT)
        collect_queued_logs(collector);
    return collect_library(collector, artifact) || core_origins_add_metadata(&collector->origins, artifact) ||
           (handlers[artifact->content.kind] ?: refuse_artifact)(collector, artifact);
}

static void add_walk_problem(struct walk *walk, const char *path, const struct error *error)
{
    collect_queued_logs((struct collector *)walk);
    add_problem(walk, path, error);
}

static void add_deferred_problems(struct collector *collector)
{
    struct inputs *inputs = collector->inputs;
    SCOPED(map_deinit) struct map directories = {0};
    FOR_EACH(core, inputs->cores) {
        map_add(&directories, hash_directory(core->path));
    }
    FOR_EACH(problem, collector->problems_without_core) {
        if (!map_find(&directories, hash_directory(problem->path)))
            PUSH(collector->arena, inputs->problems, *problem);
    }
    FOR_EACH(record, inputs->records) {
        map_add(&directories, hash_directory((*record)->incident.sources.items[0].path));
    }
    FOR_EACH(problem, collector->problems_without_record) {
        if (!map_find(&directories, hash_directory(problem->path)))
            PUSH(collector->arena, inputs->problems, *problem);
    }
}

void collect_inputs(struct inputs *inputs, j9t_texts paths, const struct dump_options *options,
                    uint64_t timeout_seconds, struct arena *arena)
{
    SCOPED(progress_clear) struct progress progress;
    progress_start(&progress, "Reading", 0);
    struct collector collector = {
        .walk = {visit_artifact, add_walk_problem, timeout_seconds, &progress,
                 .memory_budget = DECOMPRESSION_MEMORY_BUDGET},
        .inputs = inputs,
        .options = options,
        .arena = arena,
        .origins = {.arena = arena},
        .logs = {.arena = arena,
                 .walk = &collector.walk,
                 .include_sensitive = options->include_sensitive,
                 .lists_classes = inputs->lists_classes},
    };
    walk_paths(&collector.walk, paths);
    collect_queued_logs(&collector);
    FOR_EACH(core, inputs->cores)
        core->origin = core_origins_get(&collector.origins, core->path);
    core_origins_deinit(&collector.origins);
    FOR_EACH(top, collector.tops)
        if (!attach_top_record(&inputs->records, top->record, arena) && top->refusal.path)
            PUSH(arena, inputs->problems, top->refusal);
    add_deferred_problems(&collector);
    log_pool_deinit(&collector.logs);
}

void inputs_deinit(struct inputs *inputs)
{
    FOR_EACH(core, inputs->cores) {
        dump_input_close(&core->input);
    }
    FOR_EACH(record, inputs->records)
        mapped_file_close(&(*record)->piped_phd);
}
