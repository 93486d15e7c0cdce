/* Reads a log of any size in constant memory, and returns only the windows of lines around the prefilter's keys. */
#pragma once

#include "logs/exports/reader.h"
#include "logs/javacore.h"
#include "logs/line_buffer.h"
#include "logs/prefilter.h"
#include "util/encoding.h"

/* A longer line is read as several. */
enum { MAX_LINE_LENGTH = 64 * 1024 };

struct scanner {
    const struct prefilter *prefilter;
    struct javacore *javacore; /* while it is set, it reads its plain lines straight from `buffer` */
    struct export_reader reader;
    char *buffer;
    const char *at, *end;
    uint64_t line_number;
    unsigned remaining_line_count; /* before the window ends, unless another key is found */
    bool has_ended;
};

void scanner_init(struct scanner *scanner, struct byte_source *source, const struct prefilter *prefilter);
void scanner_deinit(struct scanner *scanner);

/* Fills the empty buffer `lines`. Returns false at the end of the log. */
bool scanner_next(struct scanner *scanner, struct line_buffer *lines);
