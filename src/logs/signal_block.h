/* The crash block that starts with "Unhandled exception": named values, then a backtrace. */
#pragma once

#include "logs/console.h"

extern const struct line_kind signal_line_kinds[];

/* Fills the event's record from its values and frames. */
void finish_signal_block(struct arena *arena, struct failure_event *event);
