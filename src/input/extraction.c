/* Visits the artifacts in one file, through its layers of compression and archiving. */
#include "input/apport_stream.h"
#include "input/archive_stream.h"
#include "input/archived_files.h"
#include "input/gzip_stream.h"
#include "input/sparse_file.h"
#include "input/walk.h"
#include "input/zstd_stream.h"
#include "util/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static constexpr unsigned MAX_NESTING_DEPTH = 8;
static constexpr unsigned MAX_ENTRY_COUNT = 1'000'000;

struct extraction_state {
    struct walk *walk;
    struct read_limits limits;
    uint64_t timeout_ms;
    uint64_t entry_count;
    struct error last_error;
    const char *entry_path; /* or nullptr for all */
    bool has_found_entry;
};

bool artifact_map(struct walk *walk, const struct artifact *artifact, struct mapped_file *file, struct error *error)
{
    if (artifact->descriptor >= 0)
        return mapped_file_from_descriptor(file, artifact->descriptor, error);
    return map_stream(file, artifact->stream, &walk->memory_budget, error);
}

static void report_error(struct extraction_state *state, const char *path, const struct error *error)
{
    state->walk->report_error(state->walk, path, error);
    state->last_error = *error;
}

static void report_limit(struct extraction_state *state, const char *path, const char *quantity, unsigned limit)
{
    struct error error;
    error_set(&error, ERROR_LIMIT_EXCEEDED, "the %s exceeds the limit of %u", quantity, limit);
    report_error(state, path, &error);
}

static void restart_timeout(struct extraction_state *state)
{
    state->limits.deadline_ms = state->timeout_ms ? get_monotonic_ms() + state->timeout_ms : 0;
}

/* Reads a file from its start, as a jar's first class comes much sooner than its index can be loaded. */
static bool has_class_entry(struct archive_source source, const struct artifact *artifact)
{
    if (!source.mapping)
        source.stream = artifact->stream;
    struct archive_stream *archive = archive_stream_create(source, artifact->content, artifact->stream->limits);
    const char *name;
    bool is_file;
    while ((name = archive_stream_next(archive, &is_file)) && !ends_with(name, ".class"))
        continue;
    archive_stream_destroy(archive);
    return name != nullptr;
}

static bool is_same_or_inside(const char *path, const char *container_path)
{
    return starts_with(path, container_path) && strchr("!", path[strlen(container_path)]);
}

/* Returns whether `artifact` is the requested entry, is inside it, leads to it, or is a library after it. */
static bool select_artifact(struct extraction_state *state, struct artifact *artifact)
{
    artifact->is_named = string_equals(artifact->path, state->entry_path);
    state->has_found_entry |= artifact->is_named;
    return is_same_or_inside(artifact->path, state->entry_path) ||
           (is_container(artifact->content.kind) && is_same_or_inside(state->entry_path, artifact->path)) ||
           (state->has_found_entry && is_symbol_source(artifact));
}

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_NESTING_DEPTH */
static void visit_content(struct extraction_state *state, struct artifact artifact, unsigned depth);

static void visit_entries(struct extraction_state *state, struct archive_source source, const struct artifact *outer,
                          unsigned depth)
{
    struct archive_stream *archive = archive_stream_create(source, outer->content, &state->limits);
    struct artifact entry = *outer;
    entry.stream = &archive->stream;
    entry.descriptor = -1;
    entry.archive_depth++;
    entry.is_named = entry.is_decompressed = false;
    const char *name;
    bool is_file;
    while (!state->limits.is_exceeded && !state->walk->is_stopped && (name = archive_stream_next(archive, &is_file))) {
        if (++state->entry_count > MAX_ENTRY_COUNT) {
            state->limits.is_exceeded = true;
            report_limit(state, outer->path, "number of archive entries", MAX_ENTRY_COUNT);
            break;
        }
        char path[2 * NAME_MAX + PATH_MAX];
        snprintf(path, sizeof path, "%s!%s", outer->path, name);
        entry.path = path;
        if (is_file)
            visit_content(state, entry, depth);
    }
    /* One truncation reaches every layer, and is reported by the innermost. */
    const struct error *error = stream_get_error(&archive->stream);
    if (error && !string_equals(error->message, state->last_error.message))
        report_error(state, outer->path, error);
    archive_stream_destroy(archive);
}

/*
 * The index of a zip or 7z archive is at its end, so one that is not a regular file is copied first. Only the index has
 * the right sizes for an entry of 4 GiB or more that java.util.zip wrote, as jpackcore's core is.
 */
static void visit_archive(struct extraction_state *state, const struct artifact *artifact, unsigned depth)
{
    struct archive_source source = {.descriptor = artifact->descriptor};
    SCOPED(mapped_file_close) struct mapped_file copy = {0};
    if (artifact->descriptor < 0 && artifact->content.kind == CONTENT_TAR) {
        source.stream = artifact->stream;
    } else if (artifact->descriptor < 0) {
        uint64_t memory_budget = state->walk->memory_budget / 2;
        struct error error;
        if (!map_stream(&copy, artifact->stream, &memory_budget, &error)) {
            report_error(state, artifact->path, &error);
            return;
        }
        if (stream_get_error(artifact->stream))
            report_error(state, artifact->path, stream_get_error(artifact->stream));
        source.mapping = &copy;
    }
    /* A manifest does not make a jar: `jar cf` adds one to any archive of dumps. */
    const bool is_java_archive = artifact->content.kind == CONTENT_ZIP && !artifact->is_named &&
                                 has_java_archive_extension(artifact->path) && has_class_entry(source, artifact);
    if (!is_java_archive)
        visit_entries(state, source, artifact, depth);
}

static void visit_decoded(struct extraction_state *state, struct artifact artifact, struct stream *stream,
                          unsigned depth)
{
    artifact.stream = stream;
    artifact.descriptor = -1;
    artifact.is_decompressed = true;
    visit_content(state, artifact, depth);
}

static void visit_apport_report(struct extraction_state *state, struct artifact artifact, unsigned depth)
{
    SCOPED(apport_stream_deinit) struct apport_stream apport;
    apport_stream_init(&apport, artifact.stream);
    struct artifact fields = artifact;
    fields.stream = &apport.stream;
    fields.descriptor = -1;
    fields.content = (struct content){CONTENT_TEXT, nullptr};
    state->walk->visit(state->walk, &fields);
    const bool has_core = apport_stream_open_core(&apport);
    stream_peek(&apport.stream);
    if (stream_get_error(artifact.stream) ||
        (has_core && !is_container(recognise_content(apport.stream.head, apport.stream.head_size).kind))) {
        stream_fail(&apport.stream, ERROR_CORRUPT, "the CoreDump field of the Apport report is truncated or corrupt");
        report_error(state, artifact.path, &apport.stream.error);
    } else if (has_core) {
        visit_decoded(state, artifact, &apport.stream, depth);
    }
}

static void visit_container(struct extraction_state *state, struct artifact artifact, unsigned depth)
{
    if (is_archive(artifact.content.kind)) {
        visit_archive(state, &artifact, depth);
    } else if (artifact.content.kind == CONTENT_APPORT) {
        visit_apport_report(state, artifact, depth);
    } else if (artifact.content.kind == CONTENT_ZSTD) {
        SCOPED(zstd_stream_deinit) struct zstd_stream zstd;
        zstd_stream_init(&zstd, artifact.stream);
        visit_decoded(state, artifact, &zstd.stream, depth);
    } else if (artifact.content.kind == CONTENT_GZIP) {
        SCOPED(gzip_stream_deinit) struct gzip_stream gzip;
        gzip_stream_init(&gzip, artifact.stream);
        visit_decoded(state, artifact, &gzip.stream, depth);
    } else {
        struct archive_stream *filter =
            archive_stream_create((struct archive_source){.stream = artifact.stream}, artifact.content, &state->limits);
        bool is_file;
        filter->stream.has_ended = !archive_stream_next(filter, &is_file);
        visit_decoded(state, artifact, &filter->stream, depth);
        archive_stream_destroy(filter);
    }
}

static void visit_content(struct extraction_state *state, struct artifact artifact, unsigned depth)
{
    stream_peek(artifact.stream);
    artifact.content = recognise_content(artifact.stream->head, artifact.stream->head_size);
    if (state->entry_path && !select_artifact(state, &artifact))
        return;
    if (is_container(artifact.content.kind)) {
        if (state->walk->skips_inner_archives && artifact.archive_depth > 1)
            return;
        if (depth < MAX_NESTING_DEPTH)
            visit_container(state, artifact, depth + 1);
        else
            report_limit(state, artifact.path, "nesting depth of archives and compression", MAX_NESTING_DEPTH);
        return;
    }
    if (artifact.content.kind == CONTENT_CORE)
        restart_timeout(state);
    const bool is_unreadable = !artifact.stream->head_size && stream_get_error(artifact.stream);
    const bool is_handled = !is_unreadable && state->walk->visit(state->walk, &artifact);
    if (!is_handled && stream_get_error(artifact.stream))
        report_error(state, artifact.path, stream_get_error(artifact.stream));
}
/* NOLINTEND(misc-no-recursion) */

void walk_descriptor(struct walk *walk, int descriptor, const char *path, const char *entry_path, bool is_named)
{
    struct stat status;
    const bool is_stdin = descriptor == STDIN_FILENO && string_equals(path, "-");
    const bool is_file = fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) &&
                         (!is_stdin || lseek(descriptor, 0, SEEK_CUR) == 0);
    struct extraction_state state = {
        .walk = walk,
        .limits = {.progress = walk->progress},
        .entry_path = entry_path,
        .timeout_ms = is_file ? walk->timeout_seconds * 1000 : 0,
    };
    restart_timeout(&state);
    struct descriptor_stream file;
    descriptor_stream_init(&file, descriptor, &state.limits);
    const struct artifact artifact = {
        .path = path,
        .file_path = is_file && !is_stdin ? entry_path ?: path : nullptr,
        .stream = &file.stream,
        .descriptor = is_file ? descriptor : -1,
        .file_descriptor = descriptor,
        .file_number = ++walk->file_count,
        .is_named = is_named,
    };
    visit_content(&state, artifact, 0);
    if (entry_path && !state.has_found_entry) {
        struct error error;
        error_set(&error, ERROR_NOT_FOUND, "no such entry in %s", path);
        report_error(&state, entry_path, &error);
    }
}
