#include "logs/quoted_report.h"

#include "model/report_json.h"
#include "util/text.h"

#include <string.h>

/* A text report has at most two consecutive lines that are neither indented nor labelled. */
constexpr size_t MAX_OTHER_LINE_COUNT = 2;

#define JSON_LINE "(?:[][{}\"]|\\d|null|true|false),?$"

static const struct report_format {
    const char *mark;
    const char *line_pattern; /* nullptr if every line up to `end` is the report's */
    const char *end;
    bool starts_line; /* the mark shows the length of the prefix */
} formats[] = {
    {"<!-- " REPORT_BANNER, "^(?:[#|<>]|\\*\\*[^*]|- |\\d+\\. |  |$)", .starts_line = true},
    {REPORT_BANNER, "^(?:  |[A-Z][A-Za-z]+(?: [a-z]+)*  |={20}|\\d+\\. |$)", .starts_line = true},
    {"\"generator\": \"j9triage ", .line_pattern = JSON_LINE},
    {"\"generator\":\"j9triage ", .line_pattern = JSON_LINE},
    {"\"name\": \"j9triage\"", .line_pattern = JSON_LINE},
    {"<testsuites name=\"j9triage\"", .end = "</testsuites>"},
    {"<title>j9triage: ", .end = "</html>"},
};

void add_report_keys(struct prefilter *prefilter)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        prefilter_add_keys(prefilter, (const char *const[]){formats[i].mark, nullptr});
    prefilter_add_keys(prefilter, (const char *const[]){"</testsuites>", "</body></html>", nullptr});
}

static const struct report_format *find_format(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (string_contains(text, formats[i].mark))
            return &formats[i];
    return nullptr;
}

bool is_report_line(struct quoted_report *report, struct regex_matcher *matcher, const char *text)
{
    if (report->format && report->format->end) {
        if (string_contains(text, report->format->end))
            report->format = nullptr;
        return true;
    }
    const size_t length = strlen(text);
    const struct report_format *format = string_contains(text, "j9triage") ? find_format(text) : nullptr;
    if (format) {
        const size_t column = format->starts_line ? (size_t)(strstr(text, format->mark) - text) : 0;
        const bool is_complete = format->end && string_contains(text, format->end);
        *report = (struct quoted_report){.format = is_complete ? nullptr : format, .column = column, .was_found = true};
        return true;
    }
    if (!report->format)
        return false;
    const char *content = text + min_u64(report->column, length);
    const bool is_fence = report->format->starts_line && starts_with(content, "```");
    report->is_in_code_block ^= is_fence;
    const bool is_own =
        is_fence || report->is_in_code_block || regex_match(matcher, report->format->line_pattern, content);
    report->other_line_count = is_own ? 0 : report->other_line_count + 1;
    if (report->other_line_count > MAX_OTHER_LINE_COUNT)
        report->format = nullptr;
    return is_own;
}
