/*
 * The failures and dump events of a console log, and which JVM each came from.
 *
 * A log may hold many JVMs, one after another or mixed, and one JVM may fail several times. What tells them apart is
 * the prefix of their lines, the pid in their dumps' names, the address of their signal handler and their clock.
 */
#pragma once

#include "model/crash_values.h"
#include "util/map.h"

/* Lines that are farther apart than this belong together only if a pid says so. */
enum { NEARBY_LINES = 100 };

struct process {
    struct dump_stamp first_stamp;
    struct failure_event *first_event, *last_event;
};

struct failure_event {
    struct record *record;
    uint64_t channel; /* a hash of the lines' prefix, less the time in it */
    uint64_t last_line, event_line;
    struct failure_event *previous;     /* the one before in the channel, if that had not finished */
    struct failure_event *previous_oom; /* the one before in the channel, if that is a nearby OutOfMemoryError */
    uint64_t lines_since_previous;
    bool follows_jit_dump;
    bool follows_complete_crash;        /* one that was printed to its end, and led to no dump */
    struct process *process;            /* nullptr until a dump's name shows it */
    bool is_process_certain;            /* it was named in answer to this event's own event */
    bool is_finished;                   /* its dumps have all been written */
    bool is_in_jit_dump;                /* which compiles the method again, and so may fail again */
    enum j9t_failure_kind implied_kind; /* what its lines show if the rest of the failure is missing */
    bool is_backtrace_only;             /* it started as a backtrace, and may get a crash block or a dump event */
    bool is_stack_trimmed;              /* its native stack has no frames of the JVM's handlers */
    bool has_line_suffix;               /* other text follows the JVM's on its lines */
    bool needs_failed_build;            /* a passing build can log the same text */
    bool is_nonfatal;                   /* the JVM said that it continues */
    bool is_discarded;
    bool is_validating;  /* the collector crashed on a stack slot, and is describing it */
    bool is_interleaved; /* line by line with another block */
    bool is_stack_lost;  /* interleaved with another backtrace */
    enum { BACKTRACE_NOT_SEEN, BACKTRACE_OPEN, BACKTRACE_CLOSED } backtrace;
    struct j9t_number time_of_day; /* an assertion's, in seconds */
    crash_values values;
    size_t index;
    struct failure_event *first_of_jvm;
};

/* Starts with the arena set, and the rest zero. */
struct event_tracker {
    struct arena *arena;
    LIST(struct failure_event *) list;
    struct map by_pid; /* to an index, plus one, in `processes` */
    LIST(struct process *) processes;
    uint64_t channel, line; /* of the line that is being read */
};

static inline struct j9t_failure *get_failure(const struct failure_event *event)
{
    return &event->record->incident.failure;
}

static inline bool is_within(const struct failure_event *event, const struct event_tracker *tracker,
                             uint64_t line_count)
{
    return tracker->line - event->last_line <= line_count;
}

void event_tracker_deinit(struct event_tracker *tracker);

/* Call it for each of the JVM's lines, with the text before the JVM's own. */
void set_channel(struct event_tracker *tracker, const char *prefix, size_t length);

struct failure_event *start_event(struct event_tracker *tracker, struct record *record);

/* Returns the event that started `age` events ago, or nullptr if that is not among the recent ones. */
struct failure_event *get_recent_event(const struct event_tracker *tracker, size_t age);
/* Whether the current line can be one of `event`: it is in the same channel, or in one with no event in progress. */
bool may_own_line(const struct failure_event *event, const struct event_tracker *tracker);

typedef bool event_predicate(const struct failure_event *event, const struct event_tracker *tracker);
/* The latest of the recent events that passes the test: in this channel if that has any, otherwise in any. */
struct failure_event *find_event(struct event_tracker *tracker, event_predicate *test);

/* Predicates for find_event. */
event_predicate has_only_messages;    /* and may still turn out to be the start of a failure */
event_predicate is_fatal_in_progress; /* a nearby signal, assertion or abort whose dumps are not complete */
event_predicate is_nearby_crash;      /* complete or not, or a backtrace that may be of one */
event_predicate is_any_nearby_event;

/* Whether the JVM writes its crash dumps and exits after a failure of this kind. */
bool writes_crash_dumps(enum j9t_failure_kind kind);

/* Notes a dump's name. Returns the event that it belongs to, or nullptr if none was seen to start. */
struct failure_event *add_dump_stamp(struct event_tracker *tracker, struct dump_stamp stamp, bool is_request);

/* Sets every `first_of_jvm`, and the pid in the records. */
void group_events_by_jvm(struct event_tracker *tracker);
