/* Recognizes the lines of a j9triage report inside a log. A report quotes the JVM's messages, but is no failure. */
#pragma once

#include "logs/prefilter.h"
#include "util/regex.h"

/* Starts as {}. */
struct quoted_report {
    const struct report_format *format; /* nullptr outside a report */
    size_t column;                      /* the length of its lines' prefix */
    size_t other_line_count;            /* consecutive lines that do not look like the report's */
    bool is_in_code_block;
    bool was_found;
};

void add_report_keys(struct prefilter *prefilter);

/* Call it for each line in turn. */
bool is_report_line(struct quoted_report *report, struct regex_matcher *matcher, const char *text);
