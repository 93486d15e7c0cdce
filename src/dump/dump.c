#include "dump/dump.h"

#include "util/text.h"
#include "vm/vm.h"

static bool maps_library(const struct core *core, const char *prefix)
{
    FOR_EACH(mapping, core->mappings)
        if (starts_with(get_base_name(mapping->path), prefix))
            return true;
    return false;
}

/* The list of mapped files answers at once, where a search for the VM would read the whole core. */
static bool check_program(const struct core *core, struct error *error)
{
    if (!core->mappings.count || maps_library(core, "libj9vm"))
        return true;
    if (maps_library(core, "libjvm.so"))
        return FAIL(error, ERROR_WRONG_FORMAT,
                    "a core of a JVM that is not OpenJ9, probably HotSpot; read its hs_err log, or use jhsdb");
    return FAIL(error, ERROR_WRONG_FORMAT, "a core of %s, which is not an OpenJ9 JVM",
                core->program ?: "another program");
}

static bool open_vm(struct dump *dump, enum vm_need need, struct error *error)
{
    const struct core *core = &dump->core;
    dump->vm = vm_create(core, dump->options.layout_path, &dump->diagnostics, error);
    if (dump->vm)
        return true;
    if (dump->options.layout_path)
        return false;
    if (core->missing_bytes)
        error_set(error, error->code, "the core is truncated (%s are missing), and %s",
                  format_size(&dump->arena, core->missing_bytes), error->message);
    if (!maps_library(core, "libj9vm"))
        return FAIL(error, error->code, "a core of %s, in which no OpenJ9 JVM was found: %s",
                    core->program ?: "some program", error->message);
    if (need == VM_REQUIRED)
        return false;
    report_corruption(&dump->diagnostics, "vm-unreadable", "Nothing of the JVM's own state can be shown: %s.",
                      error->message);
    return true;
}

static bool open_layers(struct dump *dump, enum vm_need need, struct error *error)
{
    if (!core_init(&dump->core, dump->file.bytes, dump->file.size, &dump->diagnostics, error) ||
        !check_program(&dump->core, error) || !open_vm(dump, need, error))
        return false;
    const struct native_options libraries = get_native_options(&dump->options);
    dump->native = native_create(&dump->core, &libraries, &dump->diagnostics);
    return true;
}

struct dump *dump_open(struct dump_input *input, const struct dump_options *options, enum vm_need need,
                       struct error *error)
{
    struct dump *dump = xcalloc(1, sizeof *dump);
    dump->diagnostics.arena = &dump->arena;
    dump->options = *options;
    dump->file = input->file;
    dump->libraries = input->libraries;
    const struct error stream_error = input->stream_error;
    *input = (struct dump_input){0};
    dump->options.archived_files = (archived_file_list){0};
    FOR_EACH(file, dump->libraries.list)
        PUSH(&dump->arena, dump->options.archived_files, *file);
    FOR_EACH(file, options->archived_files)
        PUSH(&dump->arena, dump->options.archived_files, *file);
    if (!open_layers(dump, need, error)) {
        if (stream_error.code != ERROR_NONE)
            error_set(error, stream_error.code, "%s, and then %s", stream_error.message, error->message);
        dump_destroy(dump);
        return nullptr;
    }
    if (stream_error.code != ERROR_NONE)
        report_corruption(&dump->diagnostics, "unpacking-failed", "Decompression stopped: %s.", stream_error.message);
    return dump;
}

struct dump *dump_open_found(struct found_core *core, const struct dump_options *options, size_t job_count,
                             struct error *error)
{
    return load_found_core(core, job_count, error) ? dump_open(&core->input, options, VM_OPTIONAL, error) : nullptr;
}

struct dump *dump_create(struct mapped_file *file, const struct dump_options *options, enum vm_need need,
                         struct error *error)
{
    struct dump_input input = {.file = *file};
    *file = (struct mapped_file){0};
    return dump_open(&input, options, need, error);
}

void dump_destroy(struct dump *dump)
{
    if (!dump)
        return;
    if (dump->native)
        native_destroy(dump->native);
    vm_destroy(dump->vm);
    mapped_file_close(&dump->file);
    archived_files_deinit(&dump->libraries);
    arena_deinit(&dump->arena);
    free(dump);
}
