/* A line as typed: COMMAND | FILTER | FILTER > FILE */
#pragma once

#include "util/arena.h"
#include "util/error.h"

#include <j9triage/incident.h>

struct line {
    LIST(j9t_texts) stages; /* the command's words, and then each filter's; none is empty */
    const char *file;       /* or nullptr */
    bool appends;
};

[[nodiscard]] bool parse_line(const char *text, struct arena *arena, struct line *line_ret, struct error *error);
