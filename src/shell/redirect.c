#include "shell/redirect.h"

#include "shell/command.h"
#include "util/file.h"

#include <errno.h>
#include <fcntl.h>

enum { SNIFFED_BYTES = 4096 };

/* People take the FILE of !snapformat for its input, and name a Snap file. */
static bool is_binary_file(const char *path)
{
    struct error error;
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    return mapped_file_open(&file, path, &error) && file.size &&
           memchr(file.bytes, '\0', min_u64(file.size, SNIFFED_BYTES));
}

bool redirection_open(struct shell *shell, struct redirection *redirection, const char *path, bool appends)
{
    if (!shell->may_write_files)
        return SHELL_FAIL(shell, "this session writes no files");
    FOR_EACH(input, shell->input_paths)
        if (is_same_regular_file(path, *input))
            return SHELL_FAIL(shell, "%s is an input of this session", path);
    if (is_binary_file(path))
        return SHELL_FAIL(shell, "%s exists and is not a text file", path);
    redirection->path = path;
    if (appends) {
        const int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
        redirection->stream = descriptor < 0 ? nullptr : fdopen(descriptor, "a");
        return redirection->stream || SHELL_FAIL(shell, "%s: %s", path, strerror(errno));
    }
    if (!output_file_open(&redirection->file, path, REPLACE_EXISTING | OWNER_ONLY, &shell->error))
        return SHELL_FAIL(shell, "%s: %s", path, shell->error.message);
    redirection->stream = redirection->file.stream;
    return true;
}

bool redirection_close(struct shell *shell, struct redirection *redirection, bool has_succeeded)
{
    struct error error;
    if (!redirection->file.stream) {
        const bool has_failed = ferror(redirection->stream);
        return fclose(redirection->stream) == 0 && !has_failed
                   ? has_succeeded
                   : SHELL_FAIL(shell, "%s: %s", redirection->path, strerror(errno));
    }
    if (!has_succeeded && ftell(redirection->stream) <= 0) {
        output_file_close(&redirection->file);
        return false;
    }
    return output_file_commit(&redirection->file, &error)
               ? has_succeeded
               : SHELL_FAIL(shell, "%s: %s", redirection->path, error.message);
}
