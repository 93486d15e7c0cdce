#include "render/signatures.h"

#include "model/report_json.h"
#include "render/format.h"
#include "render/render.h"
#include "util/text.h"

#include <string.h>

static void print_paragraph(FILE *out, struct arena *arena, const char *text)
{
    if (!text)
        return;
    for (size_t column = 0; *text; text += strspn(text, " ")) {
        const size_t length = strcspn(text, " ");
        const bool wraps = column && column + 1 + length > DEFAULT_TEXT_WIDTH;
        fputs(wraps ? "\n" : column ? " " : "", out);
        column = (wraps ? 0 : column + (column > 0)) + print_escaped(out, arena_strndup(arena, text, length));
        text += length;
    }
    fputc('\n', out);
}

void render_signature_details(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    JSON_EACH(signature, json_get_path(result, "signatures")) {
        print_paragraph(
            out, &arena,
            append_if_present(&arena, json_get_string(signature, "id"), ": ", json_get_string(signature, "title"), ""));
        fputc('\n', out);
        print_paragraph(out, &arena, json_get_string(signature, "explanation"));
        print_paragraph(out, &arena, append_if_present(&arena, nullptr, "See ", json_get_string(signature, "url"), ""));
        print_paragraph(out, &arena,
                        arena_printf(&arena, "It is a %s (%s), of specificity %" JSON_INTEGER_FORMAT ".",
                                     json_get_string(signature, "form"),
                                     json_get_string_or(signature, "source", "built in"),
                                     json_integer_value(json_get_path(signature, "specificity"))));
        if (json_get_path(signature, "rule")) {
            fputc('\n', out);
            json_dumpf(json_get_path(signature, "rule"), out, JSON_INDENT(2) | JSON_ENSURE_ASCII);
            fputc('\n', out);
        }
    }
}

void render_signature_list(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    size_t width = 0;
    JSON_EACH(signature, json_get_path(result, "signatures"))
        width = max_u64(width, strlen(json_get_string(signature, "id")));
    JSON_EACH(signature, json_get_path(result, "signatures")) {
        const char *row = arena_printf(&arena, "%-*s  %s", (int)width, json_get_string(signature, "id"),
                                       json_get_string(signature, "title"));
        print_escaped_line(out, append_if_present(&arena, row, " (", json_get_string(signature, "source"), ")"));
    }
}
