#include "trace/template.h"

#include "core/reader.h"
#include "model/credentials.h"
#include "util/text.h"

#include <ctype.h>
#include <math.h>

constexpr size_t MAX_FIELD_WIDTH = 64;

/* Literal text, and the conversion that follows it. */
struct template_segment {
    const char *literal;
    size_t literal_length;
    size_t width, precision, argument_size;
    bool has_conversion, follows_0x, is_left_justified, is_zero_padded, has_length_prefix;
    char letter;
};

struct argument_reader {
    const struct trace *trace;
    const uint8_t *next, *end;
};

static size_t parse_width(const char **cursor)
{
    size_t value = 0;
    for (; isdigit((unsigned char)**cursor); (*cursor)++)
        value = min_u64(value * 10 + (size_t)(**cursor - '0'), MAX_FIELD_WIDTH);
    return value;
}

static bool skip_prefix(const char **cursor, const char *prefix)
{
    const bool is_found = starts_with(*cursor, prefix);
    *cursor += is_found ? strlen(prefix) : 0;
    return is_found;
}

/* `*cursor` follows a percent sign. */
static void parse_conversion(const char **cursor, size_t pointer_size, struct template_segment *segment)
{
    segment->is_left_justified = skip_prefix(cursor, "-");
    segment->is_zero_padded = skip_prefix(cursor, "0");
    segment->width = parse_width(cursor);
    segment->has_length_prefix = skip_prefix(cursor, ".*");
    segment->precision = skip_prefix(cursor, ".") ? parse_width(cursor) : 0;
    segment->argument_size = 4;
    if (skip_prefix(cursor, "ll") || skip_prefix(cursor, "I64"))
        segment->argument_size = 8;
    else if (skip_prefix(cursor, "z"))
        segment->argument_size = pointer_size;
    else if (skip_prefix(cursor, "h"))
        segment->argument_size = 2;
    else
        skip_prefix(cursor, "l");
    segment->letter = **cursor;
    *cursor += segment->letter != 0;
}

trace_template trace_parse_template(const char *text, size_t pointer_size, struct arena *arena)
{
    trace_template template = {0};
    for (const char *cursor = text; *cursor;) {
        struct template_segment segment = {.literal = cursor, .literal_length = strcspn(cursor, "%")};
        cursor += segment.literal_length;
        segment.follows_0x = cursor - text >= 2 && strncasecmp(cursor - 2, "0x", 2) == 0;
        segment.has_conversion = skip_prefix(&cursor, "%");
        if (segment.has_conversion)
            parse_conversion(&cursor, pointer_size, &segment);
        PUSH(arena, template, segment);
    }
    return template;
}

/* Pads the field that starts at `start` to `width` bytes. */
static void pad_field(struct text_buffer *out, size_t start, size_t width, char pad, bool is_left_justified)
{
    const size_t length = out->length - start;
    if (length >= width)
        return;
    char *padding = text_buffer_extend(out, width - length);
    if (!is_left_justified) {
        padding = out->bytes + start;
        memmove(padding + width - length, padding, length);
    }
    memset(padding, pad, width - length);
}

ALWAYS_INLINE bool read_argument(struct argument_reader *reader, size_t size, uint64_t *value_ret)
{
    if ((size_t)(reader->end - reader->next) < size)
        return false;
    *value_ret = decode_integer(reader->next, size, reader->trace->big_endian);
    reader->next += size;
    return true;
}

static bool fill_string(struct argument_reader *reader, const struct template_segment *segment, bool is_shown,
                        struct text_buffer *out)
{
    uint64_t length = 0;
    if (!segment->has_length_prefix)
        length = strnlen((const char *)reader->next, (size_t)(reader->end - reader->next));
    else if (!read_argument(reader, 2, &length))
        return false;
    const size_t size = length + !segment->has_length_prefix;
    if (size > (size_t)(reader->end - reader->next))
        return false;
    if (is_shown)
        append_bytes(out, reader->next, length);
    else
        append_string(out, MASK);
    reader->next += size;
    return true;
}

/* Every 64-bit number is shown with a sign, so that all ones reads as -1. */
static bool fill_integer(struct argument_reader *reader, const struct template_segment *segment,
                         struct text_buffer *out)
{
    uint64_t value;
    if (!read_argument(reader, segment->argument_size, &value))
        return false;
    const uint64_t sign = UINT64_C(1) << (8 * segment->argument_size - 1);
    const bool is_hex = segment->letter == 'x' || segment->letter == 'X';
    const bool is_negative = (value & sign) && (segment->argument_size == 8 || (!is_hex && segment->letter != 'u'));
    const size_t start = out->length;
    if (is_hex && !segment->follows_0x)
        append_string(out, "0x");
    if (is_negative) {
        append_string(out, "-");
        value = 2 * sign - value;
    }
    if (is_hex)
        append_hex(out, value, 1);
    else
        append_decimal(out, value);
    pad_field(out, start, segment->precision, '0', false);
    pad_field(out, start, segment->width, segment->is_zero_padded && !segment->is_left_justified ? '0' : ' ',
              segment->is_left_justified);
    return true;
}

/* As Java spells it: the fewest digits that round-trip, and at least one after the point. */
static const char *format_double(double value, struct arena *arena)
{
    if (!isfinite(value))
        return isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    char text[32];
    int decimals = 0;
    do
        snprintf(text, sizeof text, "%.*e", ++decimals, value);
    while (strtod(text, nullptr) != value);
    const char *exponent_mark = strchr(text, 'e');
    const int exponent = (int)strtol(exponent_mark + 1, nullptr, 10);
    if (exponent < -3 || exponent >= 7)
        return arena_printf(arena, "%.*sE%d", (int)(exponent_mark - text), text, exponent);
    const int decimal_count = decimals - (exponent_mark[-1] == '0') - exponent;
    return arena_printf(arena, "%.*f", decimal_count > 1 ? decimal_count : 1, value);
}

static bool fill_double(struct argument_reader *reader, const struct template_segment *segment, struct text_buffer *out)
{
    uint64_t bits;
    if (!read_argument(reader, sizeof bits, &bits))
        return false;
    double value;
    memcpy(&value, &bits, sizeof value);
    SCOPED(arena_deinit) struct arena arena = {0};
    const size_t start = out->length;
    append_string(out, format_double(value, &arena));
    pad_field(out, start, segment->width, ' ', segment->is_left_justified);
    return true;
}

static bool fill_argument(struct argument_reader *reader, const struct template_segment *segment, bool shows_strings,
                          struct text_buffer *out)
{
    uint64_t value;
    switch (segment->letter) {
    case 'p':
        if (!read_argument(reader, reader->trace->pointer_size, &value))
            return false;
        if (!segment->follows_0x)
            append_string(out, "0x");
        append_hex(out, value, 1);
        return true;
    case 'c':
        if (!read_argument(reader, 1, &value))
            return false;
        *text_buffer_extend(out, 1) = (char)value;
        return true;
    case 's':
        return fill_string(reader, segment, shows_strings, out);
    case 'f':
    case 'g':
        return fill_double(reader, segment, out);
    case 'd':
    case 'i':
    case 'u':
    case 'x':
    case 'X':
        return fill_integer(reader, segment, out);
    default:
        return false;
    }
}

bool trace_fill_template(const struct trace *trace, const struct trace_entry *entry, const trace_template *template,
                         bool shows_strings, struct text_buffer *out)
{
    /* -Xtrace:minimal records no arguments. */
    const bool has_arguments = entry->arguments_size && (entry->is_assertion || !trace->arguments_removed);
    struct argument_reader reader = {trace, entry->arguments, entry->arguments + entry->arguments_size};
    const size_t start = out->length;
    bool is_valid = true;
    for (size_t i = 0; i < template->count && is_valid; i++) {
        const struct template_segment *segment = &template->items[i];
        append_bytes(out, segment->literal, segment->literal_length);
        if (segment->letter == '%')
            append_string(out, "%");
        else if (segment->has_conversion && !has_arguments)
            append_string(out, segment->letter == 'p' && !segment->follows_0x ? "0x\?\?\?" : "\?\?\?");
        else if (segment->has_conversion)
            is_valid = fill_argument(&reader, segment, shows_strings, out);
    }
    if (is_valid && (!has_arguments || reader.next == reader.end))
        return true;
    out->length = start;
    return false;
}

void trace_append_raw_arguments(const struct trace_entry *entry, struct text_buffer *out)
{
    constexpr size_t MIN_TEXT_LENGTH = 5;
    bool follows_hex = false;
    for (size_t offset = 0; offset < entry->arguments_size;) {
        size_t length = 0;
        while (offset + length < entry->arguments_size && isprint(entry->arguments[offset + length]))
            length++;
        const bool is_text = length >= MIN_TEXT_LENGTH;
        if (offset && (is_text || !follows_hex))
            append_string(out, " ");
        if (is_text) {
            append_string(out, "\"");
            append_bytes(out, entry->arguments + offset, length);
            append_string(out, "\"");
        } else {
            append_hex(out, entry->arguments[offset], 2);
        }
        offset += is_text ? length : 1;
        follows_hex = !is_text;
    }
}
