/* Failures with no dump: start-up errors, -Xcheck:jni errors, CRIU errors and killed processes. */
#pragma once

#include "logs/console.h"

/* A shell's line for a java command that a signal ended. Group 1 is the pid. */
#define SHELL_REPORT_PATTERN(signal)                                                                         \
    "(?:line \\d+:|^\\S+:) +(\\d+) " signal " +(?:\\(core dumped\\) )?(?:(?:\\w+=\\S*|nohup|exec|nice|env) " \
    ")*\"?(?:\\S*/java|java|\\S*\\$\\{?_?(?:RUN)?JAVA\\w*\\}?)\"? "

extern const struct line_kind process_line_kinds[];

/* Call it at the end of the log. If an error message ends it, whether the JVM started is undetermined. */
void check_final_error_message(struct console *console);
