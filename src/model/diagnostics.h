/* What could not be read, and every limit that was hit: the report goes on, and says so. */
#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

struct diagnostics {
    struct arena *arena;
    LIST(struct j9t_diagnostic) list;
};

/* The dump is truncated or corrupt. `code` is a constant in kebab case. Duplicates are dropped, and each code has a
 * limit. */
void report_corruption(struct diagnostics *diagnostics, const char *code, const char *format, ...) PRINTF_LIKE(3);
/* The dump is valid, but something in it could not be used or shown. */
void report_warning(struct diagnostics *diagnostics, const char *code, const char *format, ...) PRINTF_LIKE(3);
