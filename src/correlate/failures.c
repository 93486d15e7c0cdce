#include "correlate/failures.h"

#include "correlate/match.h"
#include "model/incident.h"
#include "model/oom_message.h"

/* A JVM that is writing its crash dumps lives no longer than this. One with non-fatal assertions may. */
static constexpr uint64_t MAX_SHUTDOWN_MS = UINT64_C(30) * 60 * 1000;
/* Keeps the work linear. Further failures each get a group without a search for their repeats. */
static constexpr size_t MAX_SEARCHED_GROUP_COUNT = 64;
static constexpr size_t MAX_EXPLAINED_COUNT = 1024;
static constexpr size_t NO_GROUP = SIZE_MAX;

static uint32_t rank_kind(enum j9t_failure_kind kind)
{
    return kind == J9T_FAILURE_UNDETERMINED ? 2 : kind == J9T_FAILURE_NONE;
}

bool is_earlier_failure(const struct record *a, const struct record *b)
{
    const enum j9t_failure_kind a_kind = get_failure_kind(a), b_kind = get_failure_kind(b);
    const enum j9t_source_kind a_source = get_source_kind(a), b_source = get_source_kind(b);
    if (rank_kind(a_kind) != rank_kind(b_kind))
        return rank_kind(a_kind) < rank_kind(b_kind);
    if (are_in_same_log(a, b) && is_failure_kind(a_kind))
        return a->order < b->order;
    if (!is_failure_kind(a_kind) && (a_source == J9T_SOURCE_CORE || b_source == J9T_SOURCE_CORE))
        return a_source == J9T_SOURCE_CORE;
    if (a->time.known && b->time.known && a->time.value != b->time.value)
        return a->time.value < b->time.value;
    if (is_fatal_kind(a_kind) != is_fatal_kind(b_kind))
        return is_fatal_kind(b_kind);
    if ((a_source == J9T_SOURCE_LOG) != (b_source == J9T_SOURCE_LOG))
        return a_source == J9T_SOURCE_LOG;
    /* Trace buffers hold the first assertion, whichever thread wrote the dump. */
    if ((a_source == J9T_SOURCE_JAVACORE) != (b_source == J9T_SOURCE_JAVACORE))
        return a_kind == b_kind && a_source != J9T_SOURCE_JAVACORE;
    return a->stamps.count && b->stamps.count && a->stamps.items[0].sequence < b->stamps.items[0].sequence;
}

static bool is_crash_kind(enum j9t_failure_kind kind)
{
    return is_fatal_kind(kind) && kind != J9T_FAILURE_STARTUP && kind != J9T_FAILURE_KILLED;
}

/* Older releases do not print the message, and so cannot show that two errors differ. */
static bool may_be_same_oom(const char *message, const char *other)
{
    return !message || !other || get_oom_kind(message) == get_oom_kind(other);
}

bool is_folded_into(const struct record *later, const struct record *first)
{
    const enum j9t_failure_kind kind = get_failure_kind(later), first_kind = get_failure_kind(first);
    if (kind == J9T_FAILURE_NONE)
        return true;
    if (kind == J9T_FAILURE_OOM && first_kind == J9T_FAILURE_OOM)
        return may_be_same_oom(later->incident.failure.oom_message, first->incident.failure.oom_message);
    /* Other threads fail too while a crashed JVM writes its dumps. */
    if (is_crash_kind(first_kind))
        return get_interval_ms(later, first).value <= MAX_SHUTDOWN_MS;
    if (kind == J9T_FAILURE_UNDETERMINED)
        return may_be_same_failure(first, later);
    /* These two only say how the process ended. */
    return is_failure_kind(first_kind) &&
           (kind == first_kind || kind == J9T_FAILURE_STARTUP || kind == J9T_FAILURE_KILLED);
}

struct splitter {
    const record_list *records;
    size_t *group_indexes; /* for each record */
    failure_group_list groups;
    struct arena *arena;
};

static size_t start_group(struct splitter *splitter, size_t record_index)
{
    PUSH(splitter->arena, splitter->groups, (struct failure_group){.first = splitter->records->items[record_index]});
    return splitter->group_indexes[record_index] = splitter->groups.count - 1;
}

/* Groups the records that have no group yet and whose kind has this rank. */
static void assign_groups(struct splitter *splitter, uint32_t rank)
{
    struct record *const *records = splitter->records->items;
    for (;;) {
        size_t first = NO_GROUP;
        for (size_t i = 0; i < splitter->records->count; i++) {
            if (splitter->group_indexes[i] != NO_GROUP || rank_kind(get_failure_kind(records[i])) != rank)
                continue;
            if (splitter->groups.count >= MAX_SEARCHED_GROUP_COUNT)
                start_group(splitter, i);
            else if (first == NO_GROUP || is_earlier_failure(records[i], records[first]))
                first = i;
        }
        if (first == NO_GROUP)
            return;
        const size_t group = start_group(splitter, first);
        /* The first OutOfMemoryError that has a message decides which kind the group is. */
        const struct record *representative = records[first];
        for (size_t i = 0; i < splitter->records->count; i++) {
            if (splitter->group_indexes[i] != NO_GROUP || rank_kind(get_failure_kind(records[i])) != rank ||
                !is_folded_into(records[i], representative))
                continue;
            splitter->group_indexes[i] = group;
            if (get_failure_kind(representative) == J9T_FAILURE_OOM && !representative->incident.failure.oom_message &&
                records[i]->incident.failure.oom_message)
                representative = records[i];
        }
    }
}

/* Returns the index of a record that shows why `record` was written, or NO_GROUP. */
static size_t find_explanation(const struct splitter *splitter, const struct record *record)
{
    /* A log in which the JVM stopped in the middle of something is evidence of its own. */
    const bool is_log = get_source_kind(record) == J9T_SOURCE_LOG;
    size_t fallback = NO_GROUP;
    for (size_t i = 0; i < splitter->records->count; i++) {
        const struct record *other = splitter->records->items[i];
        const enum j9t_failure_kind kind = get_failure_kind(other);
        if (kind == J9T_FAILURE_UNDETERMINED || (is_log && !is_fatal_kind(kind) && !share_dump_event(record, other)) ||
            (is_log && kind == J9T_FAILURE_NONE && record->incident.failure.messages.count))
            continue;
        if (share_dump_event(record, other))
            return i;
        const bool is_timed = get_interval_ms(record, other).known;
        if (fallback == NO_GROUP && (is_timed || kind != J9T_FAILURE_NONE || !is_partial_incident(&record->incident)) &&
            is_folded_into(record, other))
            fallback = i;
    }
    return fallback;
}

failure_group_list split_failures(const record_list *records, struct arena *arena)
{
    struct splitter splitter = {records, ARENA_NEW(arena, size_t, records->count), {}, arena};
    size_t *group_indexes = splitter.group_indexes;
    for (size_t i = 0; i < records->count; i++)
        group_indexes[i] = NO_GROUP;
    assign_groups(&splitter, rank_kind(J9T_FAILURE_SIGNAL));
    for (size_t i = 0, count = 0; i < records->count && count < MAX_EXPLAINED_COUNT; i++) {
        if (get_failure_kind(records->items[i]) != J9T_FAILURE_UNDETERMINED)
            continue;
        count++;
        const size_t explanation = find_explanation(&splitter, records->items[i]);
        if (explanation != NO_GROUP)
            group_indexes[i] = group_indexes[explanation] == NO_GROUP ? 0 : group_indexes[explanation];
    }
    assign_groups(&splitter, rank_kind(J9T_FAILURE_UNDETERMINED));
    if (!splitter.groups.count)
        assign_groups(&splitter, rank_kind(J9T_FAILURE_NONE));
    for (size_t i = 0; splitter.groups.items && i < records->count; i++)
        PUSH(arena, splitter.groups.items[group_indexes[i] == NO_GROUP ? 0 : group_indexes[i]].records,
             records->items[i]);
    return splitter.groups;
}
