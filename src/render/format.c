#include "render/format.h"

#include "util/text.h"

#include <inttypes.h>
#include <string.h>

const char *append_if_present(struct arena *arena, const char *text, const char *before, const char *part,
                              const char *after)
{
    return part ? arena_printf(arena, "%s%s%s%s", text ? text : "", before, part, after) : text;
}

const char *append_list_item(struct arena *arena, const char *list, const char *item)
{
    return append_if_present(arena, list, list ? ", " : "", item, "");
}

const char *format_count(struct arena *arena, uint64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *format_known_number(struct arena *arena, uint64_t number)
{
    return number ? arena_printf(arena, "%" PRIu64, number) : nullptr;
}

const char *truncate_text(struct arena *arena, const char *text, size_t max_length)
{
    if (strnlen(text, max_length + 1) <= max_length)
        return text;
    while (max_length && ((uint8_t)text[max_length] & 0xc0) == 0x80)
        max_length--;
    return arena_printf(arena, "%.*s...", (int)max_length, text);
}

const char *find_phrase(const struct phrase *table, const char *key)
{
    while (table->key && !string_equals(table->key, key))
        table++;
    return table->text;
}

const char *format_duration(struct arena *arena, uint64_t milliseconds)
{
    const double seconds = (double)milliseconds / 1000;
    if (seconds < 1)
        return arena_printf(arena, "%.0f ms", (double)milliseconds);
    if (seconds < 120)
        return arena_printf(arena, "%.1f s", seconds);
    return seconds < 7200 ? arena_printf(arena, "%.0f min", seconds / 60)
                          : arena_printf(arena, "%.1f h", seconds / 3600);
}
