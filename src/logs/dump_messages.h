/* The JVM's messages about dump events and the files that they write. */
#pragma once

#include "logs/console.h"

extern const struct line_kind dump_line_kinds[];

/* For find_event: the event has started its dumps, and has not ended. */
event_predicate is_dumping;

/* Whether a user requested a dump within the last NEARBY_LINES lines. */
bool follows_user_request(const struct console *console);
