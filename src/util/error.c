#include "util/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_set(struct error *error, enum error_code code, const char *format, ...)
{
    struct error next = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(next.message, sizeof next.message, format, arguments);
    va_end(arguments);
    *error = next;
}

const char *get_error_code_name(enum error_code code)
{
    static const char *const names[] = {
        [ERROR_NONE] = "none",
        [ERROR_IO] = "io",
        [ERROR_WRONG_FORMAT] = "wrong-format",
        [ERROR_UNSUPPORTED] = "unsupported",
        [ERROR_TRUNCATED] = "truncated",
        [ERROR_CORRUPT] = "corrupt",
        [ERROR_NOT_FOUND] = "not-found",
        [ERROR_INVALID_ARGUMENT] = "invalid-argument",
        [ERROR_LIMIT_EXCEEDED] = "limit-exceeded",
        [ERROR_TIMEOUT] = "timeout",
        [ERROR_INTERNAL] = "internal",
    };
    return names[code];
}

void exit_with_fatal_error(const char *message)
{
    fprintf(stderr, "j9triage: %s\n", message);
    _Exit(FATAL_ERROR_EXIT_STATUS);
}

void exit_out_of_memory(void)
{
    exit_with_fatal_error(OUT_OF_MEMORY_MESSAGE);
}
