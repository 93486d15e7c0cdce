#include "fingerprint/index.h"

#include <inttypes.h>

/* Keeps the work linear where thousands of different bugs share a weak key. */
static constexpr size_t MAX_CANDIDATE_COUNT = 256;
/* The identity, and then each match key. */
static constexpr size_t LOOKUP_KEY_COUNT = 1 + KEY_COUNT;

void fingerprint_index_deinit(struct fingerprint_index *index)
{
    string_map_deinit(&index->list_by_key);
    string_map_deinit(&index->seen);
    arena_deinit(&index->arena);
}

static const char *format_lookup_key(struct arena *arena, const struct fingerprint *fingerprint, size_t key_index)
{
    if (key_index == 0)
        return arena_printf(arena, "= %s", fingerprint->identity);
    const enum match_key key = (enum match_key)(key_index - 1);
    return fingerprint->keys[key] && is_identifying_key(key)
               ? arena_printf(arena, "%d %s %s", key, fingerprint->family, fingerprint->keys[key])
               : nullptr;
}

/* Returns false if `index` has an equal fingerprint already. */
static bool mark_seen(struct fingerprint_index *index, const struct fingerprint *fingerprint, struct arena *scratch)
{
    const char *text = arena_printf(scratch, "%s\n%s\n%s\n%" PRIx64, fingerprint->identity, fingerprint->build_id ?: "",
                                    fingerprint->jdk_build ?: "", fingerprint->function_start);
    for (size_t i = 0; i < KEY_COUNT; i++)
        if (fingerprint->keys[i])
            text = arena_printf(scratch, "%s\n%zu %s", text, i, fingerprint->keys[i]);
    if (string_map_find(&index->seen, text))
        return false;
    string_map_slot(&index->seen, arena_strdup(&index->arena, text));
    return true;
}

static const struct indexed_fingerprint *copy_entry(struct arena *arena, const struct fingerprint *source, size_t group)
{
    struct indexed_fingerprint *entry = ARENA_NEW(arena, struct indexed_fingerprint, 1);
    *entry = (struct indexed_fingerprint){*source, group};
    struct fingerprint *copy = &entry->fingerprint;
    copy->text = nullptr;
    copy->identity = arena_strdup(arena, source->identity);
    copy->family = arena_strdup(arena, source->family);
    copy->build_id = arena_strdup(arena, source->build_id);
    copy->jdk_build = arena_strdup(arena, source->jdk_build);
    for (size_t i = 0; i < KEY_COUNT; i++)
        copy->keys[i] = arena_strdup(arena, source->keys[i]);
    return entry;
}

void fingerprint_index_add(struct fingerprint_index *index, const struct fingerprint *fingerprint, size_t group)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    if (!mark_seen(index, fingerprint, &scratch))
        return;
    const struct indexed_fingerprint *entry = copy_entry(&index->arena, fingerprint, group);
    for (size_t key_index = 0; key_index < LOOKUP_KEY_COUNT; key_index++) {
        const char *key = format_lookup_key(&scratch, fingerprint, key_index);
        if (!key)
            continue;
        uint64_t *slot = string_map_find(&index->list_by_key, key);
        if (!slot || !index->lists.items) {
            PUSH(&index->arena, index->lists, (candidate_list){});
            slot = string_map_slot(&index->list_by_key, arena_strdup(&index->arena, key));
            *slot = index->lists.count;
        }
        candidate_list *list = &index->lists.items[*slot - 1];
        if (list->count < MAX_CANDIDATE_COUNT)
            PUSH(&index->arena, *list, entry);
    }
}

void fingerprint_index_find(const struct fingerprint_index *index, const struct fingerprint *fingerprint,
                            struct index_match *match)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    bool is_found = false;
    for (size_t key_index = 0; index->lists.items && key_index < LOOKUP_KEY_COUNT && !is_found; key_index++) {
        const char *key = format_lookup_key(&scratch, fingerprint, key_index);
        const uint64_t *slot = key ? string_map_find(&index->list_by_key, key) : nullptr;
        if (!slot)
            continue;
        FOR_EACH(candidate, index->lists.items[*slot - 1]) {
            const char *evidence = match_fingerprints(fingerprint, &(*candidate)->fingerprint);
            if (!evidence)
                continue;
            is_found = true;
            if (!match->evidence)
                *match = (struct index_match){evidence, (*candidate)->group, false};
            match->is_ambiguous |= match->group != (*candidate)->group;
        }
    }
}
