#include "util/text.h"

#include <inttypes.h>
#include <string.h>

static bool is_surrogate(uint32_t unit, uint32_t first_of_half)
{
    return unit - first_of_half < 0x400;
}

static bool is_surrogate_pair(uint32_t high, uint32_t low)
{
    return is_surrogate(high, 0xd800) && is_surrogate(low, 0xdc00);
}

static uint32_t combine_surrogates(uint32_t high, uint32_t low)
{
    return 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

/* One encoded unit, which may be a surrogate. No library decodes modified UTF-8. */
static uint32_t decode_unit(const char **cursor, const char *end)
{
    static const uint32_t min_values[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*cursor)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    const int length = __builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || end - (const char *)bytes < length)
        return REPLACEMENT_CHARACTER;
    uint32_t unit = bytes[0] & (0x7fU >> length);
    for (int i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return REPLACEMENT_CHARACTER;
        unit = unit << 6 | (bytes[i] & 0x3fU);
    }
    const bool is_java_nul = length == 2 && unit == 0;
    if ((unit < min_values[length] && !is_java_nul) || unit > 0x10ffff)
        return REPLACEMENT_CHARACTER;
    *cursor += length - 1;
    return unit;
}

uint32_t decode_character(const char **cursor, const char *end)
{
    const uint32_t unit = decode_unit(cursor, end);
    if (unit < 0xd800 || unit > 0xdfff)
        return unit;
    const char *after = *cursor;
    const uint32_t low = after < end ? decode_unit(&after, end) : 0;
    if (!is_surrogate_pair(unit, low))
        return REPLACEMENT_CHARACTER;
    *cursor = after;
    return combine_surrogates(unit, low);
}

size_t encode_character(uint32_t character, char bytes_ret[static 4])
{
    const size_t length = 1U + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    for (size_t i = length - 1; i > 0; i--, character >>= 6)
        bytes_ret[i] = (char)(0x80 | (character & 0x3f));
    bytes_ret[0] = (char)(length == 1 ? character : 0xff00U >> length | character);
    return length;
}

char *convert_to_utf8(struct arena *arena, const char *bytes, size_t length)
{
    size_t ascii_length = 0;
    while (ascii_length < length && (uint8_t)(bytes[ascii_length] - 1) < 0x7f)
        ascii_length++;
    if (ascii_length == length)
        return arena_strndup(arena, bytes, length);
    char *text = ARENA_NEW(arena, char, length * 3 + 4);
    size_t used = 0;
    for (const char *end = bytes + length; bytes < end;) {
        const uint32_t character = decode_character(&bytes, end);
        used += encode_character(character ? character : REPLACEMENT_CHARACTER, text + used);
    }
    return text;
}

char *utf16_to_utf8(struct arena *arena, const uint16_t *units, size_t count)
{
    char *text = ARENA_NEW(arena, char, count * 3 + 4);
    for (size_t i = 0, used = 0; i < count; i++) {
        uint32_t character = units[i];
        if (i + 1 < count && is_surrogate_pair(character, units[i + 1]))
            character = combine_surrogates(character, units[++i]);
        else if (character == 0 || (character >= 0xd800 && character <= 0xdfff))
            character = REPLACEMENT_CHARACTER;
        used += encode_character(character, text + used);
    }
    return text;
}

bool is_control_character(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character < 0xa0) ||
           (character >= 0x2028 && character <= 0x202e) || (character >= 0x2066 && character <= 0x2069);
}

static inline bool starts_with_double_marker(const char *cursor)
{
    return (*cursor == '#' || *cursor == ':') && cursor[0] == cursor[1];
}

/* GitHub obeys "::" after any white space, Unicode's too. It, Azure and TeamCity obey "##[" or "##name[" anywhere. */
bool starts_ci_command(const char *text, const char *cursor)
{
    if (!starts_with_double_marker(cursor))
        return false;
    if (*cursor == '#')
        return cursor[2 + strspn(cursor + 2, "abcdefghijklmnopqrstuvwxyz")] == '[';
    while (cursor > text && (cursor[-1] == ' ' || (uint8_t)cursor[-1] >= 0x80))
        cursor--;
    return cursor == text || cursor[-1] == '\n';
}

size_t print_escaped(FILE *out, const char *text)
{
    size_t printed = 0;
    const char *start = text;
    while ((uint8_t)(text[printed] - 0x20) < 0x5f &&
           !(starts_with_double_marker(text + printed) && starts_ci_command(start, text + printed)))
        printed++;
    if (printed)
        fwrite(text, 1, printed, out);
    text += printed;
    if (!*text)
        return printed;
    for (const char *end = text + strlen(text); text < end;) {
        const bool is_command = starts_ci_command(start, text);
        const uint32_t character = decode_character(&text, end);
        if (is_command || is_control_character(character)) {
            printed += (size_t)fprintf(out, character < 0x100 ? "\\x%02x" : "\\u%04x", character);
        } else {
            char bytes[4];
            const size_t size = encode_character(character, bytes);
            fwrite(bytes, 1, size, out);
            printed++;
        }
    }
    return printed;
}

bool is_plain_text(const char *bytes, size_t length)
{
    typedef signed char byte_vector __attribute__((vector_size(16)));
    byte_vector special = {0};
    /* The last block overlaps the one before it. */
    for (size_t offset = 0; offset < length && length >= sizeof special; offset += sizeof special) {
        byte_vector block;
        memcpy(&block, bytes + min_u64(offset, length - sizeof block), sizeof block);
        special |= (block < ' ') | (block == 0x7f) | (block == '#');
    }
    for (size_t i = 0; i < length && length < sizeof special; i++)
        if ((signed char)bytes[i] < ' ' || bytes[i] == 0x7f || bytes[i] == '#')
            return false;
    size_t indent = 0;
    while (indent < length && bytes[indent] == ' ')
        indent++;
    uint64_t halves[2];
    memcpy(halves, &special, sizeof halves);
    return !(halves[0] | halves[1]) && (indent == length || bytes[indent] != ':');
}

void print_escaped_line(FILE *out, const char *text)
{
    print_escaped(out, text);
    fputc('\n', out);
}

bool string_equals(const char *text, const char *other)
{
    return text && other && strcmp(text, other) == 0;
}

bool starts_with(const char *text, const char *prefix)
{
    /* Most calls end at the first character. */
    return text && (!*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0));
}

bool ends_with(const char *text, const char *suffix)
{
    return text && strlen(text) >= strlen(suffix) && strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
}

bool string_contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

const char *get_base_name(const char *path)
{
    const char *name = path;
    for (const char *cursor = path; cursor && *cursor; cursor++)
        if (*cursor == '/' || *cursor == '\\')
            name = cursor + 1;
    return name;
}

const char *format_size(struct arena *arena, uint64_t bytes)
{
    if (bytes < 1024)
        return arena_printf(arena, "%" PRIu64 " bytes", bytes);
    const int power = (63 - __builtin_clzll(bytes)) / 10;
    return arena_printf(arena, "%.1f %ciB", (double)bytes / (double)(UINT64_C(1) << (10 * power)), " KMGTPE"[power]);
}
