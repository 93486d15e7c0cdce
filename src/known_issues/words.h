/* Compares messages and conditions word by word, so that addresses and counts do not matter. */
#pragma once

#include <stddef.h>

struct word {
    const char *start;
    size_t length; /* 0 after the last word */
};

/* Returns the first word in [start, end). A word with a digit is skipped, unless it is an ID such as JVMSHRC129E. */
struct word find_word(const char *start, const char *end);

#define FOR_EACH_WORD(name, text, end) \
    for (struct word name = find_word(text, end); (name).length; (name) = find_word((name).start + (name).length, end))

/* Returns the first of the longest words in [start, end). */
struct word find_longest_word(const char *start, const char *end);

struct word_overlap {
    size_t common_count; /* the length of the longest common subsequence */
    size_t counts[2];    /* the words in each text */
};

/* Compares the first 48 words of each text. */
struct word_overlap compare_words(const char *a, const char *b);
