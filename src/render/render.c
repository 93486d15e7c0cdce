#include "render/render.h"

#include "util/json.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <string.h>

static const struct report_format formats[] = {
    {"text", nullptr, {"\\x", ""}},
    {"json", json_print, {"\\u00", ""}},
    {"markdown", render_markdown, {"\\x", ""}},
    {"junit", render_junit, {"&#x", ";"}},
    {"sarif", render_sarif, {"\\u00", ""}},
    {"html", render_html, {"&#x", ";"}},
};

const struct report_format *report_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (string_equals(formats[i].name, name))
            return &formats[i];
    return nullptr;
}

static void print_without_ci_commands(FILE *out, const char *text, const struct report_format *format)
{
    const char *unwritten = text;
    for (const char *cursor = strpbrk(text, "#:"); cursor; cursor = strpbrk(cursor + 1, "#:")) {
        if (cursor[0] == cursor[1] && starts_ci_command(text, cursor)) {
            fwrite(unwritten, 1, (size_t)(cursor + 1 - unwritten), out);
            fprintf(out, "%s%02x%s", format->byte_escape[0], (unsigned)*cursor, format->byte_escape[1]);
            unwritten = ++cursor + 1;
        }
    }
    fputs(unwritten, out);
}

void render_report(FILE *out, const json_t *report, const struct report_format *format, struct text_style style)
{
    SCOPED(memory_stream_deinit) struct memory_stream buffer;
    memory_stream_init(&buffer);
    if (format->render)
        format->render(buffer.stream, report);
    else
        render_text(buffer.stream, report, style);
    print_without_ci_commands(out, memory_stream_get_text(&buffer), format);
}

void print_json_text(FILE *out, const char *text)
{
    print_without_ci_commands(out, text, report_format_find("json"));
}

void render_json(FILE *out, const json_t *result)
{
    render_report(out, result, report_format_find("json"), (struct text_style){0});
}
