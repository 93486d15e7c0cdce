#include "logs/exports/reader.h"

#include "model/report_json.h"

#include <inttypes.h>
#include <string.h>

static constexpr size_t READ_SIZE = 128 << 10;
static constexpr int64_t KEY_OVERLAP = 256; /* more than any key's length */
static constexpr size_t MAX_TOKEN_MIB = 256;
/* The scanner may miss the start of a line with JVM text that is longer than the first, and splits one past the second.
 */
static constexpr size_t LONG_LINE_LENGTH = 3072;
static constexpr size_t MAX_BUFFERED_LINE_LENGTH = 60 << 10;

static const char *get_input(const struct export_reader *reader)
{
    return reader->input.bytes + reader->input_position;
}

static size_t get_input_size(const struct export_reader *reader)
{
    return reader->input.size - reader->input_position;
}

static bool has_jvm_text(const struct export_reader *reader, const char *text, size_t size)
{
    return prefilter_find(reader->selector.prefilter, text, text + size) != nullptr;
}

static void buffer_input(struct export_reader *reader, size_t minimum_size)
{
    struct byte_buffer *input = &reader->input;
    if (get_input_size(reader) >= minimum_size)
        return;
    if (reader->input_position)
        memmove(input->bytes, get_input(reader), get_input_size(reader));
    input->size -= reader->input_position;
    reader->input_offset += reader->input_position;
    reader->input_position = 0;
    while (input->size < minimum_size && !reader->has_ended) {
        const size_t read_size = max_u64(READ_SIZE - min_u64(input->size, READ_SIZE), READ_SIZE / 2);
        const size_t size = decoder_read(&reader->decoder, byte_buffer_reserve(input, read_size), read_size);
        input->size += size;
        reader->has_ended = size == 0;
    }
}

static const char *skip_white_space(const char *text, const char *end)
{
    while (text < end && (*text == ' ' || *text == '\t' || *text == '\r' || *text == '\n'))
        text++;
    return text;
}

static bool has_prefix(const char *text, const char *end, const char *prefix)
{
    return (size_t)(end - text) >= strlen(prefix) && strncasecmp(text, prefix, strlen(prefix)) == 0;
}

/* "[main]" and "[2027-01-02" start plain lines. */
static bool starts_json_document(const char *text, const char *end)
{
    const char *next = text < end ? skip_white_space(text + 1, end) : end;
    return next < end && (*text == '{' ? *next == '"' : *text == '[' && (*next == '"' || *next == '{' || *next == '['));
}

static struct export_parser *create_document_parser(struct export_reader *reader, const char *text, const char *end)
{
    struct field_selector *selector = &reader->selector;
    const size_t size = (size_t)(end - text), head_size = min_u64(size, 512);
    if (starts_json_document(text, end))
        return create_json_parser(selector);
    if (reader->has_started)
        return nullptr;
    const bool is_xml = has_prefix(text, end, "<?xml");
    if (has_prefix(text, end, "<!DOCTYPE html") || has_prefix(text, end, "<html") || has_prefix(text, end, "<pre") ||
        (is_xml && memmem(text, head_size, "<html", strlen("<html"))))
        return create_html_parser(selector);
    /* -verbose:gc prints its XML amid the JVM's other output. */
    if (is_xml || has_prefix(text, end, "<testsuite"))
        return memmem(text, head_size, "<verbosegc", strlen("<verbosegc")) ? nullptr : create_xml_parser(selector);
    const char delimiter = detect_csv_delimiter(text, size, false);
    return delimiter ? create_csv_parser(selector, delimiter) : nullptr;
}

static void start_value(struct export_reader *reader, struct export_parser *parser, const char *start)
{
    reader->has_changed_line_numbers |= memchr(get_input(reader), '\n', (size_t)(start - get_input(reader))) != nullptr;
    reader->input_position = (size_t)(start - reader->input.bytes);
    reader->state = EXPORT_IN_VALUE;
    reader->parser = parser;
    reader->token_size = 0;
    reader->is_multiline = *start != '{' && *start != '['; /* only JSON may be one line of a log */
    reader->has_jvm_text = false;
    /* Our reports quote the JVM's lines, and are often saved beside the dumps. */
    if (is_own_report(start, get_input_size(reader))) {
        reader->has_own_report = true;
        parser->selector = nullptr;
    }
    byte_buffer_append(&reader->output, "\r", 1);
}

/* Searching is ten times as fast as parsing, and most documents in a workspace are no logs. */
static bool may_have_jvm_text(const struct export_reader *reader)
{
    struct byte_source *source = reader->decoder.source;
    if (has_jvm_text(reader, get_input(reader), get_input_size(reader)))
        return true;
    if (reader->has_ended || !source->look_ahead || reader->decoder.raw)
        return !reader->has_ended;
    SCOPED(byte_buffer_deinit) struct byte_buffer block = {0};
    char *text = byte_buffer_reserve(&block, READ_SIZE);
    for (int64_t distance = -KEY_OVERLAP;; distance += (int64_t)READ_SIZE - KEY_OVERLAP) {
        const size_t size = source->look_ahead(source, distance, text, READ_SIZE);
        if (has_jvm_text(reader, text, size))
            return true;
        if (size < READ_SIZE)
            return size < KEY_OVERLAP; /* a read error, which the parser's reads will report */
    }
}

static void detect_document(struct export_reader *reader)
{
    buffer_input(reader, READ_SIZE / 2);
    const char *end = reader->input.bytes + reader->input.size, *start = get_input(reader);
    start = skip_white_space(start + (has_prefix(start, end, "\xef\xbb\xbf") ? 3 : 0), end);
    struct export_parser *parser = create_document_parser(reader, start, end);
    reader->state = EXPORT_IN_TEXT;
    if (parser && !reader->has_started && !is_own_report(start, (size_t)(end - start)) && !may_have_jvm_text(reader)) {
        parser->destroy(parser);
        reader->input_position = reader->input.size;
        reader->has_ended = true;
    } else if (parser) {
        start_value(reader, parser, start);
    }
    reader->has_started = true;
}

static void check_undecoded_text(struct export_reader *reader, size_t size)
{
    reader->has_jvm_text |= has_jvm_text(reader, get_input(reader), size);
    if (reader->has_jvm_text && reader->error.code == ERROR_NONE)
        reader->error = reader->syntax_error;
}

static void end_value(struct export_reader *reader, enum parse_status status)
{
    const char *format = reader->parser->format;
    if (reader->token_size > MAX_TOKEN_MIB << 20)
        error_set(&reader->syntax_error, ERROR_LIMIT_EXCEEDED, "a %s value exceeds the limit of %zu MiB", format,
                  MAX_TOKEN_MIB);
    else if (reader->has_ended && !get_input_size(reader))
        error_set(&reader->syntax_error, ERROR_TRUNCATED, "the %s export is truncated", format);
    else
        error_set(&reader->syntax_error, ERROR_CORRUPT,
                  "invalid %s at byte %" PRIu64 "; the text after it was not decoded", format,
                  reader->input_offset + reader->input_position);
    reader->has_changed_line_numbers |= reader->is_multiline;
    reader->parser->destroy(reader->parser);
    reader->parser = nullptr;
    reader->state = status != PARSE_COMPLETE ? EXPORT_AFTER_ERROR
                    : reader->is_multiline   ? EXPORT_AT_VALUE
                                             : EXPORT_IN_TEXT;
    if (status != PARSE_COMPLETE)
        check_undecoded_text(reader, 0);
}

static void parse_input(struct export_reader *reader)
{
    /* The parsers rescan an incomplete token with each piece, so the pieces grow with it. */
    buffer_input(reader, reader->token_size + 1);
    size_t size = get_input_size(reader);
    const uint64_t value_count = reader->selector.value_count;
    reader->selector.output = &reader->output;
    const enum parse_status status = reader->parser->parse(reader->parser, get_input(reader), &size);
    const bool has_delivered = reader->selector.value_count != value_count || !reader->parser->selector;
    reader->token_size = has_delivered ? 0 : reader->token_size + size;
    reader->is_multiline |= size > 1 && memchr(get_input(reader), '\n', size - 1);
    reader->has_jvm_text = reader->has_jvm_text || has_jvm_text(reader, get_input(reader), size);
    reader->input_position += size;
    if (status != PARSE_INCOMPLETE || reader->token_size > MAX_TOKEN_MIB << 20)
        end_value(reader, status);
}

/* Returns the first line that is long or incomplete, or `end`. */
static const char *skip_short_lines(const char *line, const char *end)
{
    for (const char *line_feed; (line_feed = memrchr(line, '\n', min_u64((size_t)(end - line), LONG_LINE_LENGTH)));)
        line = line_feed + 1;
    return line;
}

/*
 * Returns how much of the input can be passed on as it is: up to a JSON line that is too long for the scanner, which it
 * starts to decode if it is next, or up to an incomplete line that may become one.
 */
static size_t measure_plain_text(struct export_reader *reader)
{
    buffer_input(reader, MAX_BUFFERED_LINE_LENGTH);
    const char *text = get_input(reader), *end = text + get_input_size(reader), *line = text;
    while ((line = skip_short_lines(line, end)) < end) {
        const size_t size = (size_t)(end - line);
        const char *line_feed = memchr(line, '\n', size);
        const size_t length = line_feed ? (size_t)(line_feed - line) : size;
        const bool is_incomplete = !line_feed && !reader->has_ended;
        if (is_incomplete && length < MAX_BUFFERED_LINE_LENGTH && memchr(line, '{', length))
            return (size_t)(line - text);
        const char *object = find_json_object(reader->selector.prefilter, line, length);
        if (object && length >= LONG_LINE_LENGTH &&
            (length >= MAX_BUFFERED_LINE_LENGTH || has_jvm_text(reader, line, length))) {
            if (line == text)
                start_value(reader, create_json_parser(&reader->selector), object);
            return (size_t)(line - text);
        }
        line = line_feed ? line_feed + 1 : end;
    }
    return (size_t)(end - text);
}

static size_t measure_undecoded_text(struct export_reader *reader, size_t capacity)
{
    buffer_input(reader, 1);
    size_t size = min_u64(get_input_size(reader), capacity);
    const char *line_feed = reader->is_multiline ? nullptr : memchr(get_input(reader), '\n', size);
    if (line_feed) {
        size = (size_t)(line_feed + 1 - get_input(reader));
        reader->state = EXPORT_IN_TEXT;
    }
    check_undecoded_text(reader, size);
    return size;
}

/*
 * Reads straight into `text_ret`, which saves a copy. Returns the size of the short lines that it starts with. The rest
 * becomes the buffered input.
 */
static size_t read_short_lines(struct export_reader *reader, char *text_ret, size_t capacity)
{
    const size_t kept_size = get_input_size(reader);
    if (reader->has_ended || capacity < READ_SIZE || kept_size >= LONG_LINE_LENGTH)
        return 0;
    memcpy(text_ret, get_input(reader), kept_size);
    const size_t size = kept_size + decoder_read(&reader->decoder, text_ret + kept_size, capacity - kept_size);
    reader->has_ended = size == kept_size;
    const char *end = text_ret + size, *rest = skip_short_lines(text_ret, end);
    const size_t plain_size = (size_t)(rest - text_ret);
    reader->input_offset += reader->input_position + plain_size;
    reader->input_position = reader->input.size = 0;
    byte_buffer_append(&reader->input, rest, size - plain_size);
    return plain_size;
}

size_t export_reader_read(struct export_reader *reader, char *text_ret, size_t size)
{
    while (reader->output_position == reader->output.size) {
        reader->output_position = reader->output.size = 0;
        if (reader->state == EXPORT_AT_VALUE) {
            detect_document(reader);
        } else if (reader->state == EXPORT_IN_VALUE) {
            parse_input(reader);
        } else {
            const size_t direct_size = reader->state == EXPORT_IN_TEXT ? read_short_lines(reader, text_ret, size) : 0;
            if (direct_size)
                return direct_size;
            const size_t plain_size = reader->state == EXPORT_IN_TEXT ? min_u64(measure_plain_text(reader), size)
                                                                      : measure_undecoded_text(reader, size);
            memcpy(text_ret, get_input(reader), plain_size);
            reader->input_position += plain_size;
            if (reader->state != EXPORT_IN_VALUE)
                return plain_size;
        }
    }
    size = min_u64(size, reader->output.size - reader->output_position);
    memcpy(text_ret, reader->output.bytes + reader->output_position, size);
    reader->output_position += size;
    return size;
}

bool export_reader_can_skip(const struct export_reader *reader)
{
    return reader->decoder.source->skip && !reader->decoder.raw && reader->state == EXPORT_IN_TEXT &&
           reader->output_position == reader->output.size && !memchr(get_input(reader), '\n', get_input_size(reader)) &&
           !has_jvm_text(reader, get_input(reader), get_input_size(reader));
}

void export_reader_skip(struct export_reader *reader, uint64_t count)
{
    reader->decoder.source->skip(reader->decoder.source, count);
    reader->input_position = reader->input.size;
    reader->input_offset += count;
}

static enum parse_status parse_once(struct export_parser *parser, const char *text, size_t *size)
{
    enum parse_status status = parser->parse(parser, text, size);
    if (status == PARSE_INCOMPLETE)
        status = parser->parse(parser, text, &(size_t){0});
    parser->destroy(parser);
    return status;
}

static bool decode_json_line(struct export_reader *reader, const char *line, size_t length)
{
    const char *object = find_json_object(reader->selector.prefilter, line, length);
    size_t size = object ? (size_t)(line + length - object) : 0;
    if (!object || parse_once(create_json_parser(nullptr), object, &size) != PARSE_COMPLETE ||
        has_jvm_text(reader, object + size, (size_t)(line + length - object) - size))
        return false;
    if (!is_own_report(object, size))
        parse_once(create_json_parser(&reader->selector), object, &size);
    return true;
}

static bool decode_csv_row(struct export_reader *reader, const char *line, size_t length)
{
    const char delimiter = memchr(line, '"', length) ? detect_csv_delimiter(line, length, true) : 0;
    return delimiter && parse_once(create_csv_parser(&reader->selector, delimiter), line, &length) == PARSE_COMPLETE;
}

const struct byte_buffer *export_reader_decode_line(struct export_reader *reader, const char *line, size_t length)
{
    struct byte_buffer *output = reader->selector.output = &reader->line_output;
    output->size = 0;
    if (decode_json_line(reader, line, length) || decode_csv_row(reader, line, length))
        return output;
    if (!decode_character_references(line, length, output))
        return nullptr;
    byte_buffer_append(output, "\r", 1);
    return output;
}

void export_reader_deinit(struct export_reader *reader)
{
    if (reader->parser)
        reader->parser->destroy(reader->parser);
    decoder_deinit(&reader->decoder);
    field_selector_deinit(&reader->selector);
    byte_buffer_deinit(&reader->input);
    byte_buffer_deinit(&reader->output);
    byte_buffer_deinit(&reader->line_output);
}
