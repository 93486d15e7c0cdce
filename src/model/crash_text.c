#include "model/crash_text.h"

#include "util/text.h"

#include <string.h>

crash_values parse_crash_text(const char *text, struct arena *arena)
{
    crash_values values = {};
    for (const char *cursor = text ?: ""; *cursor && values.count < MAX_CRASH_VALUE_COUNT;) {
        const char *name = arena_strndup(arena, cursor, strcspn(cursor, "= \n"));
        cursor += strlen(name);
        const char separator = *cursor;
        cursor += separator != '\0';
        if (separator != '=')
            continue;
        /* A path or a method may contain spaces, and ends its line. */
        const bool ends_line = string_equals(name, "Module") || string_contains(name, "ethod");
        const size_t length = strcspn(cursor, ends_line ? "\n" : " \n");
        if (is_crash_value_name(name))
            PUSH(arena, values, (struct crash_value){name, arena_strndup(arena, cursor, length)});
        cursor += length;
    }
    return values;
}
