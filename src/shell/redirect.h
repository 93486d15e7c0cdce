/* Sends a command's output to a file that the user names. */
#pragma once

#include "shell/shell.h"
#include "util/output_file.h"

/* Starts as {0}. */
struct redirection {
    struct output_file file;
    FILE *stream;
    const char *path;
};

bool redirection_open(struct shell *shell, struct redirection *redirection, const char *path, bool appends);
/* A command that failed without printing anything leaves an existing file as it was. Gives the overall success. */
bool redirection_close(struct shell *shell, struct redirection *redirection, bool has_succeeded);
