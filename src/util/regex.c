#include "util/regex.h"

#include <string.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static constexpr uint32_t HEAP_LIMIT_KIB = 8192;
/* Compiling to machine code costs about as much as this many interpreted matches. */
static constexpr uint64_t JIT_USE_THRESHOLD = 200;

struct compiled_pattern {
    pcre2_code *code;
    uint64_t use_count;
};

void regex_matcher_deinit(struct regex_matcher *matcher)
{
    for (size_t i = 0; i < matcher->compiled.capacity; i++) {
        const uint64_t key = matcher->compiled.entries[i].key;
        struct compiled_pattern *compiled = key ? map_find_pointer(&matcher->compiled, key) : nullptr;
        if (compiled)
            pcre2_code_free(compiled->code);
        free(compiled);
    }
    map_deinit(&matcher->compiled);
    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->limits);
    free(matcher->bounds);
    *matcher = (struct regex_matcher){};
}

static void reserve_groups(struct regex_matcher *matcher, uint32_t group_count)
{
    if (!matcher->limits)
        matcher->limits = pcre2_match_context_create(nullptr);
    if (matcher->limits) {
        pcre2_set_match_limit(matcher->limits, matcher->match_limit ?: REGEX_DEFAULT_MATCH_LIMIT);
        pcre2_set_heap_limit(matcher->limits, HEAP_LIMIT_KIB);
    }
    if (group_count <= matcher->group_capacity)
        return;
    pcre2_match_data_free(matcher->data);
    matcher->data = pcre2_match_data_create(group_count, nullptr);
    matcher->bounds = xreallocarray(matcher->bounds, group_count, 2 * sizeof *matcher->bounds);
    matcher->group_capacity = group_count;
}

bool regex_compile(struct regex_matcher *matcher, const char *pattern, struct error *error)
{
    if (map_find(&matcher->compiled, (uintptr_t)pattern))
        return true;
    int status;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED, 0, &status, &offset, nullptr);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(status, message, sizeof message);
        return FAIL(error, ERROR_INVALID_ARGUMENT, "bad pattern at offset %zu: %s", offset, (const char *)message);
    }
    uint32_t capture_count;
    pcre2_pattern_info(code, PCRE2_INFO_CAPTURECOUNT, &capture_count);
    reserve_groups(matcher, capture_count + 1);
    struct compiled_pattern *compiled = xcalloc(1, sizeof *compiled);
    compiled->code = code;
    map_put_pointer(&matcher->compiled, (uintptr_t)pattern, compiled);
    return true;
}

/* Returns nullptr for an invalid pattern, which PCRE2's functions then refuse with an error. */
static const pcre2_code *get_code(struct regex_matcher *matcher, const char *pattern)
{
    struct error error;
    struct compiled_pattern *compiled = map_find_pointer(&matcher->compiled, (uintptr_t)pattern);
    if (!compiled && regex_compile(matcher, pattern, &error))
        compiled = map_find_pointer(&matcher->compiled, (uintptr_t)pattern);
    if (compiled && ++compiled->use_count == JIT_USE_THRESHOLD)
        pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE);
    return compiled ? compiled->code : nullptr;
}

bool regex_match(struct regex_matcher *matcher, const char *pattern, const char *subject)
{
    if (!subject)
        return false;
    const pcre2_code *code = get_code(matcher, pattern);
    const size_t length = strlen(subject);
    int result = pcre2_match(code, (PCRE2_SPTR)subject, length, 0, 0, matcher->data, matcher->limits);
    /* The result must not depend on how often the pattern has been used. */
    if (result == PCRE2_ERROR_JIT_STACKLIMIT)
        result = pcre2_match(code, (PCRE2_SPTR)subject, length, 0, PCRE2_NO_JIT, matcher->data, matcher->limits);
    if (result <= 0) {
        if (result != PCRE2_ERROR_NOMATCH)
            matcher->failed_pattern = pattern;
        return false;
    }
    matcher->group_count = (size_t)result;
    memcpy(matcher->bounds, pcre2_get_ovector_pointer(matcher->data), matcher->group_count * 2 * sizeof(size_t));
    matcher->subject = subject;
    return true;
}

const char *regex_replace_all(struct regex_matcher *matcher, const char *pattern, const char *subject,
                              const char *replacement, struct arena *arena)
{
    if (!subject)
        return nullptr;
    const pcre2_code *code = get_code(matcher, pattern);
    size_t size = strlen(subject) + 1;
    /* An attempt that overflows the buffer sets `size` to what the next one needs. */
    for (int attempt = 0; code && attempt < 2; attempt++) {
        char *output = ARENA_NEW(arena, char, size);
        if (pcre2_substitute(code, (PCRE2_SPTR)subject, PCRE2_ZERO_TERMINATED, 0,
                             PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_OVERFLOW_LENGTH | PCRE2_SUBSTITUTE_UNSET_EMPTY |
                                 PCRE2_NO_JIT,
                             matcher->data, matcher->limits, (PCRE2_SPTR)replacement, PCRE2_ZERO_TERMINATED,
                             (PCRE2_UCHAR *)output, &size) >= 0)
            return output;
        if (size == PCRE2_UNSET || size <= strlen(subject))
            break;
    }
    matcher->failed_pattern = pattern;
    return subject;
}

bool regex_is_group_set(const struct regex_matcher *matcher, size_t group)
{
    return group < matcher->group_count && matcher->bounds[2 * group] != PCRE2_UNSET;
}

const char *regex_get_group_start(const struct regex_matcher *matcher, size_t group)
{
    return matcher->subject + (regex_is_group_set(matcher, group) ? matcher->bounds[2 * group] : 0);
}

const char *regex_get_group_end(const struct regex_matcher *matcher, size_t group)
{
    return matcher->subject + (regex_is_group_set(matcher, group) ? matcher->bounds[2 * group + 1] : 0);
}

char *regex_copy_group(const struct regex_matcher *matcher, size_t group, struct arena *arena)
{
    const char *start = regex_get_group_start(matcher, group), *end = regex_get_group_end(matcher, group);
    return end > start ? arena_strndup(arena, start, (size_t)(end - start)) : nullptr;
}

struct regex_named_group regex_get_named_group(struct regex_matcher *matcher, const char *pattern, size_t index)
{
    const pcre2_code *code = get_code(matcher, pattern);
    uint32_t count = 0, entry_size = 0;
    const uint8_t *table = nullptr;
    pcre2_pattern_info(code, PCRE2_INFO_NAMECOUNT, &count);
    if (index >= count)
        return (struct regex_named_group){};
    pcre2_pattern_info(code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(code, PCRE2_INFO_NAMETABLE, (void *)&table);
    /* An entry is a big-endian 16-bit group number, then the name. */
    const uint8_t *entry = table + index * entry_size;
    return (struct regex_named_group){(const char *)entry + 2, (size_t)entry[0] << 8 | entry[1]};
}
