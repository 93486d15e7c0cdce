/* Reads lines at a terminal, with editing, completion and a history that is kept in memory only. */
#pragma once

#include "shell/shell.h"

/* While a prompt exists, Ctrl-C abandons the line or the running command, and not the program. nullptr on failure. */
struct prompt *prompt_create(struct shell *shell);
void prompt_destroy(struct prompt *prompt);

/* nullptr at the end of input. The line lasts until the next call. */
const char *prompt_read(struct prompt *prompt);
