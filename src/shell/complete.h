#pragma once

#include "shell/shell.h"

struct completions {
    size_t typed;    /* how many bytes at the end of the line they all start with, in whatever case */
    j9t_texts words; /* sorted */
};

/* What could end the line's last word: a command, a type, a class name or one of a command's choices. */
struct completions complete_line(struct shell *shell, const char *line, struct arena *arena);
