/* Prints a trace, merged by time. It may hold millions of entries, so they are streamed and not rendered from JSON. */
#pragma once

#include "trace/format.h"

#include <jansson.h>
#include <stdio.h>

/* Uses the columns of the JDK's traceformat. If `thread` is known, prints only its entries. Prints no diagnostics. */
void trace_print_text(FILE *out, struct trace_formatter *formatter, struct j9t_number thread);
/* Prints the members of `result`, and then the others of trace.schema.json. */
void trace_print_json(FILE *out, struct trace_formatter *formatter, json_t *result);
