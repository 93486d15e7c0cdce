#include "model/diagnostics.h"

#include <stdio.h>
#include <string.h>

static constexpr size_t MAX_COUNT_PER_CODE = 10;

static void __attribute__((format(printf, 4, 0))) add_diagnostic(struct diagnostics *diagnostics, const char *code,
                                                                 bool is_damage, const char *format, va_list arguments)
{
    char message[1024];
    vsnprintf(message, sizeof message, format, arguments);
    size_t same_code_count = 0;
    FOR_EACH(earlier, diagnostics->list) {
        if (strcmp(earlier->code, code) != 0)
            continue;
        if (strcmp(earlier->message, message) == 0 || ++same_code_count > MAX_COUNT_PER_CODE)
            return;
    }
    const char *text = same_code_count == MAX_COUNT_PER_CODE ? "More of this kind are not listed." : message;
    PUSH(diagnostics->arena, diagnostics->list,
         (struct j9t_diagnostic){code, arena_strdup(diagnostics->arena, text), is_damage});
}

void report_corruption(struct diagnostics *diagnostics, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_diagnostic(diagnostics, code, true, format, arguments);
    va_end(arguments);
}

void report_warning(struct diagnostics *diagnostics, const char *code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_diagnostic(diagnostics, code, false, format, arguments);
    va_end(arguments);
}
