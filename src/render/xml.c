#include "render/xml.h"

#include "util/memory_stream.h"
#include "util/text.h"

#include <string.h>

void print_xml(FILE *out, const char *text)
{
    static const char special[] = "&<>\"'";
    static const char *const entities[] = {"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
    SCOPED(arena_deinit) struct arena arena = {0};
    for (const char *cursor = escape_text(&arena, text); *cursor;) {
        const size_t plain = strcspn(cursor, "&<>\"'\xef");
        fwrite(cursor, 1, plain, out);
        cursor += plain;
        if (starts_with(cursor, "\xef\xbf\xbe") || starts_with(cursor, "\xef\xbf\xbf")) {
            fputs(cursor[2] == '\xbe' ? "\\ufffe" : "\\uffff", out); /* XML cannot hold these two */
            cursor += 3;
        } else if (*cursor == '\xef') {
            fputc(*cursor++, out);
        } else if (*cursor) {
            fputs(entities[strchr(special, *cursor++) - special], out);
        }
    }
}

void print_xml_lines(FILE *out, const char *text)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    for (char *rest = arena_strdup(&arena, text); rest;) {
        print_xml(out, strsep(&rest, "\n"));
        if (rest)
            fputc('\n', out);
    }
}
