#include "logs/prefilter.h"

#include <stdlib.h>
#include <string.h>

/* Wherever a window lies, one of its grams starts at a multiple of the stride. */
constexpr size_t GRAM_LENGTH = 4;
constexpr size_t STRIDE = MIN_KEY_LENGTH - GRAM_LENGTH + 1;
constexpr size_t BLOCK_SIZE = 64 * STRIDE;

static size_t hash_gram(const char *text)
{
    uint32_t gram;
    memcpy(&gram, text, sizeof gram);
    const uint32_t product = gram * UINT32_C(2654435761);
    return product / (UINT32_MAX / PREFILTER_SLOT_COUNT + 1);
}

static size_t hash_long_gram(const char *text)
{
    uint64_t gram;
    memcpy(&gram, text, sizeof gram);
    return (gram * UINT64_C(0x9e3779b97f4a7c15)) / (UINT64_MAX / (8 * PREFILTER_SLOT_COUNT) + 1);
}

static bool has_long_gram(const struct prefilter *prefilter, const char *text)
{
    const size_t hash = hash_long_gram(text);
    return prefilter->long_grams[hash / 8] >> hash % 8 & 1;
}

static size_t hash_window(const char *text)
{
    return hash_gram(text) ^ hash_gram(text + MIN_KEY_LENGTH - GRAM_LENGTH);
}

/* Estimates how often the gram occurs in an application's log. */
static size_t rate_gram(const char *gram)
{
    static const char common_text[] =
        "Exception AssertionError failed at in of the java.lang. value process address state ";
    if (memmem(common_text, sizeof common_text, gram, GRAM_LENGTH))
        return 4;
    return strspn(gram, " abcdefghijklmnopqrstuvwxyz") >= GRAM_LENGTH;
}

/* Returns the offset of the window whose grams are the rarest. */
static size_t choose_window(const char *key, size_t length)
{
    size_t best_offset = 0, best_rate = SIZE_MAX, rate = 0;
    for (size_t last = 0; last + GRAM_LENGTH <= length; last++) {
        rate += rate_gram(key + last) - (last >= STRIDE ? rate_gram(key + last - STRIDE) : 0);
        if (last + 1 >= STRIDE && rate < best_rate) {
            best_offset = last + 1 - STRIDE;
            best_rate = rate;
        }
    }
    return best_offset;
}

void prefilter_add_keys(struct prefilter *prefilter, const char *const *keys)
{
    for (; keys && *keys; keys++) {
        const size_t length = strlen(*keys);
        if (length < MIN_KEY_LENGTH || length > UINT8_MAX || prefilter->key_count == MAX_KEY_COUNT)
            abort();
        const size_t window_offset = choose_window(*keys, length);
        const char *window = *keys + window_offset;
        for (size_t offset = 0; offset < STRIDE; offset++)
            prefilter->is_gram[hash_gram(window + offset)] = true;
        for (size_t offset = 0; offset < GRAM_LENGTH; offset++)
            prefilter->long_grams[hash_long_gram(window + offset) / 8] |=
                (uint8_t)(1U << hash_long_gram(window + offset) % 8);
        uint8_t *last_key = &prefilter->last_key[hash_window(window)];
        prefilter->keys[++prefilter->key_count] =
            (struct prefilter_key){*keys, (uint8_t)length, (uint8_t)window_offset, *last_key};
        *last_key = (uint8_t)prefilter->key_count;
    }
}

static const char *match_window(const struct prefilter *prefilter, const char *window, const char *start,
                                const char *end)
{
    for (size_t i = prefilter->last_key[hash_window(window)]; i; i = prefilter->keys[i].previous) {
        const struct prefilter_key *key = &prefilter->keys[i];
        if (window - start >= key->window_offset && end - window >= key->length - key->window_offset &&
            memcmp(window - key->window_offset, key->text, key->length) == 0)
            return window - key->window_offset;
    }
    return nullptr;
}

/* Tries each window that contains the gram. */
[[gnu::noinline]] static const char *match_gram(const struct prefilter *prefilter, const char *gram, const char *start,
                                                const char *end)
{
    const char *found = nullptr;
    const size_t distance = (size_t)(gram - start);
    for (const char *window = gram - (distance < STRIDE ? distance : STRIDE - 1);
         !found && window <= gram && (size_t)(end - window) >= MIN_KEY_LENGTH; window++)
        found = match_window(prefilter, window, start, end);
    return found;
}

/* A window that contains a gram also contains the 4 bytes before it or the 4 bytes after it. */
static bool is_in_long_gram(const struct prefilter *prefilter, const char *gram)
{
    return has_long_gram(prefilter, gram - GRAM_LENGTH) || has_long_gram(prefilter, gram);
}

const char *prefilter_find(const struct prefilter *prefilter, const char *start, const char *end)
{
    if ((size_t)(end - start) < MIN_KEY_LENGTH)
        return nullptr;
    /* The first window contains this gram, and every gram has 4 bytes before it. */
    const char *block = start + STRIDE - 1, *found = nullptr;
    /* Common words make grams match too often for a branch to be predicted, so matches are first collected. */
    for (; !found && (size_t)(end - block) >= BLOCK_SIZE + GRAM_LENGTH; block += BLOCK_SIZE) {
        uint64_t matches = 0; /* a bit for each gram */
#pragma GCC unroll 64
        for (size_t at = BLOCK_SIZE; at; at -= STRIDE)
            matches = 2 * matches + prefilter->is_gram[hash_gram(block + at - STRIDE)];
        for (; !found && matches; matches &= matches - 1) {
            const char *gram = block + STRIDE * (size_t)__builtin_ctzll(matches);
            if (is_in_long_gram(prefilter, gram))
                found = match_gram(prefilter, gram, start, end);
        }
    }
    for (size_t at = 0; !found && at + GRAM_LENGTH <= (size_t)(end - block); at += STRIDE)
        if (prefilter->is_gram[hash_gram(block + at)])
            found = match_gram(prefilter, block + at, start, end);
    return found;
}
