/* The lines that explain a failure: the JVM's numbered messages, the collector's checks, and abort messages. */
#pragma once

#include "logs/console.h"

extern const struct line_kind error_line_kinds[];

/* Returns group 1 of the last match, a numbered message, as a report may show it. It overwrites the match. */
const char *get_numbered_message(struct console *console);
