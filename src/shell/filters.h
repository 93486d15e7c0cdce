/* What may follow a |: grep, grep-, charsfrom, charsto and tokens. They work on each line as it is written. */
#pragma once

#include "shell/shell.h"

/* A stream that passes on to `next`. Close it first. nullptr if the words are wrong, with the cause in the shell. */
FILE *open_filter(struct shell *shell, const j9t_texts *words, FILE *next);
