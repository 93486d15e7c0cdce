/* Parses verbose GC logs as they are read. The JVM may write one to its standard error, among other output. */
#pragma once

#include "model/gc_history.h"
#include "util/encoding.h"

constexpr size_t MAX_GC_LINE_LENGTH = 512;

/* A byte source that passes on what `input` gives. The caller sets the members above `records`. */
struct verbose_gc_reader {
    struct byte_source source;
    struct byte_source *input;
    struct arena *arena;
    record_list records; /* one for each JVM in the file, without a source */
    struct XML_ParserStruct *parser;
    struct gc_log *log;
    struct gc_pause pause;
    bool expects_heap_size;
    size_t line_length;
    char line[MAX_GC_LINE_LENGTH]; /* the start of a line that the last read did not complete */
};

/* Whether the start of a text file shows that it is one. */
bool is_verbose_gc_log(const uint8_t *head, size_t size);

void verbose_gc_reader_init(struct verbose_gc_reader *reader);
void verbose_gc_reader_deinit(struct verbose_gc_reader *reader);
