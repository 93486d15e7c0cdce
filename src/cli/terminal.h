/* Messages and progress on standard error, and the exit statuses. */
#pragma once

#include "util/error.h"

enum exit_status : uint8_t {
    STATUS_OK = 0,
    STATUS_CONDITION_HOLDS = 1,
    STATUS_NOT_ANALYSED = FATAL_ERROR_EXIT_STATUS,
    STATUS_USAGE = 64,
};

/* Prints "j9triage: MESSAGE" on standard error, escaped for a terminal and with credentials masked. */
void print_error(const char *format, ...) PRINTF_LIKE(1);
/* Prints "j9triage: PATH: MESSAGE", and returns STATUS_NOT_ANALYSED. */
enum exit_status report_file_error(const char *path, const struct error *error);

/* Makes long operations draw a progress line, if standard error is a terminal. */
void enable_progress_line(void);

/* Whether standard output is a pipe whose reader has gone, as `head` does. Async-signal-safe. */
bool is_output_pipe_closed(void);
