#include "known_issues/words.h"

#include "util/macros.h"

#include <ctype.h>
#include <string.h>

constexpr size_t MAX_WORD_COUNT = 48;
constexpr size_t MIN_ADDRESS_LENGTH = 8;

static bool is_word_character(char character)
{
    return isalnum((uint8_t)character) || character == '_';
}

struct word find_word(const char *start, const char *end)
{
    for (const char *cursor = start; cursor < end; cursor++) {
        const char *first = cursor;
        bool has_digit = false, is_hexadecimal = true;
        for (; cursor < end && is_word_character(*cursor); cursor++) {
            has_digit |= isdigit((uint8_t)*cursor) != 0;
            is_hexadecimal &= isxdigit((uint8_t)*cursor) != 0;
        }
        const size_t length = (size_t)(cursor - first);
        const bool is_number = has_digit || (is_hexadecimal && length >= MIN_ADDRESS_LENGTH);
        if (length && (!is_number || (length > strlen("JVM") && memcmp(first, "JVM", strlen("JVM")) == 0)))
            return (struct word){first, length};
        if (cursor == end)
            break;
    }
    return (struct word){end, 0};
}

struct word find_longest_word(const char *start, const char *end)
{
    struct word longest = {start, 0};
    FOR_EACH_WORD(word, start, end)
    longest = word.length > longest.length ? word : longest;
    return longest;
}

static size_t split_words(const char *text, struct word words_ret[static MAX_WORD_COUNT])
{
    const char *end = text + strlen(text);
    size_t count = 0;
    FOR_EACH_WORD(word, text, end)
    {
        words_ret[count++] = word;
        if (count == MAX_WORD_COUNT)
            break;
    }
    return count;
}

struct word_overlap compare_words(const char *a, const char *b)
{
    struct word left[MAX_WORD_COUNT], right[MAX_WORD_COUNT];
    const size_t left_count = split_words(a, left), right_count = split_words(b, right);
    size_t row[MAX_WORD_COUNT + 1] = {};
    for (size_t i = 0; i < left_count; i++) {
        for (size_t j = 0, diagonal = 0; j < right_count; j++) {
            const bool is_equal =
                left[i].length == right[j].length && memcmp(left[i].start, right[j].start, left[i].length) == 0;
            const size_t above = row[j + 1];
            row[j + 1] = is_equal ? diagonal + 1 : max_u64(above, row[j]);
            diagonal = above;
        }
    }
    return (struct word_overlap){row[right_count], {left_count, right_count}};
}
