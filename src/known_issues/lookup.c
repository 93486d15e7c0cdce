#include "known_issues/lookup.h"

#include "known_issues/site.h"
#include "known_issues/words.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Bounds the parsing for one failure. Evidence that more entries share than this identifies none of them. */
constexpr size_t MAX_SELECTED_COUNT = 48;
constexpr double URL_WEIGHT = 1000;
constexpr double ASSERTION_WEIGHT = 4;
constexpr double INNERMOST_FRAME_WEIGHT = 4;
constexpr double MIN_LINE_SCORE = 0.3;

struct query_key {
    uint32_t hash;
    double weight;
    size_t entry_count, last_visit;
};

struct query {
    struct arena *arena;
    struct map key_indexes; /* from a hash to its index in `keys`, counted from 1 */
    LIST(struct query_key) keys;
    size_t visit_count;        /* of lines, so that a key that repeats on one counts once */
    bool is_possible[1 << 12]; /* by the low bits of a hash: it spares most lookups in the map */
};

struct ranked_line {
    size_t index;
    double score;
};

static void add_key(struct query *query, struct word text, double weight)
{
    const uint32_t hash = hash_index_key(text.start, text.length);
    uint64_t *index = map_slot(&query->key_indexes, hash);
    if (!*index) {
        PUSH(query->arena, query->keys, (struct query_key){.hash = hash, .weight = weight});
        *index = query->keys.count;
        query->is_possible[hash % COUNT_OF(query->is_possible)] = true;
    }
}

static void add_string_key(struct query *query, const char *text, double weight)
{
    if (text && strcmp(text, UNNAMED_FRAME) != 0)
        add_key(query, (struct word){text, strlen(text)}, weight);
}

static void add_stack_keys(struct query *query, j9t_texts frames, double weight)
{
    for (size_t i = 0; i < frames.count; i++)
        add_string_key(query, frames.items[i], weight / (double)(i + 1));
}

static void add_word_keys(struct query *query, const char *text)
{
    const char *end = text ? text + strlen(text) : nullptr;
    FOR_EACH_WORD(word, text, end)
    add_key(query, word, 2);
}

static void add_site_keys(struct query *query, const struct issue_site *site)
{
    struct arena *arena = query->arena;
    add_string_key(query, site->assertion.file, ASSERTION_WEIGHT);
    add_stack_keys(query, site->frames, INNERMOST_FRAME_WEIGHT);
    add_stack_keys(query, site->offsets, INNERMOST_FRAME_WEIGHT);
    add_stack_keys(query, site->java_frames, 2);
    add_string_key(query, site->compiling, 2);
    add_string_key(query, site->module, 0.5);
    add_string_key(query, site->build.release, 0.5);
    add_string_key(query, site->build.platform, 0.2);
    if (site->vm_state.value)
        add_string_key(query, arena_printf(arena, "0x%08" PRIx64, site->vm_state.value), 1);
    if (site->fault_address.value)
        add_string_key(query, arena_printf(arena, "0x%" PRIx64, site->fault_address.value), 1);
    if (site->assertion.line.known)
        add_string_key(query, arena_printf(arena, "%" PRIu64, site->assertion.line.value), 1);
    add_word_keys(query, site->assertion.condition);
    FOR_EACH(message, site->messages)
        add_word_keys(query, *message);
}

static size_t get_first_key_index(const struct issue_index *index, size_t line)
{
    return line ? index->lines.items[line - 1].end_key : 0;
}

/* Returns the weights of the query's keys that the line has, and counts the line for each. */
static double score_line(struct query *query, const struct issue_index *index, size_t line)
{
    double score = 0;
    query->visit_count++;
    for (size_t i = get_first_key_index(index, line); i < index->lines.items[line].end_key; i++) {
        const uint32_t hash = index->keys[i];
        const uint64_t *found =
            query->is_possible[hash % COUNT_OF(query->is_possible)] ? map_find(&query->key_indexes, hash) : nullptr;
        struct query_key *key = found ? &query->keys.items[*found - 1] : nullptr;
        if (!key || key->last_visit == query->visit_count)
            continue;
        key->last_visit = query->visit_count;
        key->entry_count++;
        score += key->weight;
    }
    return score;
}

static double compute_rarity(uint64_t entry_count)
{
    return 1 / (1 + log((double)max_u64(entry_count, 1)) / 2);
}

/* Keeps `best` in descending order. */
static void insert_ranked_line(struct ranked_line best[static MAX_SELECTED_COUNT], struct ranked_line line)
{
    size_t position = MAX_SELECTED_COUNT;
    while (position && best[position - 1].score < line.score)
        position--;
    if (position == MAX_SELECTED_COUNT)
        return;
    memmove(&best[position + 1], &best[position], (MAX_SELECTED_COUNT - 1 - position) * sizeof *best);
    best[position] = line;
}

/* An import records no fixes, so its copy of a built-in issue takes them from that. A line's first key is its URL. */
static void add_built_in_facts(const struct issue_index *index, struct issue_entry *entry, struct arena *arena)
{
    const uint32_t key = hash_index_key(entry->url, strlen(entry->url));
    for (size_t i = 0; i < index->lines.count && !index->files.items[index->lines.items[i].file_index].path; i++) {
        struct issue_entry built_in;
        if (index->keys[get_first_key_index(index, i)] == key &&
            parse_index_line(&index->lines.items[i], arena, &built_in) && string_equals(built_in.url, entry->url))
            mapping_fill_unknown(&issue_entry_mapping, entry, &built_in, arena);
    }
}

struct lookup_result look_up_entries(const struct issue_index *index, site_list sites, j9t_texts urls,
                                     struct arena *arena)
{
    struct query query = {.arena = arena};
    FOR_EACH(url, urls)
        add_string_key(&query, *url, URL_WEIGHT);
    FOR_EACH(site, sites)
        add_site_keys(&query, site);
    /* The first pass finds how rare each key is. */
    for (size_t line = 0; line < index->lines.count; line++)
        score_line(&query, index, line);
    struct lookup_result result = {};
    FOR_EACH(key, query.keys) {
        *map_slot(&result.entry_counts, key->hash) = key->entry_count;
        key->weight *= compute_rarity(key->entry_count);
    }
    struct ranked_line best[MAX_SELECTED_COUNT] = {};
    for (size_t line = 0; line < index->lines.count; line++) {
        const double score = score_line(&query, index, line);
        if (score >= MIN_LINE_SCORE)
            insert_ranked_line(best, (struct ranked_line){line, score});
    }
    map_deinit(&query.key_indexes);
    for (size_t i = 0; i < MAX_SELECTED_COUNT && best[i].score > 0; i++) {
        const struct index_line *line = &index->lines.items[best[i].index];
        struct selected_entry selected = {.index_path = index->files.items[line->file_index].path};
        if (!parse_index_line(line, arena, &selected.entry))
            continue;
        if (selected.index_path)
            add_built_in_facts(index, &selected.entry, arena);
        PUSH(arena, result.entries, selected);
    }
    return result;
}

void lookup_result_deinit(struct lookup_result *result)
{
    map_deinit(&result->entry_counts);
}

double get_rarity(const struct lookup_result *result, const char *text, size_t length)
{
    const uint64_t *count = map_find(&result->entry_counts, hash_index_key(text, length));
    return compute_rarity(count ? *count : 1);
}
