#include "logs/prefilter.h"
#include "support/suite.h"
#include "util/arena.h"

#include <string.h>

static void check_key_at(const struct prefilter *prefilter, const char *key, size_t offset, size_t tail_length)
{
    const size_t length = strlen(key), size = offset + length + tail_length;
    char *text = memset(xcalloc(size, 1), 'x', size);
    memcpy(text + offset, key, length); /* NOLINT(bugprone-not-null-terminated-result) */
    ck_assert_ptr_eq(prefilter_find(prefilter, text, text + size), text + offset);
    ck_assert_ptr_null(prefilter_find(prefilter, text + offset + 1, text + size));
    ck_assert_ptr_null(prefilter_find(prefilter, text, text + offset + length - 1));
    free(text);
}

START_TEST(key_is_found_at_every_offset_and_only_whole)
{
    static const char *const keys[] = {"JVMDUMP039I", "JVMDUMP055I", "a long key WITH_A_WINDOW in the middle", nullptr};
    struct prefilter *prefilter = xcalloc(1, sizeof *prefilter);
    prefilter_add_keys(prefilter, keys);
    for (const char *const *key = keys; *key; key++) {
        for (size_t offset = 0; offset < 64; offset++) {
            check_key_at(prefilter, *key, offset, 0);
            check_key_at(prefilter, *key, offset, 5000);
            check_key_at(prefilter, *key, 4060 + offset, 0);
            check_key_at(prefilter, *key, 4060 + offset, 5000);
        }
    }
    free(prefilter);
}
END_TEST

SUITE("prefilter", key_is_found_at_every_offset_and_only_whole)
