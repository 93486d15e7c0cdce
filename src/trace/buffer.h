/*
 * The JVM's trace buffers, from a core or a Snap file. Both hold the same records, whose form is a file format and so
 * not in the layout. Entries' arguments are untyped bytes that may hold secrets: format.h turns them into text.
 */
#pragma once

#include "model/diagnostics.h"
#include "util/error.h"

struct trace_span {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* in a core */
};

/* One thread's buffer. Its entries run from `older` on into `newer`. */
struct trace_record {
    uint64_t address;               /* in a core; its offset in a file */
    uint64_t thread, native_thread; /* the J9VMThread is 0 in the buffer that all threads share */
    const char *thread_name;
    uint64_t latest_ticks, wrap_ticks;
    struct trace_span older, newer;
};

struct trace {
    struct diagnostics *diagnostics; /* its arena holds everything */
    bool big_endian;
    size_t pointer_size, record_size;
    bool is_external;       /* -Xtrace:output: a full buffer continues in another, and does not wrap */
    bool arguments_removed; /* by `j9triage shrink`, except those of assertions */
    uint64_t start_ticks, start_ms, written_ticks, written_ms, ticks_per_ms;
    const char *service_level; /* "JRE 21 Linux amd64-64 (build 21.0.7+6)", or nullptr */
    j9t_texts options;         /* the JVM's, not masked */
    LIST(struct trace_record) records;
};

struct trace_entry {
    const struct trace_record *record;
    uint64_t ticks;
    const char *component; /* "j9vm" or "j9util(j9vm)", with no NUL */
    const uint8_t *arguments;
    uint16_t component_size, arguments_size, number;
    bool is_assertion;
};
typedef LIST(struct trace_entry) trace_entries;

enum { TRACE_RECORD_HEADER_SIZE = 64, TRACE_MIN_RECORD_SIZE = 128, TRACE_MAX_RECORD_SIZE = 1 << 30 };

bool is_snap_file(const uint8_t *bytes, size_t size);
/* The bytes must outlive the trace. Files of -Xtrace:output are read too. */
[[nodiscard]] bool trace_from_snap(struct trace *trace, const uint8_t *bytes, size_t size,
                                   struct diagnostics *diagnostics, struct error *error);

/* For those who load a trace: add each record, of record_size bytes, and then finish. */
void trace_add_record(struct trace *trace, const uint8_t *bytes, uint64_t address);
void trace_finish(struct trace *trace);

/* Walks one record from its newest entry to its oldest. */
struct trace_cursor {
    const struct trace *trace;
    const struct trace_record *record;
    size_t left; /* bytes not yet walked, counted from the start of `older` */
    uint64_t high_ticks;
    size_t arguments_offset; /* of the entry last given, counted likewise */
};

struct trace_cursor trace_cursor_create(const struct trace *trace, const struct trace_record *record);
bool trace_read_previous(struct trace_cursor *cursor, struct trace_entry *entry_ret);

/* "j9vm.225" */
const char *trace_format_id(const struct trace_entry *entry, struct arena *arena);
/* Since 1970, UTC. Not known if the trace gives no clock rate. */
struct j9t_number trace_get_time_ms(const struct trace *trace, uint64_t ticks);
/* Writes "13:45:39.851234567" with no NUL. Returns false if the time is not known. */
constexpr size_t TRACE_TIME_LENGTH = 18;
bool trace_write_time(const struct trace *trace, uint64_t ticks, char text_ret[static TRACE_TIME_LENGTH]);
/* The same as a string, or nullptr. */
const char *trace_format_time(const struct trace *trace, uint64_t ticks, struct arena *arena);
/* False if the entry is no assertion. Leaves the file's path whole, and the thread out. */
bool trace_decode_assertion(const struct trace *trace, const struct trace_entry *entry, struct arena *arena,
                            struct j9t_assertion *assertion_ret);
