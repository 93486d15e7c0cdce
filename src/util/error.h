/* A function that can fail takes a `struct error *` last, and returns false or nullptr with the cause in it. */
#pragma once

#include "util/macros.h"

constexpr int FATAL_ERROR_EXIT_STATUS = 2;
#define OUT_OF_MEMORY_MESSAGE "out of memory"

enum error_code : uint8_t {
    ERROR_NONE,
    ERROR_IO,               /* a system call failed */
    ERROR_WRONG_FORMAT,     /* the input is another kind of file */
    ERROR_UNSUPPORTED,      /* the right kind of file, but of a platform or version that cannot be read */
    ERROR_TRUNCATED,        /* the input ends early */
    ERROR_CORRUPT,          /* the input violates its format */
    ERROR_NOT_FOUND,        /* the input lacks what was requested */
    ERROR_INVALID_ARGUMENT, /* an option, command, rule or pattern is wrong */
    ERROR_LIMIT_EXCEEDED,   /* size, nesting depth or memory */
    ERROR_TIMEOUT,
    ERROR_INTERNAL, /* a fault in j9triage or a plugin, such as a child process that crashed */
};

struct error {
    enum error_code code;
    char message[768];
};

/* To add context to an error, pass `error->code`, and `error->message` among the arguments. */
void error_set(struct error *error, enum error_code code, const char *format, ...) PRINTF_LIKE(3);

/* `return FAIL(error, code, ...)` sets the error and returns false. */
#define FAIL(error, code, ...) (error_set(error, code, __VA_ARGS__), false)

/* Returns the code as reports spell it: "wrong-format". */
const char *get_error_code_name(enum error_code code);

/* The only errors that end the program below cli/ are a lack of memory and a missing library. */
[[noreturn]] void exit_with_fatal_error(const char *message);
[[noreturn]] void exit_out_of_memory(void);
