/* Splits scripts and pasted text into command lines. */
#pragma once

#include "util/error.h"

#include <stdio.h>

struct script_consumer {
    /* `command` is UTF-8, and neither blank nor a comment. Returns false to stop the script. */
    bool (*run_command)(struct script_consumer *consumer, const char *command);
};

/* Lines may end in LF, CR or both. Returns false if the consumer stopped the script. */
bool run_script_text(struct script_consumer *consumer, const char *text, size_t size);

/* Each line runs as it arrives, so that another program can drive the shell through a pipe. */
[[nodiscard]] bool run_script_stream(struct script_consumer *consumer, FILE *stream, struct error *error);
