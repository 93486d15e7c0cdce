#include "input/found_cores.h"

#include "input/sparse_file.h"

void add_found_core(found_core_list *cores, struct arena *arena, struct walk *walk, const struct artifact *artifact)
{
    const struct found_core *previous = cores->count ? &cores->items[cores->count - 1] : nullptr;
    struct found_core core = {
        .path = arena_strdup(arena, artifact->path),
        .file_path = arena_strdup(arena, artifact->file_path),
        .file_number = artifact->file_number,
        .index_in_file = previous && previous->file_number == artifact->file_number ? previous->index_in_file + 1 : 0,
        .is_named = artifact->is_named,
    };
    /* Skipping a compressed entry costs nearly as much as loading it. Other files are decompressed in parallel, later.
     */
    if (!artifact->file_path || (!previous && artifact->archive_depth))
        (void)dump_input_load(&core.input, walk, artifact, &core.error);
    PUSH(arena, *cores, core);
}

/* A second pass over one file, for consecutive cores of it. */
struct core_loader {
    struct walk walk;
    struct found_core *cores;
    size_t count;
    size_t visited_count; /* the file's cores so far */
    struct found_core *current;
    uint64_t memory_budget;
    /* Called once a core and the libraries after it are loaded. */
    core_batch_function *analyze;
    void *context;
    size_t first_index, finished_count;
    struct error error;
};

static void finish_core(struct core_loader *loader, struct found_core *core)
{
    if (!core->input.file.bytes && core->error.code == ERROR_NONE)
        core->error = loader->error;
    if (loader->analyze) {
        loader->analyze(loader->context, loader->first_index + loader->finished_count, 1);
        dump_input_close(&core->input);
    }
    loader->current = nullptr;
    loader->walk.is_stopped = ++loader->finished_count == loader->count;
}

static bool load_next_core(struct walk *walk, const struct artifact *artifact)
{
    struct core_loader *loader = (struct core_loader *)walk;
    if (artifact->content.kind != CONTENT_CORE)
        return loader->current && dump_input_add_library(&loader->current->input, walk, artifact);
    if (loader->current)
        finish_core(loader, loader->current);
    if (!walk->is_stopped && loader->visited_count++ >= loader->cores->index_in_file) {
        loader->current = &loader->cores[loader->finished_count];
        walk->memory_budget = loader->memory_budget;
        (void)dump_input_load(&loader->current->input, walk, artifact, &loader->current->error);
    }
    return true;
}

static void keep_error(struct walk *walk, const char *, const struct error *error)
{
    ((struct core_loader *)walk)->error = *error;
}

static void load_cores(struct core_loader *loader)
{
    loader->walk.visit = load_next_core;
    loader->walk.report_error = keep_error;
    error_set(&loader->error, ERROR_IO, "the file changed while it was being read");
    walk_path(&loader->walk, loader->cores->file_path);
    while (loader->finished_count < loader->count)
        finish_core(loader, &loader->cores[loader->finished_count]);
}

bool load_found_core(struct found_core *core, size_t job_count, struct error *error)
{
    if (!core->input.file.bytes && core->error.code == ERROR_NONE)
        load_cores(&(struct core_loader){
            .cores = core, .count = 1, .memory_budget = DECOMPRESSION_MEMORY_BUDGET / max_u64(job_count / 2, 1)});
    *error = core->error;
    return core->input.file.bytes != nullptr;
}

static bool is_later_entry(const struct found_core *core)
{
    return core->file_path && core->index_in_file;
}

void for_each_core_batch(found_core_list *cores, core_batch_function *analyze, void *context)
{
    for (size_t first = 0, end = 0; first < cores->count; first = end) {
        struct found_core *core = &cores->items[first];
        while (end < cores->count && is_later_entry(&cores->items[end]) == is_later_entry(core))
            end++;
        if (is_later_entry(core)) {
            load_cores(&(struct core_loader){.cores = core,
                                             .count = end - first,
                                             .memory_budget = DECOMPRESSION_MEMORY_BUDGET,
                                             .analyze = analyze,
                                             .context = context,
                                             .first_index = first});
            continue;
        }
        analyze(context, first, end - first);
        for (size_t i = first; i < end; i++)
            dump_input_close(&cores->items[i].input);
    }
}
