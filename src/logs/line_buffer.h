/* A window of log lines with ANSI escapes and wrapping removed. */
#pragma once

#include "logs/captures.h"

struct line {
    char *text;
    size_t length;
    uint64_t number;
};

/* Starts as {0}. */
struct line_buffer {
    struct arena arena;
    LIST(struct line) lines;
    size_t size;
    size_t wrap_width; /* 0 until a wrapped line shows it; it holds for the whole file */
    bool was_reversed; /* any window so far */
};

/* Removes ANSI escapes. */
void line_buffer_add(struct line_buffer *buffer, const char *bytes, size_t size, uint64_t number);
/* Joins lines that were wrapped, and reverses a log that was saved newest first. */
void normalize_lines(struct line_buffer *buffer, struct regex_matcher *matcher);
/* Frees the lines. */
void line_buffer_clear(struct line_buffer *buffer);

/* The tag of a javacore line, such as 1TISIGINFO, after any prefix. nullptr if there is none. */
const char *find_javacore_tag(const char *text);
