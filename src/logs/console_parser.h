/* Dispatches console lines to their parsers. The same tables of line kinds give the prefilter its keys. */
#pragma once

#include "logs/console.h"
#include "logs/prefilter.h"

void add_console_keys(struct prefilter *prefilter);

/* `is_quoted` is true for a line that seems part of a j9triage report. Returns whether the JVM's text was parsed. */
bool parse_console_line(struct console *console, const struct prefilter *prefilter, const char *text, bool is_quoted);

/* Completes the console's records among `records`, and removes discarded ones. `tail` is the log's last two lines. */
void finish_console(struct console *console, const char *tail, record_list *records);
