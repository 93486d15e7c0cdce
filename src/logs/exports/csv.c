#include "logs/exports/parser.h"
#include "util/arena.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>

static constexpr size_t MAX_SAMPLE_SIZE = 64 << 10;
static constexpr size_t SAMPLE_STEP = 256;
static constexpr size_t FIELD_GROWTH_STEP = 64 << 10;

struct table_parser {
    struct export_parser parser;
    struct csv_parser handle;
    size_t column;
    size_t row_count, column_count; /* the first row's */
    bool is_ragged;
    bool lacks_header;
};

static bool is_column_name(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr("_@.- ()[]", text[i]))
            return false;
    return size && !isdigit((unsigned char)*text);
}

static void end_field(void *value, size_t size, void *context)
{
    struct table_parser *table = context;
    table->lacks_header |= table->row_count == 0 && !is_column_name(value, size);
    add_value(&table->parser, table->column++, value, size);
}

static void end_row(int, void *context)
{
    struct table_parser *table = context;
    if (table->row_count++ == 0)
        table->column_count = table->column;
    table->is_ragged |= table->column != table->column_count;
    table->column = 0;
}

static enum parse_status parse_csv(struct export_parser *parser, const char *bytes, size_t *size)
{
    struct table_parser *table = (struct table_parser *)parser;
    if (!*size) {
        const bool is_truncated = table->handle.quoted && csv_fini(&table->handle, end_field, end_row, table) != 0;
        csv_set_opts(&table->handle, 0); /* so that a truncated field is delivered too */
        csv_fini(&table->handle, end_field, end_row, table);
        return is_truncated ? PARSE_FAILED : PARSE_COMPLETE;
    }
    const size_t parsed_size = csv_parse(&table->handle, bytes, *size, end_field, end_row, table);
    if (parsed_size == *size)
        return PARSE_INCOMPLETE;
    const char *line_feed = memrchr(bytes, '\n', parsed_size);
    *size = line_feed ? (size_t)(line_feed - bytes) : 0;
    return PARSE_FAILED;
}

static void destroy_csv_parser(struct export_parser *parser)
{
    csv_free(&((struct table_parser *)parser)->handle);
    free(parser);
}

/* By default libcsv trims fields, and a stack trace is indented. */
static int is_trimmed_character(unsigned char)
{
    return false;
}

struct export_parser *create_csv_parser(struct field_selector *selector, char delimiter)
{
    struct table_parser *table = xcalloc(1, sizeof *table);
    table->parser = (struct export_parser){"CSV", parse_csv, destroy_csv_parser, selector};
    csv_init(&table->handle, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&table->handle, (unsigned char)delimiter);
    csv_set_space_func(&table->handle, is_trimmed_character);
    csv_set_blk_size(&table->handle, FIELD_GROWTH_STEP);
    return &table->parser;
}

static bool is_csv(const char *text, size_t size, bool is_whole, char delimiter)
{
    struct export_parser *parser = create_csv_parser(nullptr, delimiter);
    const struct table_parser *table = (const struct table_parser *)parser;
    bool is_valid = true;
    for (size_t offset = 0; is_valid && offset < size; offset += SAMPLE_STEP) {
        size_t step = min_u64(SAMPLE_STEP, size - offset);
        is_valid = parse_csv(parser, text + offset, &step) != PARSE_FAILED && !table->is_ragged &&
                   (table->column_count != 1 || !table->lacks_header || *text == '"');
    }
    if (is_valid && is_whole)
        is_valid = parse_csv(parser, text, &(size_t){0}) != PARSE_FAILED && !table->is_ragged;
    /* Strict parsing allows a quotation mark only in a quoted field. */
    const bool has_quotes = memchr(text, '"', size) != nullptr;
    const bool has_header = !table->lacks_header && table->row_count > 1;
    is_valid &= table->column_count > 1 ? has_quotes || has_header : has_quotes && table->row_count > 1;
    destroy_csv_parser(parser);
    return is_valid;
}

char detect_csv_delimiter(const char *text, size_t size, bool is_whole)
{
    for (const char *delimiter = ",;\t"; *delimiter; delimiter++)
        if (is_csv(text, min_u64(size, MAX_SAMPLE_SIZE), is_whole && size <= MAX_SAMPLE_SIZE, *delimiter))
            return *delimiter;
    return 0;
}
