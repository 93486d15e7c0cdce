/* Searches for many fixed strings at once, and hashes only one position in eight of the text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

constexpr size_t MIN_KEY_LENGTH = 11;
constexpr size_t MAX_KEY_COUNT = 255;
constexpr size_t PREFILTER_SLOT_COUNT = 1 << 15;

/* Starts as {}. Each key is searched for by a window of MIN_KEY_LENGTH bytes. The tables are indexed by hashes. */
struct prefilter {
    bool is_gram[PREFILTER_SLOT_COUNT];       /* of 4 bytes of a window */
    uint8_t long_grams[PREFILTER_SLOT_COUNT]; /* a bit set, of 8 bytes */
    uint8_t last_key[PREFILTER_SLOT_COUNT];   /* of a whole window: an index into `keys`, or 0 */
    struct prefilter_key {
        const char *text;
        uint8_t length, window_offset;
        uint8_t previous; /* the index of another key with the same hash, or 0 */
    } keys[1 + MAX_KEY_COUNT];
    size_t key_count;
};

/* `keys` ends with nullptr, and may be nullptr. The strings are not copied. It aborts if one breaks a limit above. */
void prefilter_add_keys(struct prefilter *prefilter, const char *const *keys);

/* Returns the first key that lies wholly between `start` and `end`, or nullptr. */
const char *prefilter_find(const struct prefilter *prefilter, const char *start, const char *end);
