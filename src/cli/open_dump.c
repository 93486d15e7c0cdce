#include "cli/open_dump.h"

#include "util/text.h"

#include <sys/stat.h>

const struct command_option core_options[] = {
    {"layout", "FILE", "Read struct layouts from a descriptor or a j9ddr.dat", 0},
    {"sysroot", "PATH", "The crashed machine's libraries: a directory, or a saved container image", 0},
    {"jdk", "PATH", "The JDK that crashed, or its debug image: a directory or an archive", 0},
    {0},
};

bool load_dump_options(struct dump_options *options, struct archived_files *files, const struct arguments *arguments)
{
    *options = (struct dump_options){
        .layout_path = get_option(arguments, "layout"),
        .include_sensitive = has_option(arguments, "include-sensitive"),
    };
    FOR_EACH(given, arguments->options) {
        const bool is_jdk = string_equals(given->option->name, "jdk");
        if (!is_jdk && !string_equals(given->option->name, "sysroot"))
            continue;
        struct stat status;
        struct error error;
        if (stat(given->value, &status) != 0 || S_ISDIR(status.st_mode)) {
            *(is_jdk ? &options->jdk : &options->sysroot) = given->value;
        } else if (!archived_files_load(files, given->value, &error)) {
            print_error("--%s %s: %s", given->option->name, given->value, error.message);
            return false;
        }
    }
    options->archived_files = files->list;
    return true;
}

bool open_dump(struct opened_dump *opened, const struct arguments *arguments, const char *path)
{
    struct dump_options options;
    if (!load_dump_options(&options, &opened->libraries, arguments))
        return false;
    struct error error;
    struct dump_input input;
    if (dump_input_open(&input, path, CONTENT_MASK(CONTENT_CORE), &error))
        opened->dump = dump_open(&input, &options, opened->may_lack_vm ? VM_OPTIONAL : VM_REQUIRED, &error);
    if (!opened->dump)
        print_error("%s: %s", path, error.message);
    return opened->dump != nullptr;
}

void close_dump(struct opened_dump *opened)
{
    dump_destroy(opened->dump);
    archived_files_deinit(&opened->libraries);
    *opened = (struct opened_dump){0};
}
