/* The state that the parsers of console lines share. Whatever precedes the JVM's text on a line is a prefix. */
#pragma once

#include "logs/captures.h"
#include "logs/failure_events.h"

constexpr size_t MAX_PENDING_MESSAGE_COUNT = 24;
/* A message explains a failure that starts within this many lines. */
constexpr uint64_t PENDING_LINE_LIMIT = 24;
/* An old glibc prints the whole memory map between its message and the abort. */
constexpr uint64_t MEMORY_MAP_LINES = 4000;

/* Fragments of patterns. Each ends where its grammar does, since other text may follow on the line. */
#define POINTER_PATTERN "(?:0x)?[[:xdigit:]]{8,16}"
#define METHOD_PATTERN "\\S+?\\([\\w$/;\\[\\x80-\\xff-]*\\)\\[*(?:L[^\\s;\"]+;|[A-Z])"

/* A line that precedes the failure which it explains. */
struct pending_message {
    char text[640];
    uint64_t line, last_line; /* the failure must start between these */
    bool is_abort_message;    /* printed by the C library before it aborts */
    bool names_java;          /* the C library says that the aborted program is java */
};

enum backtrace_format : uint8_t {
    BACKTRACE_CRASH_HANDLER, /* the "Stack Backtrace" of a crash block */
    BACKTRACE_JIT,           /* printed by a compilation thread, before its crash block */
    BACKTRACE_EXTERNAL,      /* by the C library, a debugger or the operating system */
};

/* The frames of a backtrace that belongs to no event yet. */
struct fragment {
    struct arena arena;
    uint64_t first_line_number, last_line, channel;
    j9t_native_stack frames;
    enum backtrace_format format;
    bool has_jvm_frame;
    bool has_first_frame; /* it starts with frame number 0 */
    bool is_tail;         /* it has the closing line of a crash block's backtrace, but not the opening one */
};

struct console {
    struct regex_matcher *matcher;
    struct arena *arena;
    bool include_sensitive;
    struct event_tracker tracker;
    /* Returns a new record that starts at the current line. */
    struct record *(*add_record)(struct console *console);
    uint64_t line_number; /* in the file */
    const char *line;     /* the text that is being parsed */
    struct arena scratch; /* valid while that line is parsed */
    uint64_t parsed_line_count;
    uint64_t last_parsed_line; /* the last one that matched a line kind */

    struct pending_message pending_messages[MAX_PENDING_MESSAGE_COUNT]; /* a ring buffer */
    size_t pending_message_count;
    struct fragment fragment;
    char module_path[1024]; /* from a "Module=" line outside a crash block, which the next line may start */
    uint64_t module_line;
    /* The event whose multi-line text may continue on the next line, and the function that tries to parse that. */
    struct continuation {
        struct failure_event *event;
        bool (*parse)(struct console *console, struct failure_event *event);
    } continuation;
    size_t explanation_column;   /* of a JIT assertion's text */
    uint64_t user_request_line;  /* of the last dump that a user requested, or 0 */
    LIST(struct j9t_vm) banners; /* one for each distinct `java -version` */
    struct j9t_vm *last_banner;
    uint64_t banner_line;           /* of the last one, or 0 */
    size_t build_first_event_index; /* of the events since the last line with a build's result */
    bool has_jvm_text;
};

/* One kind of line. A table of them ends with an entry that has no pattern. */
struct line_kind {
    /* Strings of at least MIN_KEY_LENGTH bytes. The prefilter finds a line with one of them anywhere in a log. */
    const char *const *keys;
    /* A line with only this string is read if it is near a line with a key. */
    const char *context_key;
    const char *pattern;
    /* Called with the match of `pattern` in the console's matcher. */
    void (*parse)(struct console *console);
    bool may_follow_message; /* on the same line, since some messages lack a line feed */
    bool is_never_quoted;    /* by a report of j9triage */
};

#define KEYS(...)                 \
    .keys = (const char *const[]) \
    {                             \
        __VA_ARGS__, nullptr      \
    }

void console_deinit(struct console *console);

/* Returns a group of the last match, in scratch memory. */
static inline const char *get_group(struct console *console, size_t index)
{
    return regex_copy_group(console->matcher, index, &console->scratch);
}

/* Starts an event, and moves the pending messages to it. An event that has only messages so far is reused. */
struct failure_event *start_failure(struct console *console, enum j9t_failure_kind kind);
/* Starts an event that shows a dump or a failure, but not its reason. */
struct failure_event *start_undetermined_failure(struct console *console);

/* Both take text that is known to be harmless. add_message ignores duplicates. */
void add_message(struct console *console, struct failure_event *event, const char *text);
void add_pending_message(struct console *console, const char *text, uint64_t line_limit, bool is_abort_message);
void move_pending_messages(struct console *console, struct failure_event *event);
/* Returns the latest pending message if it is at most `line_limit` lines old, or nullptr. */
const struct pending_message *get_last_pending_message(const struct console *console, uint64_t line_limit);

/* Returns `text` as a report may show it, in scratch memory. It overwrites the last match. */
const char *filter_console_message(struct console *console, const char *text);
