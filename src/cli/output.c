#include "cli/output.h"

#include "input/dump_input.h"
#include "model/report_json.h"
#include "util/file.h"
#include "util/text.h"

#include <fts.h>
#include <sys/stat.h>

static bool is_input_option(const struct command_option *option)
{
    static const char *const placeholders[] = {"FILE", "PATH", "DIR", "CORE"};
    for (size_t i = 0; i < COUNT_OF(placeholders); i++)
        if (string_equals(option->value, placeholders[i]))
            return !string_equals(option->name, "output");
    return false;
}

j9t_texts list_input_paths(const struct arguments *arguments)
{
    j9t_texts paths = {0};
    FOR_EACH(operand, arguments->operands)
        PUSH(arguments->arena, paths, get_file_path(arguments->arena, *operand));
    FOR_EACH(given, arguments->options)
        if (is_input_option(given->option))
            PUSH(arguments->arena, paths, given->value);
    return paths;
}

static bool is_empty_or_report(const char *path)
{
    struct error error;
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    return mapped_file_open(&file, path, &error) && (!file.size || is_own_report((const char *)file.bytes, file.size));
}

/* A directory may hold a link to a file elsewhere, so comparing paths is not enough. */
static bool directory_contains(const char *directory, const struct stat *file)
{
    char *roots[] = {(char *)directory, nullptr};
    FTS *tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, nullptr);
    bool is_found = false;
    for (const FTSENT *entry; tree && !is_found && (entry = fts_read(tree));)
        is_found = entry->fts_info == FTS_F && entry->fts_statp->st_dev == file->st_dev &&
                   entry->fts_statp->st_ino == file->st_ino;
    if (tree)
        fts_close(tree);
    return is_found;
}

bool is_input_file(j9t_texts inputs, const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    const bool is_skipped_in_directories = is_empty_or_report(path);
    FOR_EACH(input, inputs)
        if (is_same_regular_file(path, string_equals(*input, "-") ? "/dev/stdin" : *input) ||
            (!is_skipped_in_directories && directory_contains(*input, &file)))
            return true;
    return false;
}

enum exit_status create_output_file(const struct arguments *arguments, const char *path, struct output_file *file_ret)
{
    struct error error;
    if (!output_file_open(file_ret, path, REFUSE_EXISTING | (is_sensitive_output(arguments) ? OWNER_ONLY : 0), &error))
        return report_file_error(path, &error);
    /* A name such as /dev/fd/3 can lead to an existing file. */
    if (file_ret->is_direct && is_input_file(list_input_paths(arguments), path))
        return report_usage_error(arguments->command, "--output %s is one of the input files", path);
    return STATUS_OK;
}
