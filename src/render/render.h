/* One renderer for each format. Each reads only the report's JSON, whose incidents may have any shape. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#define REPORT_FORMAT_NAMES "text|json|markdown|junit|sarif|html"

enum { DEFAULT_TEXT_WIDTH = 100 };

struct text_style {
    bool has_color;
    size_t width;
};

struct report_format {
    const char *name;
    void (*render)(FILE *out, const json_t *report); /* nullptr for text, which takes a style */
    const char *byte_escape[2];                      /* what stands around a character's two hex digits */
};

/* nullptr if there is none of that name. */
const struct report_format *report_format_find(const char *name);
/* Renders the report so that no CI system takes any of it for a command. */
void render_report(FILE *out, const json_t *report, const struct report_format *format, struct text_style style);

/* The same for the JSON of any command. */
void render_json(FILE *out, const json_t *result);
/* The same for JSON that is serialized already. */
void print_json_text(FILE *out, const char *text);

void render_text(FILE *out, const json_t *report, struct text_style style);
void render_markdown(FILE *out, const json_t *report);
void render_junit(FILE *out, const json_t *report);
void render_sarif(FILE *out, const json_t *report);
void render_html(FILE *out, const json_t *report);
