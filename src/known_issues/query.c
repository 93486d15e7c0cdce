#include "known_issues/query.h"

#include "util/regex.h"
#include "util/text.h"

#include <string.h>

static int compare_entries(const void *left, const void *right)
{
    const struct issue_entry *a = left, *b = right;
    return compare_u64(b->year.value, a->year.value) ?: strverscmp(b->url, a->url);
}

entry_list search_entries(const struct issue_index *index, j9t_texts phrases, struct arena *arena)
{
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    j9t_texts words = {};
    FOR_EACH(phrase, phrases) {
        char *rest = arena_strdup(arena, regex_replace_all(&matcher, ":(?=\\d)|[\"#]", *phrase, " ", arena));
        for (const char *word; (word = strsep(&rest, " \t\n"));)
            if (*word)
                PUSH(arena, words, word);
    }
    entry_list entries = {};
    FOR_EACH(line, index->lines) {
        bool has_words = true;
        FOR_EACH(word, words)
            has_words = has_words && line_contains_word(line, *word);
        struct issue_entry entry;
        if (has_words && parse_index_line(line, arena, &entry))
            PUSH(arena, entries, entry);
    }
    SORT(entries, compare_entries);
    return entries;
}

entry_list find_entries(const struct issue_index *index, const char *name, struct arena *arena)
{
    /* A link to a comment names its issue. */
    const char *start = name + (*name == '#');
    const char *key = arena_strndup(arena, start, strcspn(start, "#?"));
    const char *suffix = string_contains(key, "://") ? key : arena_printf(arena, "/%s", key);
    const entry_list candidates = search_entries(index, (j9t_texts){&suffix, 1}, arena);
    entry_list entries = {}, originals = {};
    FOR_EACH(entry, candidates) {
        if (ends_with(entry->url, suffix))
            PUSH(arena, entries, *entry);
        FOR_EACH(duplicate, entry->duplicates)
            if (ends_with(*duplicate, suffix))
                PUSH(arena, originals, *entry);
    }
    return entries.count ? entries : originals;
}
