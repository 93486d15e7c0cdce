#include "correlate/cluster.h"

#include "correlate/match.h"
#include "util/text.h"

#include <j9triage/threads.h>
#include <string.h>
#include <xxhash.h>

/* These keep the work linear. Among more candidates, a weak key would single out none. */
static constexpr size_t MAX_CANDIDATE_COUNT = 64;
static constexpr size_t MAX_COMPARED_COUNT = 32;
static constexpr size_t MAX_KEY_COUNT = 16;

enum key_kind : uint8_t { KEY_DUMP_STAMP, KEY_START_TIME, KEY_PID, KEY_DUMPED_PID, KEY_DIRECTORY, KEY_NAMED };

struct correlation_keys {
    uint64_t hashes[MAX_KEY_COUNT];
    size_t count;
};

void correlator_deinit(struct correlator *correlator)
{
    map_deinit(&correlator->bucket_by_key);
}

static size_t get_directory_length(const char *path, size_t length)
{
    while (length && path[length - 1] != '/' && path[length - 1] != '!')
        length--;
    return length;
}

uint64_t hash_directory(const char *path)
{
    return XXH3_64bits(path, get_directory_length(path, strlen(path)));
}

static void add_key(struct correlation_keys *keys, enum key_kind kind, uint64_t first, uint64_t second)
{
    const uint64_t parts[] = {kind, first, second};
    if (keys->count < MAX_KEY_COUNT)
        keys->hashes[keys->count++] = XXH3_64bits(parts, sizeof parts);
}

static struct correlation_keys get_correlation_keys(const struct record *record)
{
    struct correlation_keys keys = {0};
    add_key(&keys, KEY_DIRECTORY, hash_directory(get_source_path(record)), 0);
    if (record->is_named)
        add_key(&keys, KEY_NAMED, 0, 0);
    if (get_zoneless_start_ms(record).known)
        add_key(&keys, KEY_START_TIME, get_zoneless_start_ms(record).value, 0);
    if (record->incident.vm.pid.known)
        add_key(&keys, KEY_PID, record->incident.vm.pid.value, 0);
    if (get_dumped_pid(record).known)
        add_key(&keys, KEY_DUMPED_PID, get_dumped_pid(record).value, 0);
    FOR_EACH(stamp, record->stamps) {
        if (stamp == record->stamps.items || stamp->time != stamp[-1].time)
            add_key(&keys, KEY_DUMP_STAMP, stamp->pid, stamp->time);
    }
    return keys;
}

static void add_record(struct correlator *correlator, struct jvm_files *jvm, struct record *record)
{
    record->jvm = jvm;
    PUSH(correlator->arena, jvm->records, record);
    const struct correlation_keys keys = get_correlation_keys(record);
    for (size_t i = 0; i < keys.count; i++) {
        uint64_t *slot = map_slot(&correlator->bucket_by_key, keys.hashes[i]);
        if (!*slot) {
            PUSH(correlator->arena, correlator->buckets, (jvm_list){0});
            *slot = correlator->buckets.count;
        }
        jvm_list *bucket = &correlator->buckets.items[*slot - 1];
        if (!bucket->count || bucket->items[bucket->count - 1] != jvm)
            PUSH(correlator->arena, *bucket, jvm);
    }
}

static bool is_same_directory(const struct record *a, const struct record *b)
{
    return (a->is_named && b->is_named) || hash_directory(get_source_path(a)) == hash_directory(get_source_path(b));
}

/* Returns the best match between their records, unless any pair conflicts. Files of one kind need a strong match. */
static enum jvm_match match_jvms(const struct jvm_files *one, const struct jvm_files *other)
{
    enum jvm_match best = MATCH_UNKNOWN;
    bool share_kind = false;
    for (size_t i = 0; i < min_u64(one->records.count, MAX_COMPARED_COUNT); i++) {
        for (size_t j = 0; j < min_u64(other->records.count, MAX_COMPARED_COUNT); j++) {
            const struct record *a = one->records.items[i], *b = other->records.items[j];
            const enum jvm_match match = match_records(a, b);
            if (match == MATCH_CONFLICT)
                return MATCH_CONFLICT;
            if (match > best && (match == MATCH_SAME_JVM || is_same_directory(a, b)))
                best = match;
            share_kind |= get_source_kind(a) == get_source_kind(b);
        }
    }
    if (best == MATCH_WEAK && share_kind)
        return MATCH_UNKNOWN;
    return best;
}

static jvm_list find_candidates(const struct correlator *correlator, const struct jvm_files *jvm,
                                enum jvm_match expected, struct arena *arena)
{
    jvm_list found = {0};
    SCOPED(map_deinit) struct map seen = {0};
    for (size_t r = 0; r < min_u64(jvm->records.count, MAX_COMPARED_COUNT); r++) {
        const struct correlation_keys keys = get_correlation_keys(jvm->records.items[r]);
        for (size_t i = 0; i < keys.count; i++) {
            const uint64_t *slot = map_find(&correlator->bucket_by_key, keys.hashes[i]);
            const jvm_list *bucket = slot ? &correlator->buckets.items[*slot - 1] : nullptr;
            if (!bucket || bucket->count > MAX_CANDIDATE_COUNT)
                continue;
            FOR_EACH(other, *bucket) {
                if (*other != jvm && map_add(&seen, (*other)->index) && match_jvms(jvm, *other) == expected)
                    PUSH(arena, found, *other);
            }
        }
    }
    return found;
}

static size_t get_common_directory_length(const struct jvm_files *one, const struct jvm_files *other)
{
    const char *a = get_source_path(one->records.items[0]), *b = get_source_path(other->records.items[0]);
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return get_directory_length(a, length);
}

/* Containers may share a pid and crash in the same second. Of candidates that exclude each other, the nearest stays. */
static jvm_list remove_conflicting_candidates(const struct jvm_files *jvm, jvm_list candidates, struct arena *arena)
{
    jvm_list kept = {0};
    FOR_EACH(candidate, candidates) {
        bool is_excluded = false;
        FOR_EACH(other, candidates) {
            is_excluded |= other != candidate && match_jvms(*candidate, *other) == MATCH_CONFLICT &&
                           get_common_directory_length(jvm, *other) >= get_common_directory_length(jvm, *candidate);
        }
        if (!is_excluded)
            PUSH(arena, kept, *candidate);
    }
    return kept;
}

static void move_records(struct correlator *correlator, struct jvm_files *to, struct jvm_files *from)
{
    FOR_EACH(record, from->records) {
        add_record(correlator, to, *record);
    }
    from->records.count = 0;
}

static struct jvm_files *merge_jvms(struct correlator *correlator, struct jvm_files *one, struct jvm_files *other)
{
    struct jvm_files *first = one->index < other->index ? one : other;
    move_records(correlator, first, first == one ? other : one);
    return first;
}

static jvm_list find_strong_matches(const struct correlator *correlator, const struct jvm_files *jvm,
                                    struct arena *arena)
{
    return remove_conflicting_candidates(jvm, find_candidates(correlator, jvm, MATCH_SAME_JVM, arena), arena);
}

/* Returns at most one of each kind of file, since two weak matches cannot be told apart. */
static jvm_list find_weak_matches(const struct correlator *correlator, const struct jvm_files *jvm, struct arena *arena)
{
    const jvm_list candidates = find_candidates(correlator, jvm, MATCH_WEAK, arena);
    jvm_list kept = {0};
    FOR_EACH(candidate, candidates) {
        bool is_ambiguous = false;
        FOR_EACH(other, candidates) {
            is_ambiguous |= other != candidate && (get_source_kind((*other)->records.items[0]) ==
                                                       get_source_kind((*candidate)->records.items[0]) ||
                                                   match_jvms(*candidate, *other) == MATCH_CONFLICT);
        }
        if (!is_ambiguous)
            PUSH(arena, kept, *candidate);
    }
    return kept;
}

static void merge_mutual_matches(struct correlator *correlator, struct jvm_files *jvm,
                                 jvm_list (*find)(const struct correlator *, const struct jvm_files *, struct arena *))
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    const jvm_list matches = find(correlator, jvm, &scratch);
    FOR_EACH(other, matches) {
        const jvm_list reverse_matches = find(correlator, *other, &scratch);
        FOR_EACH(reverse_match, reverse_matches) {
            if (*reverse_match == jvm && (*other)->records.count) {
                jvm = merge_jvms(correlator, jvm, *other);
                break;
            }
        }
    }
}

/* Before Java 8 a javacore has no start time. Its main thread's J9VMThread and id tell one run from another. */
static uint64_t hash_main_thread(const struct record *record)
{
    FOR_EACH(dump, record->incident.thread_dumps) {
        FOR_EACH(thread, (*dump)->threads) {
            const uint64_t parts[] = {(*thread)->address.value, (*thread)->tid.value, record->incident.vm.pid.value,
                                      hash_directory(get_source_path(record))};
            if ((*thread)->tid.known && string_equals((*thread)->name, "main"))
                return XXH3_64bits(parts, sizeof parts);
        }
    }
    return 0;
}

/* A long series of javacores would exceed the limit on candidates, so equal start times are joined by lookup. */
static uint64_t hash_process(const struct record *record)
{
    const struct j9t_vm *vm = &record->incident.vm;
    const uint64_t parts[] = {vm->pid.value, record->local_start_ms.value, vm->build_date.value};
    if (!vm->pid.known)
        return 0;
    return record->local_start_ms.known ? XXH3_64bits(parts, sizeof parts) : hash_main_thread(record);
}

void cluster_records(struct correlator *correlator, const record_list *records)
{
    SCOPED(map_deinit) struct map jvm_by_process = {};
    FOR_EACH(item, *records) {
        struct record *record = *item;
        struct jvm_files *jvm = record->first_of_jvm ? record->first_of_jvm->jvm : nullptr;
        const uint64_t process = hash_process(record);
        if (!jvm && process)
            jvm = map_find_pointer(&jvm_by_process, process);
        if (!jvm) {
            jvm = ARENA_NEW(correlator->arena, struct jvm_files, 1);
            jvm->index = correlator->jvms.count;
            PUSH(correlator->arena, correlator->jvms, jvm);
        }
        map_put_pointer(&jvm_by_process, process, jvm);
        add_record(correlator, jvm, record);
    }
    FOR_EACH(jvm, correlator->jvms) {
        merge_mutual_matches(correlator, *jvm, find_strong_matches);
    }
    FOR_EACH(jvm, correlator->jvms) {
        merge_mutual_matches(correlator, *jvm, find_weak_matches);
    }
}

jvm_list find_matching_jvms(const struct correlator *correlator, const struct record *record, bool is_only_core,
                            struct arena *arena)
{
    struct jvm_files own = {.index = SIZE_MAX};
    PUSH(arena, own.records, (struct record *)record);
    jvm_list matches = find_strong_matches(correlator, &own, arena);
    const jvm_list weak_matches = is_only_core ? find_weak_matches(correlator, &own, arena) : (jvm_list){0};
    FOR_EACH(candidate, weak_matches) {
        bool is_excluded = false;
        FOR_EACH(member, matches) {
            is_excluded |= match_jvms(*candidate, *member) == MATCH_CONFLICT;
        }
        if (!is_excluded)
            PUSH(arena, matches, *candidate);
    }
    return matches;
}
