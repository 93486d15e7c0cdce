/* Whether two fingerprints are of one bug. */
#include "fingerprint/fingerprint.h"

#include "util/text.h"

static const char *const key_names[KEY_COUNT] = {
    [KEY_RUN] = "fingerprint",
    [KEY_BUG] = "bug",
    [KEY_SITE] = "site",
    [KEY_FUNCTION] = "function",
    [KEY_ASSERTION] = "assertion",
    [KEY_METHOD] = "method",
    [KEY_JAVA_FRAME] = "java-frame",
    [KEY_OUTLINE] = "outline",
};

bool is_identifying_key(enum match_key key)
{
    return key_names[key] != nullptr;
}

static enum j9t_answer compare_strings(const char *a, const char *b)
{
    if (!a || !b)
        return J9T_UNKNOWN;
    return string_equals(a, b) ? J9T_YES : J9T_NO;
}

static bool is_same_build(const struct fingerprint *a, const struct fingerprint *b)
{
    if (a->build_id && b->build_id)
        return string_equals(a->build_id, b->build_id);
    return compare_strings(a->jdk_build, b->jdk_build) == J9T_YES ||
           (a->function_start && a->function_start == b->function_start);
}

/* Code moves between builds. A name then has to show that the two offsets are one place. */
static const char *match_different_sites(const struct fingerprint *a, const struct fingerprint *b)
{
    if (is_same_build(a, b))
        return nullptr;
    const enum j9t_answer is_same_function = compare_strings(a->keys[KEY_FUNCTION], b->keys[KEY_FUNCTION]);
    if (is_same_function != J9T_UNKNOWN)
        return is_same_function == J9T_YES ? key_names[KEY_FUNCTION] : nullptr;
    const bool is_rebuilt_library = a->build_id && b->build_id && !a->is_in_jdk;
    return is_rebuilt_library && compare_strings(a->keys[KEY_JAVA_FRAME], b->keys[KEY_JAVA_FRAME]) == J9T_YES
               ? key_names[KEY_JAVA_FRAME]
               : nullptr;
}

static const char *match_keys(const struct fingerprint *a, const struct fingerprint *b)
{
    for (enum match_key key = 0; key < KEY_COUNT; key++) {
        const enum j9t_answer is_equal = compare_strings(a->keys[key], b->keys[key]);
        if (is_equal == J9T_NO)
            return key == KEY_SITE ? match_different_sites(a, b) : nullptr;
        /* One offset may be in different functions of different builds. */
        if (is_equal == J9T_YES && key == KEY_SITE && !is_same_build(a, b) &&
            compare_strings(a->keys[KEY_FUNCTION], b->keys[KEY_FUNCTION]) == J9T_NO)
            return nullptr;
        if (is_equal == J9T_YES && is_identifying_key(key))
            return key_names[key];
    }
    return nullptr;
}

const char *match_fingerprints(const struct fingerprint *a, const struct fingerprint *b)
{
    const char *evidence = string_equals(a->family, b->family) ? match_keys(a, b) : nullptr;
    return evidence && string_equals(a->identity, b->identity) ? "fingerprint" : evidence;
}
