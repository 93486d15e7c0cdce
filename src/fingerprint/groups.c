#include "fingerprint/groups.h"

#include "model/hang_ids.h"
#include "model/incident.h"

#include <string.h>

struct ranked_incident {
    const struct fingerprint *fingerprint;
    size_t index;
    uint64_t detail; /* how much is known about it */
    size_t group;
};

/* The incidents with one identity, the most detailed first. */
typedef LIST(struct ranked_incident *) bucket;
typedef LIST(bucket) bucket_list;

static uint64_t rank_detail(const struct j9t_incident *incident, const struct fingerprint *fingerprint)
{
    uint64_t key_count = fingerprint->keys[KEY_BUG] ? KEY_COUNT : 0;
    for (size_t i = KEY_BUG; i < KEY_COUNT; i++)
        key_count += fingerprint->keys[i] != nullptr;
    return key_count << 3 | (get_cause(incident) ? 4U : 0) | (has_source_kind(incident, J9T_SOURCE_CORE) ? 2U : 0) |
           (is_partial_incident(incident) ? 0 : 1U);
}

static int compare_detail(const void *first, const void *second)
{
    const struct ranked_incident *a = *(struct ranked_incident *const *)first;
    const struct ranked_incident *b = *(struct ranked_incident *const *)second;
    const int order = compare_u64(b->detail, a->detail) ?: strcmp(a->fingerprint->identity, b->fingerprint->identity);
    return order ?: compare_u64(a->index, b->index);
}

static bucket_list sort_into_buckets(struct arena *arena, struct ranked_incident *incidents, size_t count)
{
    bucket sorted = {};
    for (size_t i = 0; i < count; i++)
        PUSH(arena, sorted, &incidents[i]);
    SORT(sorted, compare_detail);
    SCOPED(string_map_deinit) struct string_map by_identity = {};
    bucket_list buckets = {};
    FOR_EACH(incident, sorted) {
        uint64_t *slot = string_map_slot(&by_identity, (*incident)->fingerprint->identity);
        if (!*slot || !buckets.count) {
            PUSH(arena, buckets, (bucket){});
            *slot = buckets.count;
        }
        PUSH(arena, buckets.items[*slot - 1], *incident);
    }
    return buckets;
}

/*
 * Matching is not transitive: a log may fit two cores that differ. So a bucket is compared only with those that started
 * a group, and stays alone if it fits several.
 */
static void assign_groups(struct grouping *grouping, bucket_list buckets, struct arena *arena)
{
    SCOPED(fingerprint_index_deinit) struct fingerprint_index representatives = {};
    FOR_EACH(members, buckets) {
        struct index_match match = {};
        FOR_EACH(member, *members)
            fingerprint_index_find(&representatives, (*member)->fingerprint, &match);
        const bool joins_group = match.evidence && !match.is_ambiguous;
        FOR_EACH(member, *members) {
            (*member)->group = joins_group ? match.group : grouping->groups.count;
            if (!match.evidence)
                fingerprint_index_add(&representatives, (*member)->fingerprint, (*member)->group);
        }
        if (!joins_group)
            PUSH(arena, grouping->groups, (struct incident_group){.example = members->items[0]->index});
    }
}

/* Each incident needs evidence of its own: one that merely resembles a known incident of this run is new. */
static const char *match_baseline(const struct incident_group *group, const struct report_contents *contents,
                                  const struct fingerprint *fingerprints, const struct fingerprint_index *baseline)
{
    const char *evidence = nullptr;
    FOR_EACH(index, group->incidents) {
        struct index_match match = {};
        fingerprint_index_find(baseline, &fingerprints[*index], &match);
        if (!match.evidence || contents->incidents.items[*index].incident.failure.kind == J9T_FAILURE_UNDETERMINED)
            return nullptr;
        evidence = *index == group->example ? match.evidence : evidence;
    }
    return evidence;
}

static int compare_groups(const void *first, const void *second)
{
    const struct incident_group *a = first, *b = second;
    int order = compare_u64(b->is_failure, a->is_failure);
    order = order ?: compare_u64(b->is_hang, a->is_hang);
    order = order ?: compare_u64(a->known_by != nullptr, b->known_by != nullptr);
    order = order ?: compare_u64(b->incidents.count, a->incidents.count);
    return order ?: compare_u64(a->example, b->example);
}

struct grouping group_incidents(const struct report_contents *contents, const struct fingerprint_index *baseline)
{
    struct arena *arena = contents->arena;
    const size_t count = contents->incidents.count;
    SCOPED(normalizer_deinit) struct normalizer normalizer = {.arena = arena};
    struct grouping grouping = {.fingerprints = ARENA_NEW(arena, struct fingerprint, count)};
    struct ranked_incident *ranked = ARENA_NEW(arena, struct ranked_incident, count);
    for (size_t i = 0; i < count; i++) {
        const struct j9t_incident *incident = &contents->incidents.items[i].incident;
        grouping.fingerprints[i] = compute_fingerprint(&normalizer, incident);
        ranked[i] =
            (struct ranked_incident){&grouping.fingerprints[i], i, rank_detail(incident, &grouping.fingerprints[i]), 0};
    }
    assign_groups(&grouping, sort_into_buckets(arena, ranked, count), arena);
    for (size_t i = 0; grouping.groups.items && i < count; i++) {
        struct incident_group *group = &grouping.groups.items[ranked[i].group];
        PUSH(arena, group->incidents, i);
        group->is_failure = contents->incidents.items[i].incident.failure.kind != J9T_FAILURE_NONE;
        group->is_hang = !group->is_failure && find_primary_hang(&contents->incidents.items[i].incident);
    }
    FOR_EACH(group, grouping.groups)
        group->known_by = baseline ? match_baseline(group, contents, grouping.fingerprints, baseline) : nullptr;
    SORT(grouping.groups, compare_groups);
    return grouping;
}
