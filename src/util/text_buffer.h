/* A growing byte buffer with inline appends, for listings of millions of lines where printf would dominate. */
#pragma once

#include "util/arena.h"

#include <endian.h>
#include <string.h>

/* Starts as {0}. The bytes have no NUL at their end. `length` may be lowered. */
struct text_buffer {
    char *bytes;
    size_t length, capacity;
};

static inline void text_buffer_deinit(struct text_buffer *buffer)
{
    free(buffer->bytes);
}

/* Adds `length` uninitialized bytes, and returns their address. */
ALWAYS_INLINE char *text_buffer_extend(struct text_buffer *buffer, size_t length)
{
    if (UNLIKELY(length >= buffer->capacity - buffer->length)) {
        buffer->capacity = 2 * (buffer->length + length) + 1;
        buffer->bytes = xreallocarray(buffer->bytes, buffer->capacity, 1);
    }
    buffer->length += length;
    return buffer->bytes + buffer->length - length;
}

ALWAYS_INLINE void append_bytes(struct text_buffer *buffer, const void *bytes, size_t length)
{
    memcpy(text_buffer_extend(buffer, length), bytes, length);
}

ALWAYS_INLINE void append_string(struct text_buffer *buffer, const char *text)
{
    append_bytes(buffer, text, strlen(text));
}

/* Writes the last `digit_count` decimal digits of `value`. */
ALWAYS_INLINE void write_decimal_digits(char *digits_ret, size_t digit_count, uint64_t value)
{
#pragma GCC unroll 6
    for (size_t i = digit_count; i-- > 0; value /= 10)
        digits_ret[i] = (char)('0' + value % 10);
}

ALWAYS_INLINE void append_decimal(struct text_buffer *buffer, uint64_t value)
{
    size_t digit_count = 1;
    for (uint64_t rest = value; rest >= 10; rest /= 10)
        digit_count++;
    write_decimal_digits(text_buffer_extend(buffer, digit_count), digit_count, value);
}

/* Spreads the eight nibbles of `value` over eight bytes, and converts them all at once. */
ALWAYS_INLINE void write_hex_digits(char digits_ret[static 8], uint32_t value)
{
    constexpr uint64_t ONES = 0x0101010101010101;
    uint64_t nibbles = (value | (uint64_t)value << 16) & 0x0000ffff0000ffff;
    nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
    nibbles = (nibbles | nibbles << 4) & 0xf * ONES;
    const uint64_t is_letter = (nibbles + 6 * ONES) >> 4 & ONES;
    const uint64_t digits = htobe64(nibbles + '0' * ONES + is_letter * ('a' - '0' - 10));
    memcpy(digits_ret, &digits, sizeof digits);
}

/* Appends lower-case digits, padded with zeros to `min_digit_count`, which is from 1 to 16. */
ALWAYS_INLINE void append_hex(struct text_buffer *buffer, uint64_t value, size_t min_digit_count)
{
    const size_t unused_count = min_u64((size_t)__builtin_clzll(value | 1) / 4, 16 - min_digit_count);
    char *digits = text_buffer_extend(buffer, 16);
    value <<= 4 * unused_count;
    write_hex_digits(digits, (uint32_t)(value >> 32));
    write_hex_digits(digits + 8, (uint32_t)value);
    buffer->length -= unused_count;
}
