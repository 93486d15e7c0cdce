#include "logs/failure_events.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

enum {
    MAX_RECENT_EVENT_COUNT = 32,
    MAX_STAMP_COUNT = 256,
    ADJACENT_LINES = 4,
    MESSAGE_BLOCK_LINES = 24,
    MAX_OOM_INTERVAL_SECONDS = 60,
    SIMULTANEOUS_SECONDS = 5,
};

void event_tracker_deinit(struct event_tracker *tracker)
{
    map_deinit(&tracker->by_pid);
}

/* A word of the prefix that changes from line to line: a date, a time or a counter. "app_1" is none. */
static bool is_timestamp_or_counter(const char *word, size_t length)
{
    size_t letters = 0;
    for (size_t i = 0; i < length; i++) {
        letters += isalpha((unsigned char)word[i]) != 0;
        if (i >= 2 && word[i - 1] == ':' && isdigit((unsigned char)word[i]) && isdigit((unsigned char)word[i - 2]))
            return true;
    }
    return letters == 0 || isdigit((unsigned char)word[0]);
}

void set_channel(struct event_tracker *tracker, const char *prefix, size_t length)
{
    uint64_t hash = 0;
    for (size_t at = 0; at < length;) {
        const size_t size = min_u64(strcspn(prefix + at, " \t"), length - at);
        for (size_t i = 0; i < size && (i || !is_timestamp_or_counter(prefix + at, size)); i++)
            hash = hash * 131 + (unsigned char)prefix[at + i];
        at += size + 1;
    }
    tracker->channel = hash;
}

struct failure_event *get_recent_event(const struct event_tracker *tracker, size_t age)
{
    return age < min_u64(tracker->list.count, MAX_RECENT_EVENT_COUNT)
               ? tracker->list.items[tracker->list.count - 1 - age]
               : nullptr;
}

static struct failure_event *find_latest_in_channel(const struct event_tracker *tracker)
{
    struct failure_event *event;
    for (size_t age = 0; (event = get_recent_event(tracker, age)); age++)
        if (event->channel == tracker->channel)
            return event;
    return nullptr;
}

struct failure_event *start_event(struct event_tracker *tracker, struct record *record)
{
    struct failure_event *event = ARENA_NEW(tracker->arena, struct failure_event, 1);
    struct failure_event *previous = find_latest_in_channel(tracker);
    *event = (struct failure_event){
        .record = record, .channel = tracker->channel, .last_line = tracker->line, .index = tracker->list.count};
    if (previous && get_failure(previous)->kind == J9T_FAILURE_OOM && !previous->is_discarded &&
        is_within(previous, tracker, NEARBY_LINES))
        event->previous_oom = previous;
    if (previous && !previous->is_finished) {
        event->previous = previous;
        event->lines_since_previous = tracker->line - previous->last_line;
        event->follows_jit_dump = previous->is_in_jit_dump;
        event->follows_complete_crash = previous->backtrace == BACKTRACE_CLOSED && !previous->event_line;
    }
    PUSH(tracker->arena, tracker->list, event);
    return event;
}

bool may_own_line(const struct failure_event *event, const struct event_tracker *tracker)
{
    const struct failure_event *latest = event->channel == tracker->channel ? nullptr : find_latest_in_channel(tracker);
    return !latest || latest->is_finished;
}

struct failure_event *find_event(struct event_tracker *tracker, event_predicate *test)
{
    struct failure_event *event;
    for (size_t age = 0; (event = get_recent_event(tracker, age)); age++) {
        if (test(event, tracker) && may_own_line(event, tracker)) {
            event->last_line = tracker->line;
            return event;
        }
    }
    return nullptr;
}

bool writes_crash_dumps(enum j9t_failure_kind kind)
{
    return kind == J9T_FAILURE_SIGNAL || kind == J9T_FAILURE_ASSERTION || kind == J9T_FAILURE_JIT_ASSERTION ||
           kind == J9T_FAILURE_ABORT;
}

bool has_only_messages(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_NONE && get_failure(event)->messages.count && !event->event_line &&
           !event->process && !event->is_finished && is_within(event, tracker, MESSAGE_BLOCK_LINES);
}

bool is_fatal_in_progress(const struct failure_event *event, const struct event_tracker *tracker)
{
    return writes_crash_dumps(get_failure(event)->kind) && !event->is_finished &&
           is_within(event, tracker, NEARBY_LINES);
}

bool is_nearby_crash(const struct failure_event *event, const struct event_tracker *tracker)
{
    return (writes_crash_dumps(get_failure(event)->kind) || event->is_backtrace_only) &&
           is_within(event, tracker, NEARBY_LINES);
}

bool is_any_nearby_event(const struct failure_event *event, const struct event_tracker *tracker)
{
    return !event->is_discarded && is_within(event, tracker, NEARBY_LINES);
}

/* Pids repeat in containers, but each JVM numbers its dumps from 1. */
static struct process *get_process(struct event_tracker *tracker, struct dump_stamp stamp)
{
    uint64_t *slot = map_slot(&tracker->by_pid, stamp.pid);
    struct process *process = *slot ? tracker->processes.items[*slot - 1] : nullptr;
    if (process && (stamp.sequence > process->first_stamp.sequence || stamp.time == process->first_stamp.time))
        return process;
    process = ARENA_NEW(tracker->arena, struct process, 1);
    process->first_stamp = stamp;
    PUSH(tracker->arena, tracker->processes, process);
    *slot = tracker->processes.count;
    return process;
}

static bool awaits_dumps(const struct failure_event *event, const struct event_tracker *tracker)
{
    (void)tracker;
    return event->event_line && !event->is_process_certain && !event->is_finished;
}

static bool has_no_process(const struct failure_event *event, const struct event_tracker *tracker)
{
    return !event->process && !event->is_finished && tracker->line - event->last_line <= NEARBY_LINES;
}

/* Of events that were announced together, the first is answered first. */
static struct failure_event *find_dump_requester(struct event_tracker *tracker)
{
    struct failure_event *requester = find_event(tracker, awaits_dumps);
    while (requester && requester->previous && awaits_dumps(requester->previous, tracker) &&
           distance_u64(requester->event_line, requester->previous->event_line) <= 1)
        requester = requester->previous;
    return requester;
}

/* A dump's name has the time of its event, which tells the concurrent events of one JVM apart. */
static struct failure_event *find_event_at_time(const struct event_tracker *tracker, const struct process *process,
                                                uint64_t time)
{
    struct failure_event *event;
    for (size_t age = 0; (event = get_recent_event(tracker, age)); age++)
        if (event->process == process && event->record->stamps.count && event->record->stamps.items[0].time == time)
            return event;
    return process->last_event;
}

static struct failure_event *find_dump_owner(struct event_tracker *tracker, struct process *process, uint64_t time,
                                             bool is_request)
{
    struct failure_event *requester = is_request || !process->first_event ? find_dump_requester(tracker) : nullptr;
    if (requester) {
        requester->is_process_certain = true;
        return requester;
    }
    struct failure_event *orphan = find_event(tracker, has_no_process);
    if (orphan && (!process->first_event || orphan->index > process->first_event->index))
        orphan->process = process;
    return process->first_event ? find_event_at_time(tracker, process, time) : orphan;
}

struct failure_event *add_dump_stamp(struct event_tracker *tracker, struct dump_stamp stamp, bool is_request)
{
    struct process *process = get_process(tracker, stamp);
    struct failure_event *event = find_dump_owner(tracker, process, stamp.time, is_request);
    if (!event)
        return nullptr;
    event->process = process;
    event->last_line = tracker->line;
    process->last_event = event;
    if (!process->first_event)
        process->first_event = event;
    struct record *record = event->record;
    if (!record->stamps.count)
        record->time = J9T_KNOWN(stamp.time);
    FOR_EACH(known, record->stamps) {
        if (known->sequence == stamp.sequence)
            return event;
    }
    if (record->stamps.count < MAX_STAMP_COUNT)
        PUSH(tracker->arena, record->stamps, stamp);
    return event;
}

static enum j9t_answer have_same_handler(const struct failure_event *a, const struct failure_event *b)
{
    const struct crash_value *first = find_crash_value(&a->values, "Handler1");
    const struct crash_value *second = find_crash_value(&b->values, "Handler1");
    if (!first || !second)
        return J9T_UNKNOWN;
    return string_equals(first->text, second->text) ? J9T_YES : J9T_NO;
}

/* Where there is no sign either way they stay two: a failure counted twice does less harm than one that is lost. */
static bool continues_previous(const struct failure_event *event)
{
    const struct failure_event *previous = event->previous;
    const struct j9t_failure *earlier = &previous->record->incident.failure, *later = &event->record->incident.failure;
    /* A JVM can crash while it writes a dump that was requested. */
    if (earlier->kind == J9T_FAILURE_NONE && previous->event_line && later->kind != J9T_FAILURE_OOM)
        return !(previous->process && event->process) && event->lines_since_previous <= ADJACENT_LINES;
    if (!writes_crash_dumps(earlier->kind))
        return false;
    if (previous->process && event->process)
        return previous->process == event->process;
    if (event->follows_jit_dump && !event->event_line)
        return true;
    if (event->lines_since_previous > NEARBY_LINES)
        return false;
    if (have_same_handler(previous, event) != J9T_UNKNOWN)
        return have_same_handler(previous, event) == J9T_YES && !event->follows_complete_crash;
    if (previous->record->time.known && event->record->time.known && earlier->kind == later->kind &&
        previous->record->time.value == event->record->time.value && !event->values.count && !later->assertion.file)
        return true;
    if (previous->time_of_day.known && event->time_of_day.known)
        return distance_u64(previous->time_of_day.value, event->time_of_day.value) <= SIMULTANEOUS_SECONDS &&
               earlier->thread.address.value != later->thread.address.value;
    const bool is_fallout = string_equals(later->assertion.file, "swalk.c") || later->kind == J9T_FAILURE_ABORT;
    const bool is_same_assertion = later->assertion.file &&
                                   string_equals(earlier->assertion.file, later->assertion.file) &&
                                   earlier->assertion.line.value == later->assertion.line.value;
    const bool is_adjacent = event->lines_since_previous <= ADJACENT_LINES;
    return (earlier->kind == J9T_FAILURE_SIGNAL && is_fallout && !previous->process) ||
           (is_same_assertion && !previous->values.count && !previous->event_line) ||
           (is_adjacent && !previous->process && !event->follows_complete_crash && event->process &&
            previous->event_line);
}

/* The threads of one JVM run out of memory together, and not every such event names a dump. */
static bool repeats_previous_oom(const struct failure_event *event)
{
    const struct failure_event *previous = event->previous_oom;
    if (!previous || get_failure(event)->kind != J9T_FAILURE_OOM || (previous->process && event->process))
        return false;
    const local_seconds first = previous->record->time, second = event->record->time;
    return !first.known || !second.known || distance_u64(first.value, second.value) <= MAX_OOM_INTERVAL_SECONDS;
}

void group_events_by_jvm(struct event_tracker *tracker)
{
    FOR_EACH(item, tracker->list) {
        struct failure_event *event = *item;
        event->first_of_jvm = event;
        const struct failure_event *first_event = event->process ? event->process->first_event : nullptr;
        const bool is_other_process =
            event->previous && !event->is_process_certain && have_same_handler(event->previous, event) == J9T_NO;
        if (is_other_process && first_event != event)
            event->process = nullptr;
        else if (first_event && first_event->index < event->index && first_event->process == event->process)
            event->first_of_jvm = first_event->first_of_jvm;
        else if (event->previous && !is_other_process && continues_previous(event))
            event->first_of_jvm = event->previous->first_of_jvm;
        else if (repeats_previous_oom(event))
            event->first_of_jvm = event->previous_oom->first_of_jvm;
        if (event->process)
            event->record->incident.vm.pid = J9T_KNOWN(event->process->first_stamp.pid);
    }
}
