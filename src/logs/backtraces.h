/* Native backtraces: the one in a crash block, and those that stand alone, whichever tool printed them. */
#pragma once

#include "logs/console.h"

extern const struct line_kind backtrace_line_kinds[];

/* Returns false if the current line is no frame. */
bool parse_backtrace_frame(struct console *console);
/* Gives the frames that belong to no event yet to one, or discards them. */
void flush_backtrace(struct console *console);

/* The prefilter's keys for frames. The last is nullptr. */
extern const char *const backtrace_keys[];
