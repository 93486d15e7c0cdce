#include "input/dump_input.h"

#include "input/sparse_file.h"
#include "util/text.h"

bool dump_input_load(struct dump_input *input, struct walk *walk, const struct artifact *artifact, struct error *error)
{
    if (!artifact_map(walk, artifact, &input->file, error))
        return false;
    input->kind = artifact->content.kind;
    input->file_number = artifact->file_number;
    input->stream_error = artifact->stream->error;
    return true;
}

bool dump_input_add_library(struct dump_input *input, struct walk *walk, const struct artifact *artifact)
{
    struct error ignored; /* the library is then reported as missing, if it is needed */
    return input->file_number == artifact->file_number && is_symbol_source(artifact) &&
           archived_files_add(&input->libraries, walk, artifact, &ignored);
}

void dump_input_close(struct dump_input *input)
{
    mapped_file_close(&input->file);
    archived_files_deinit(&input->libraries);
    *input = (struct dump_input){0};
}

struct dump_search {
    struct walk walk;
    struct arena arena;
    const char *path;
    uint32_t kinds;
    struct dump_input *input;
    enum content_kind kind; /* of the dumps that are counted */
    size_t dump_count;
    const char *first_path;
    struct error *error;
};

static void keep_error(struct walk *walk, const char *path, const struct error *error)
{
    const struct dump_search *search = (const struct dump_search *)walk;
    if (string_equals(path, search->path))
        *search->error = *error;
    else
        error_set(search->error, error->code, "%s: %s", path, error->message);
}

static void count_dump(struct dump_search *search, const struct artifact *artifact)
{
    if (search->kind != artifact->content.kind) {
        dump_input_close(search->input);
        search->kind = artifact->content.kind;
        search->dump_count = 0;
    }
    if (++search->dump_count > 1)
        return;
    search->first_path = arena_strdup(&search->arena, artifact->path);
    struct error error;
    if (!dump_input_load(search->input, &search->walk, artifact, &error))
        keep_error(&search->walk, artifact->path, &error);
}

static bool visit_candidate(struct walk *walk, const struct artifact *artifact)
{
    struct dump_search *search = (struct dump_search *)walk;
    const struct content content = artifact->content;
    if (search->kinds & CONTENT_MASK(content.kind)) {
        /* The kinds are listed from the one that holds most. */
        if (!search->dump_count || content.kind <= search->kind)
            count_dump(search, artifact);
        return true;
    }
    if (!dump_input_add_library(search->input, walk, artifact) &&
        (artifact->is_named || content.kind == CONTENT_UNSUPPORTED)) {
        struct error error;
        error_set(&error, ERROR_WRONG_FORMAT, "cannot analyze %s", content.description ?: "text; expected a core");
        keep_error(walk, artifact->path, &error);
    }
    return false;
}

bool dump_input_open(struct dump_input *input, const char *path, uint32_t kinds, struct error *error)
{
    SCOPED(progress_clear) struct progress progress;
    progress_start(&progress, "Decompressing", 0);
    struct dump_search search = {
        .walk = {visit_candidate, keep_error, .progress = &progress, .memory_budget = DECOMPRESSION_MEMORY_BUDGET},
        .path = path,
        .kinds = kinds,
        .input = input,
        .error = error,
    };
    *input = (struct dump_input){0};
    error_set(error, ERROR_NOT_FOUND, "no core found");
    walk_path(&search.walk, path);
    if (search.dump_count > 1) {
        error_set(error, ERROR_INVALID_ARGUMENT, "found %zu dumps, and this command reads one; name it, as in '%s'",
                  search.dump_count, search.first_path);
        dump_input_close(input);
    }
    arena_deinit(&search.arena);
    return input->file.bytes != nullptr;
}
