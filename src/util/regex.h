/* PCRE2 patterns, each compiled on first use and cached. They match bytes, since text from a dump need not be UTF-8. */
#pragma once

#include "util/arena.h"
#include "util/error.h"
#include "util/map.h"

constexpr uint32_t REGEX_DEFAULT_MATCH_LIMIT = 100000;

/*
 * Starts as {}. It holds the groups of the last successful match. The cache is keyed by the address of the pattern, so
 * a pattern must stay unchanged for as long as the matcher is used.
 */
struct regex_matcher {
    uint32_t match_limit;       /* in backtracking steps; 0 selects the default. Set it before the first use. */
    const char *failed_pattern; /* the last one that was invalid or exceeded a limit, and so matched nothing */
    struct map compiled;
    struct pcre2_real_match_data_8 *data;
    struct pcre2_real_match_context_8 *limits;
    const char *subject;
    size_t *bounds; /* the start and end offsets of each group */
    size_t group_count, group_capacity;
};

void regex_matcher_deinit(struct regex_matcher *matcher);

/* Needed only to validate a user's pattern. */
[[nodiscard]] bool regex_compile(struct regex_matcher *matcher, const char *pattern, struct error *error);

/* A `subject` of nullptr matches nothing. */
bool regex_match(struct regex_matcher *matcher, const char *pattern, const char *subject);

/* Replaces every match; `replacement` may refer to groups as $1. Returns `subject`, which may be nullptr, on failure.
 */
const char *regex_replace_all(struct regex_matcher *matcher, const char *pattern, const char *subject,
                              const char *replacement, struct arena *arena);

/* Group 0 is the whole match. An unset group is empty, at the start of the subject. */
const char *regex_get_group_start(const struct regex_matcher *matcher, size_t group);
const char *regex_get_group_end(const struct regex_matcher *matcher, size_t group);
bool regex_is_group_set(const struct regex_matcher *matcher, size_t group);
/* Returns nullptr for a group that is unset or empty. */
char *regex_copy_group(const struct regex_matcher *matcher, size_t group, struct arena *arena);

struct regex_named_group {
    const char *name; /* valid until regex_matcher_deinit; nullptr if `index` is past the last */
    size_t group;
};
struct regex_named_group regex_get_named_group(struct regex_matcher *matcher, const char *pattern, size_t index);
