/* A tracepoint's printf template, filled from an entry's binary arguments as the JDK's traceformat does it. */
#pragma once

#include "trace/buffer.h"
#include "util/text_buffer.h"

typedef struct {
    struct template_segment *items;
    size_t count;
} trace_template;

/* `text` must outlive the result. */
trace_template trace_parse_template(const char *text, size_t pointer_size, struct arena *arena);

/*
 * Appends the message, whose strings are arbitrary bytes. If the arguments do not fill the template exactly, it is of
 * another build: then this appends nothing and returns false.
 */
bool trace_fill_template(const struct trace *trace, const struct trace_entry *entry, const trace_template *template,
                         bool shows_strings, struct text_buffer *out);

/* Appends arguments of unknown types: runs of printable characters in quotes, and the rest in hex. */
void trace_append_raw_arguments(const struct trace_entry *entry, struct text_buffer *out);
