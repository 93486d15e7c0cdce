/* Whether two records are of one JVM, and of one failure. */
#pragma once

#include "model/record.h"

enum jvm_match : uint8_t {
    MATCH_CONFLICT,
    MATCH_UNKNOWN, /* no evidence either way */
    MATCH_WEAK,    /* enough for files in one directory, if there is no other candidate */
    MATCH_SAME_JVM,
};

enum jvm_match match_records(const struct record *a, const struct record *b);

/* For records of one JVM: false if anything tells their failures apart. */
bool may_be_same_failure(const struct record *a, const struct record *b);
/* Whether both name a dump of the same second. */
bool share_dump_event(const struct record *a, const struct record *b);
/* The time between the two failures. Unknown unless both have a time on one clock. */
struct j9t_number get_interval_ms(const struct record *a, const struct record *b);

/* The JVM's start time modulo a quarter of an hour, which is the same in every time zone. */
struct j9t_number get_zoneless_start_ms(const struct record *record);

static inline enum j9t_source_kind get_source_kind(const struct record *record)
{
    return record->incident.sources.items[0].kind;
}

static inline const char *get_source_path(const struct record *record)
{
    return record->incident.sources.items[0].path;
}

static inline enum j9t_failure_kind get_failure_kind(const struct record *record)
{
    return record->incident.failure.kind;
}

/* The records of one file share the pointer to its path. */
static inline bool are_in_same_log(const struct record *a, const struct record *b)
{
    return get_source_kind(a) == J9T_SOURCE_LOG && get_source_kind(b) == J9T_SOURCE_LOG &&
           get_source_path(a) == get_source_path(b);
}

/* The process whose core a core is, or a log says was written. */
struct j9t_number get_dumped_pid(const struct record *record);
