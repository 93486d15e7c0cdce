/* One streaming parser for each container of log text. Each hands the values that it finds to a field selector. */
#pragma once

#include "logs/exports/selector.h"

enum parse_status : uint8_t { PARSE_INCOMPLETE, PARSE_COMPLETE, PARSE_FAILED };

struct export_parser {
    const char *format; /* "JSON" */
    /*
     * Parses the next `*size` bytes; 0 means the end of the input. Unless it returns PARSE_INCOMPLETE, it sets `*size`
     * to the number of bytes that it consumed.
     */
    enum parse_status (*parse)(struct export_parser *parser, const char *bytes, size_t *size);
    void (*destroy)(struct export_parser *parser);
    struct field_selector *selector; /* nullptr to validate only */
};

static inline void add_value(const struct export_parser *parser, uint64_t field, const char *value, size_t size)
{
    if (parser->selector)
        field_selector_add(parser->selector, field, value, size);
}

/* Parses one object or array. */
struct export_parser *create_json_parser(struct field_selector *selector);
struct export_parser *create_xml_parser(struct field_selector *selector);
struct export_parser *create_html_parser(struct field_selector *selector);
struct export_parser *create_csv_parser(struct field_selector *selector, char delimiter);

/* Returns the delimiter if `text`, the start of a file or all of it, is CSV with a header or a quoted field; or 0. */
char detect_csv_delimiter(const char *text, size_t size, bool is_whole);

/* Returns where a JSON object starts in a line, after any prefix that is not the JVM's text; or nullptr. */
const char *find_json_object(const struct prefilter *prefilter, const char *line, size_t length);

/* Appends `text` to `output` with its character references, such as &gt;, decoded. Returns whether it has any. */
bool decode_character_references(const char *text, size_t size, struct byte_buffer *output);

/* Collects the character data of an XML or HTML element, which its parser delivers in pieces. */
void append_element_text(const struct export_parser *parser, struct byte_buffer *text, uint64_t field,
                         const char *bytes, size_t size);
