/*
 * Turns what a log store or a test runner exported back into the log: JSON, CSV, XML or HTML.
 *
 * A file that is one document is decoded as it is read. In other files only the lines near the JVM's text are decoded,
 * so that JSON lines, alone or among plain ones, are searched as fast as plain text.
 */
#pragma once

#include "logs/exports/parser.h"
#include "util/encoding.h"

enum export_state : uint8_t {
    EXPORT_AT_VALUE, /* the start of the file, or the end of a JSON document that another may follow */
    EXPORT_IN_TEXT,
    EXPORT_IN_VALUE,
    EXPORT_AFTER_ERROR, /* the rest of the line or document is passed on undecoded */
};

/* Starts with `decoder.source` and `selector.prefilter` set, and the rest zero. */
struct export_reader {
    struct decoder decoder;
    struct field_selector selector;
    struct export_parser *parser;
    enum export_state state;
    bool has_started, has_ended;
    struct byte_buffer input, output, line_output;
    size_t input_position, output_position;
    uint64_t input_offset; /* in the file, of input.bytes */
    /* Of the current value: */
    size_t token_size; /* parsed since the parser last delivered something */
    bool is_multiline, has_jvm_text;
    struct error syntax_error;
    /* The results: */
    bool has_changed_line_numbers;
    bool has_own_report;
    struct error error; /* the first part with JVM text that could not be decoded, or ERROR_NONE */
};

void export_reader_deinit(struct export_reader *reader);

/* Returns 0 at the end. A line ends with CR where it is a part of a longer one in the file. */
size_t export_reader_read(struct export_reader *reader, char *text_ret, size_t size);

/* Whether the source's next bytes are what export_reader_read would return, so that they may be searched and skipped.
 */
bool export_reader_can_skip(const struct export_reader *reader);
void export_reader_skip(struct export_reader *reader, uint64_t count);

/*
 * Decodes a line that is a JSON object or a CSV row, or has character references. Returns nullptr for any other line.
 * The result has any number of lines, which end with CR, and is valid until the next call.
 */
const struct byte_buffer *export_reader_decode_line(struct export_reader *reader, const char *line, size_t length);
