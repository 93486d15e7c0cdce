#include "input/archived_files.h"

#include "input/sparse_file.h"
#include "util/text.h"

/* Each takes up to two of the 65,530 mappings that Linux allows a process by default. */
static constexpr size_t MAX_ARCHIVED_FILE_COUNT = 16384;

void archived_files_deinit(struct archived_files *files)
{
    FOR_EACH(archived, files->list) {
        mapped_file_close(&archived->file);
    }
    arena_deinit(&files->arena);
    *files = (struct archived_files){0};
}

bool is_symbol_source(const struct artifact *artifact)
{
    return artifact->content.kind == CONTENT_LIBRARY || ends_with(artifact->path, "TraceFormat.dat") ||
           (string_equals(get_entry_base_name(artifact->path), "release") &&
            memmem(artifact->stream->head, artifact->stream->head_size, "JAVA_VERSION=\"", strlen("JAVA_VERSION=\"")) &&
            artifact->stream->head_size < STREAM_HEAD_SIZE);
}

bool archived_files_add(struct archived_files *files, struct walk *walk, const struct artifact *artifact,
                        struct error *error)
{
    if (files->list.count == MAX_ARCHIVED_FILE_COUNT)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the number of ELF files exceeds the limit of %zu",
                    MAX_ARCHIVED_FILE_COUNT);
    struct mapped_file file;
    if (!artifact_map(walk, artifact, &file, error))
        return false;
    PUSH(&files->arena, files->list, (struct archived_file){arena_strdup(&files->arena, artifact->path), file});
    return true;
}

struct loader {
    struct walk walk;
    struct archived_files *files;
    struct error *error;
};

static void keep_error(struct walk *walk, const char *, const struct error *error)
{
    *((struct loader *)walk)->error = *error;
}

static bool add_symbol_source(struct walk *walk, const struct artifact *artifact)
{
    struct loader *loader = (struct loader *)walk;
    if (is_symbol_source(artifact))
        walk->is_stopped = !archived_files_add(loader->files, walk, artifact, loader->error);
    return false;
}

bool archived_files_load(struct archived_files *files, const char *path, struct error *error)
{
    SCOPED(progress_clear) struct progress progress;
    progress_start(&progress, "Extracting libraries", 0);
    struct loader loader = {
        .walk = {add_symbol_source, keep_error, .progress = &progress, .memory_budget = DECOMPRESSION_MEMORY_BUDGET},
        .files = files,
        .error = error,
    };
    loader.walk.skips_inner_archives = true;
    const size_t previous_count = files->list.count;
    error->code = ERROR_NONE;
    walk_path(&loader.walk, path);
    if (error->code == ERROR_NONE && files->list.count == previous_count)
        error_set(error, ERROR_NOT_FOUND, "neither a directory nor an archive with ELF files");
    return error->code == ERROR_NONE;
}
