#include "dump/heap_dump.h"

#include "heap/core_reader.h"
#include "heap/phd_reader.h"

bool heap_dump_open(struct heap_dump *dump, const char *path, uint32_t kinds, const struct dump_options *options,
                    enum graph_detail detail, struct error *error)
{
    struct dump_input input;
    if (!dump_input_open(&input, path, kinds, error))
        return false;
    if (input.kind == CONTENT_CORE) {
        dump->core = dump_open(&input, options, VM_REQUIRED, error);
        if (!dump->core)
            return false;
        dump->diagnostics = &dump->core->diagnostics;
        dump->graph = read_core_graph(dump->core->vm, detail, error);
        return dump->graph;
    }
    dump->phd = input;
    dump->phd_diagnostics.arena = &dump->arena;
    if (input.stream_error.code != ERROR_NONE)
        report_corruption(&dump->phd_diagnostics, "unpacking-failed", "%s.", input.stream_error.message);
    return heap_dump_read_phd(dump, &input.file, error);
}

bool heap_dump_read_phd(struct heap_dump *dump, const struct mapped_file *file, struct error *error)
{
    dump->phd_diagnostics.arena = &dump->arena;
    dump->diagnostics = &dump->phd_diagnostics;
    dump->graph = read_phd_graph(file->bytes, file->size, dump->diagnostics, error);
    return dump->graph;
}

void heap_dump_close(struct heap_dump *dump)
{
    release_object_graph(&dump->graph);
    dump_destroy(dump->core);
    archived_files_deinit(&dump->option_files);
    dump_input_close(&dump->phd);
    arena_deinit(&dump->arena);
    *dump = (struct heap_dump){};
}
