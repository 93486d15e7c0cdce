/* Java errors that the JVM or the application printed with their stack traces. */
#pragma once

#include "logs/console.h"

extern const struct line_kind exception_line_kinds[];

/* Reads the frames on the next lines into the Java stack of `event`, unless it has one. */
void expect_stack_trace(struct console *console, struct failure_event *event);
