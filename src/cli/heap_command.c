#include "cli/heap_command.h"

#include "heap/phd_reader.h"
#include "triage/collect_inputs.h"
#include "util/text.h"

#include <dirent.h>
#include <sys/stat.h>

/* The javacore of an event directly follows its PHD file. Without stamps in the names, any javacore may be the one. */
static bool may_be_javacore_of(const char *name, const char *phd_path)
{
    struct dump_stamp phd, javacore;
    return starts_with(name, "javacore") &&
           (!find_dump_stamp(phd_path, &phd) || !find_dump_stamp(name, &javacore) ||
            (javacore.pid == phd.pid && distance_u64(javacore.sequence, phd.sequence) == 1));
}

/* `path` is the PHD file itself, or the directory or archive that holds it. */
static j9t_texts list_javacore_paths(const char *path, struct arena *arena)
{
    j9t_texts paths = {};
    struct stat status;
    if (stat(path, &status) != 0)
        return paths;
    if (S_ISDIR(status.st_mode) || (S_ISREG(status.st_mode) && !string_contains(get_base_name(path), ".phd"))) {
        PUSH(arena, paths, path);
        return paths;
    }
    const char *prefix = arena_strndup(arena, path, (size_t)(get_base_name(path) - path));
    DIR *directory = opendir(*prefix ? prefix : ".");
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (may_be_javacore_of(entry->d_name, path))
            PUSH(arena, paths, arena_printf(arena, "%s%s", prefix, entry->d_name));
    if (directory)
        closedir(directory);
    return paths;
}

static void add_javacore_threads(struct heap_dump *dump, const char *path, const struct dump_options *options)
{
    SCOPED(inputs_deinit) struct inputs inputs = {};
    collect_inputs(&inputs, list_javacore_paths(path, &dump->arena), options, 0, &dump->arena);
    LIST(struct j9t_thread_dump *) thread_dumps = {};
    FOR_EACH(record, inputs.records)
        FOR_EACH(threads, (*record)->incident.thread_dumps)
            PUSH(&dump->arena, thread_dumps, *threads);
    add_phd_threads(dump->graph, thread_dumps.items, thread_dumps.count);
}

bool open_heap_dump(struct heap_dump *dump, const struct arguments *arguments, const char *path,
                    enum graph_detail detail)
{
    struct dump_options options;
    if (!load_dump_options(&options, &dump->option_files, arguments))
        return false;
    struct error error;
    if (!heap_dump_open(dump, path, CONTENT_MASK(CONTENT_CORE) | CONTENT_MASK(CONTENT_PHD), &options, detail, &error)) {
        report_heap_error(dump->diagnostics, path, &error);
        return false;
    }
    if (!dump->core && detail == GRAPH_REFERENCES)
        add_javacore_threads(dump, path, &options);
    return true;
}

enum exit_status report_heap_error(const struct diagnostics *diagnostics, const char *path, const struct error *error)
{
    if (diagnostics)
        print_diagnostics(diagnostics);
    return report_file_error(path, error);
}

enum exit_status print_heap_result(const struct arguments *arguments, json_t *members,
                                   const struct diagnostics *diagnostics, text_renderer *render)
{
    json_auto_t *result = create_result();
    json_object_update_new(result, members);
    print_command_result(arguments, result, diagnostics, render);
    return STATUS_OK;
}

void copy_earlier_diagnostics(struct diagnostics *target, const struct diagnostics *earlier)
{
    FOR_EACH(diagnostic, earlier->list)
        (diagnostic->is_damage ? report_corruption : report_warning)(target, diagnostic->code, "In the first dump: %s",
                                                                     diagnostic->message);
}
