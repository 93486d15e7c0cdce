/* What the shell's unit tests share. */
#pragma once

#include "shell/shell.h"
#include "support/suite.h"
#include "support/synthetic.h"

/* The command's output, followed by "FAILED: cause" if it failed. It lives in the dump's arena. */
__attribute__((format(printf, 2, 3))) static inline const char *answer_to(struct dump *dump, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    const char *line = arena_vprintf(&dump->arena, format, values);
    va_end(values);
    char *output = nullptr;
    size_t size;
    FILE *stream = open_memstream(&output, &size);
    struct shell shell = {.dump = dump, .vm = dump->vm};
    if (!shell_run_line(&shell, line, stream))
        fprintf(stream, "FAILED: %s", shell.error.message);
    fclose(stream);
    const char *answer = arena_strdup(&dump->arena, output);
    free(output);
    return answer;
}

#define ASSERT_HAS(text, part) ck_assert_msg(strstr(text, part), "no \"%s\" in:\n%.2000s", part, text)
