/* Trace entries as text, with or without the templates of a JDK's J9TraceFormat.dat and OMRTraceFormat.dat. */
#pragma once

#include "model/archived_file.h"
#include "trace/template.h"
#include "util/map.h"

constexpr size_t TRACE_FORMAT_FILE_COUNT = 2;

struct trace_formatter {
    const struct trace *trace;
    bool include_sensitive;
    struct mapped_file files[TRACE_FORMAT_FILE_COUNT];
    bool owns_files;
    struct map line_by_id;  /* from an id's hash to its line's offset, doubled, plus the file's index */
    struct map tracepoints; /* from the hash of a component and a number to a struct tracepoint */
    struct arena arena;
    trace_template assertion_template;
};

/* If `jdk` is nullptr, the formats are sought in `archived_files`. If they are missing or of another build, the trace's
 * diagnostics say so. */
void trace_formatter_init(struct trace_formatter *formatter, const struct trace *trace, const char *jdk,
                          archived_file_list archived_files, bool include_sensitive);
void trace_formatter_deinit(struct trace_formatter *formatter);

struct trace_text {
    const char *id;      /* "j9vm.225" */
    const char *type;    /* "Entry", "Exit", "Event", "Assert"...; nullptr with no template */
    const char *marks;   /* two characters: a star for an exception, then > or < */
    const char *message; /* nullptr if there is no template, and nothing that may be shown */
    size_t message_length;
};

/*
 * Formats the message into `buffer`, which is emptied first. The message is arbitrary bytes with no NUL at its end.
 * String arguments are masked, except in assertions, unless `include_sensitive` is set.
 */
struct trace_text trace_format_entry(struct trace_formatter *formatter, const struct trace_entry *entry,
                                     struct text_buffer *buffer);
/* The same, with the message as a UTF-8 string in `arena`. */
struct trace_text trace_describe_entry(struct trace_formatter *formatter, const struct trace_entry *entry,
                                       struct arena *arena);
