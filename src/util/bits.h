/* Population counts and bit sets, for indexes with a bit per object. */
#pragma once

#include "util/macros.h"

#include <stddef.h>

/* The compiler's own is a call, unless the program is built for one model of CPU. */
static inline uint32_t count_bits(uint32_t bits)
{
    bits -= bits >> 1 & 0x55555555;
    bits = (bits & 0x33333333) + (bits >> 2 & 0x33333333);
    return ((bits + (bits >> 4)) & 0x0f0f0f0f) * 0x01010101 >> 24;
}

/* Counts the bits of a bit set's word that precede the bit for `index`. */
static inline uint32_t count_preceding_bits(uint32_t word, uint64_t index)
{
    return count_bits(word & ((1U << index % 32) - 1));
}

static inline size_t get_bit_word_count(size_t bit_count)
{
    return bit_count / 32 + 1;
}

static inline bool test_bit(const uint32_t *words, size_t index)
{
    return words[index / 32] >> index % 32 & 1;
}

/* Returns whether the bit was set already. */
static inline bool test_and_set_bit(uint32_t *words, size_t index)
{
    const bool was_set = test_bit(words, index);
    words[index / 32] |= 1U << index % 32;
    return was_set;
}

/* The same, safe from any thread. */
static inline bool test_and_set_bit_atomically(uint32_t *words, size_t index) // NOLINT(readability-non-const-parameter)
{
    const uint32_t bit = 1U << index % 32;
    return (__atomic_load_n(&words[index / 32], __ATOMIC_RELAXED) & bit) ||
           (__atomic_fetch_or(&words[index / 32], bit, __ATOMIC_RELAXED) & bit);
}

/* Returns a bit for each of 32 `items` that lies from `low` to `high`. The loop becomes a few vector instructions. */
ALWAYS_INLINE uint32_t match_items(const uint32_t *items, uint32_t low, uint32_t high)
{
    static const uint32_t bits[32] = {
        0x1,       0x2,       0x4,       0x8,       0x10,       0x20,       0x40,       0x80,
        0x100,     0x200,     0x400,     0x800,     0x1000,     0x2000,     0x4000,     0x8000,
        0x10000,   0x20000,   0x40000,   0x80000,   0x100000,   0x200000,   0x400000,   0x800000,
        0x1000000, 0x2000000, 0x4000000, 0x8000000, 0x10000000, 0x20000000, 0x40000000, 0x80000000,
    };
    uint32_t matches = 0;
    for (size_t i = 0; i < 32; i++)
        matches |= bits[i] & -(uint32_t)(items[i] - low <= high - low);
    return matches;
}

/* Stores the indexes of the first `count` items that match as above, and returns their number. It reads up to 31 more.
 */
ALWAYS_INLINE size_t find_matching_items(const uint32_t *items, size_t count, uint32_t low, uint32_t high,
                                         uint32_t *indexes_ret)
{
    size_t match_count = 0;
    for (size_t start = 0; start < count; start += 32) {
        const uint32_t valid_bits = count - start < 32 ? (1U << (count - start)) - 1 : UINT32_MAX;
        for (uint32_t bits = match_items(items + start, low, high) & valid_bits; bits; bits &= bits - 1)
            indexes_ret[match_count++] = (uint32_t)start + (uint32_t)__builtin_ctz(bits);
    }
    return match_count;
}
