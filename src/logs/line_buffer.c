#include "logs/line_buffer.h"

#include "util/text.h"

#include <string.h>

enum { ESCAPE = 0x1b, MIN_WRAP_WIDTH = 40, MAX_WRAP_WIDTH = 512, MAX_SEGMENT_COUNT = 12, MAX_PREFIX_LENGTH = 512 };

static bool is_upper_case(char character)
{
    return character >= 'A' && character <= 'Z';
}

static bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

const char *find_javacore_tag(const char *text)
{
    for (const char *at = text; *at && at < text + MAX_PREFIX_LENGTH; at++) {
        if (!is_digit(*at) || !is_upper_case(at[1]) || (at > text && (is_digit(at[-1]) || is_upper_case(at[-1]))))
            continue;
        size_t length = 1;
        while (is_upper_case(at[length]) || (length > 3 && is_digit(at[length])))
            length++;
        const bool is_hex = strspn(at, "0123456789ABCDEF") >= length;
        if (length > 5 && !is_hex && (!at[length] || at[length] == ' ' || at[length] == '\t'))
            return at;
    }
    return nullptr;
}

/* The length of the escape sequence at the start: a control sequence, or one for the terminal's title or a link. */
static size_t get_escape_length(const char *bytes, size_t size)
{
    size_t length = 2;
    if (size > 2 && bytes[1] == '[') {
        while (length < size && bytes[length] >= ' ' && bytes[length] < '@')
            length++;
        return min_u64(length + 1, size);
    }
    if (size > 2 && (bytes[1] == ']' || bytes[1] == '_')) {
        while (length < size && bytes[length] != '\a' && bytes[length] != ESCAPE)
            length++;
        return length;
    }
    return min_u64(size > 1 && bytes[1] == '(' ? 3 : 2, size);
}

void line_buffer_add(struct line_buffer *buffer, const char *bytes, size_t size, uint64_t number)
{
    if (size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0) {
        bytes += 3;
        size -= 3;
    }
    char *text = arena_strndup(&buffer->arena, bytes, size);
    size_t length = strcspn(text, "\x1b\a\xc2");
    for (size_t at = length; at < size;) {
        if (size - at >= 2 && memcmp(bytes + at, "\xc2\xa0", 2) == 0) { /* a space, as copied from a web page */
            text[length++] = ' ';
            at++;
        } else if (bytes[at] != ESCAPE && bytes[at] != '\a' && bytes[at] != '\0') {
            text[length++] = bytes[at];
        }
        at += bytes[at] == ESCAPE ? get_escape_length(bytes + at, size - at) : 1;
    }
    text[length] = '\0';
    PUSH(&buffer->arena, buffer->lines, (struct line){text, length, number});
    buffer->size += size + sizeof(struct line);
}

/* Lines whose format is fixed, so that it shows when they are wrapped. */
static const struct {
    const char *key, *complete_pattern;
} fixed_formats[] = {
    {"J9Generic_Signal", "(Signal_Code|ContextFlags)=[[:xdigit:]]{8}"},
    {"ASSERTION FAILED", ":\\d+: (\\((?:[^()]++|(?1))*+\\)) *$"},
    {"JVMDUMP039I", "\\d\\d:\\d\\d:\\d\\d - \\D+\\. *$"},
    {"JVMDUMP055I", "\\d\\d:\\d\\d:\\d\\d - \\D+\\. *$"},
    {"1TIFILENAME", "\\.txt *$"},
};

/* Returns nullptr if the line's format is not fixed. */
static const char *find_complete_pattern(const char *text)
{
    for (size_t i = 0; i < COUNT_OF(fixed_formats); i++)
        if (strstr(text, fixed_formats[i].key))
            return fixed_formats[i].complete_pattern;
    return nullptr;
}

static bool is_complete_line(struct regex_matcher *matcher, const char *text)
{
    const char *pattern = find_complete_pattern(text);
    return pattern ? regex_match(matcher, pattern, text) : ends_with(text, "])");
}

/* Joins a line with its continuations at a width, in a buffer. Returns the number of lines joined. */
static size_t join_segments(const struct line_buffer *buffer, struct regex_matcher *matcher, size_t first, size_t width,
                            char joined_ret[static MAX_WRAP_WIDTH * MAX_SEGMENT_COUNT + 1])
{
    size_t count = 0;
    for (char *end = joined_ret; count < MAX_SEGMENT_COUNT && first + count < buffer->lines.count;) {
        const struct line *segment = &buffer->lines.items[first + count];
        if (segment->length > width)
            break;
        end = stpcpy(end, segment->text);
        count++;
        if (segment->length < width || is_complete_line(matcher, joined_ret))
            break;
    }
    return count;
}

static void unwrap_lines(struct line_buffer *buffer, struct regex_matcher *matcher)
{
    char joined[MAX_WRAP_WIDTH * MAX_SEGMENT_COUNT + 1];
    for (size_t i = 0; i < buffer->lines.count && !buffer->wrap_width; i++) {
        const struct line *line = &buffer->lines.items[i];
        if (line->length >= MIN_WRAP_WIDTH && line->length <= MAX_WRAP_WIDTH && find_complete_pattern(line->text) &&
            join_segments(buffer, matcher, i, line->length, joined) > 1 && is_complete_line(matcher, joined) &&
            !find_complete_pattern(line[1].text))
            buffer->wrap_width = line->length;
    }
    if (!buffer->wrap_width)
        return;
    size_t kept = 0;
    for (size_t i = 0; i < buffer->lines.count;) {
        struct line line = buffer->lines.items[i];
        const size_t count =
            line.length == buffer->wrap_width ? join_segments(buffer, matcher, i, line.length, joined) : 1;
        if (count > 1)
            line = (struct line){arena_strdup(&buffer->arena, joined), strlen(joined), line.number};
        buffer->lines.items[kept++] = line;
        i += count;
    }
    buffer->lines.count = kept;
}

/* A web page or a mail program wraps at a space. That shows only where the JVM's line cannot end. */
static bool is_word_wrapped(struct regex_matcher *matcher, const struct line *line)
{
    static const char pattern[] =
        "JVMDUMP0(?:06|13|39|55|56)I .*(?:\",|event|detail|exception)$|FAILED \\*\\* at(?: \\S+:\\d+:)?$|"
        "JVMJNCK077E Error detected in$";
    return (string_contains(line->text, "JVM") || string_contains(line->text, "FAILED **")) &&
           regex_match(matcher, pattern, line->text);
}

static void join_word_wrapped_lines(struct line_buffer *buffer, struct regex_matcher *matcher)
{
    size_t kept_count = 0;
    FOR_EACH(line, buffer->lines) {
        struct line *previous = kept_count ? &buffer->lines.items[kept_count - 1] : nullptr;
        if (previous && previous->length < MAX_WRAP_WIDTH && is_word_wrapped(matcher, previous) &&
            !string_contains(line->text, "JVMDUMP")) {
            previous->text =
                arena_printf(&buffer->arena, "%s %s", previous->text, line->text + strspn(line->text, " \t"));
            previous->length = strlen(previous->text);
        } else {
            buffer->lines.items[kept_count++] = *line;
        }
    }
    buffer->lines.count = kept_count;
}

static bool is_newest_first(const struct line_buffer *buffer)
{
    static const char *const adjacent_keys[][2] = {
        {" vmState=0x", "J9Generic_Signal"}, {"Target=2_", "CPU="},          {"JVMDUMP039I", "JVMDUMP032I"},
        {"JVMDUMP055I", "JVMDUMP032I"},      {"JVMDUMP010I", "JVMDUMP013I"}, {"Assertion failed at", "VMState: "},
    };
    bool has_backward = false;
    for (size_t i = 0; i < buffer->lines.count; i++) {
        const struct line *line = &buffer->lines.items[i];
        for (size_t j = 0; j < COUNT_OF(adjacent_keys); j++) {
            if (!strstr(line->text, adjacent_keys[j][0]))
                continue;
            if (i + 1 < buffer->lines.count && strstr(line[1].text, adjacent_keys[j][1]))
                return false;
            has_backward |= i > 0 && strstr(line[-1].text, adjacent_keys[j][1]);
        }
    }
    return has_backward;
}

void normalize_lines(struct line_buffer *buffer, struct regex_matcher *matcher)
{
    unwrap_lines(buffer, matcher);
    if (is_newest_first(buffer)) {
        buffer->was_reversed = true;
        for (size_t low = 0, high = buffer->lines.count - 1; low < high; low++, high--) {
            const struct line swapped = buffer->lines.items[low];
            buffer->lines.items[low] = buffer->lines.items[high];
            buffer->lines.items[high] = swapped;
        }
    }
    FOR_EACH(line, buffer->lines) {
        while (line->length && (line->text[line->length - 1] == ' ' || line->text[line->length - 1] == '\t'))
            line->text[--line->length] = '\0';
    }
    join_word_wrapped_lines(buffer, matcher);
}

void line_buffer_clear(struct line_buffer *buffer)
{
    arena_deinit(&buffer->arena);
    *buffer = (struct line_buffer){.wrap_width = buffer->wrap_width, .was_reversed = buffer->was_reversed};
}
