#include "logs/console_parser.h"

#include "logs/assertion_lines.h"
#include "logs/backtraces.h"
#include "logs/banners.h"
#include "logs/dump_messages.h"
#include "logs/error_messages.h"
#include "logs/exceptions.h"
#include "logs/process_failures.h"
#include "logs/signal_block.h"
#include "logs/system_reports.h"
#include "util/text.h"

#include <string.h>

constexpr uint64_t LINES_PER_SCRATCH_ARENA = 256;

/* In order of precedence. */
static const struct line_kind *const line_kind_tables[] = {
    assertion_line_kinds, dump_line_kinds,      process_line_kinds, exception_line_kinds, error_line_kinds,
    signal_line_kinds,    backtrace_line_kinds, banner_line_kinds,  system_line_kinds,
};

void add_console_keys(struct prefilter *prefilter)
{
    prefilter_add_keys(prefilter, backtrace_keys);
    for (size_t i = 0; i < COUNT_OF(line_kind_tables); i++)
        for (const struct line_kind *kind = line_kind_tables[i]; kind->pattern; kind++)
            prefilter_add_keys(prefilter, kind->keys);
}

/* A hashed set of a line's pairs of adjacent bytes. It rules out most keys without a search. */
struct bigram_set {
    bool has_hash[1024];
};

static size_t hash_bigram(const char *text)
{
    return ((unsigned char)text[0] * 37U ^ (unsigned char)text[1]) % sizeof(struct bigram_set);
}

static bool contains_string(const char *text, const struct bigram_set *bigrams, const char *key)
{
    for (const char *at = key; at[1]; at++)
        if (!bigrams->has_hash[hash_bigram(at)])
            return false;
    return strstr(text, key) != nullptr;
}

static bool contains_key(const char *text, const struct bigram_set *bigrams, const struct line_kind *kind,
                         bool has_prefilter_match)
{
    for (const char *const *key = kind->keys; has_prefilter_match && key && *key; key++)
        if (contains_string(text, bigrams, *key))
            return true;
    return kind->context_key && contains_string(text, bigrams, kind->context_key);
}

/* Leaves the match in the console's matcher. */
static const struct line_kind *find_line_kind(struct console *console, const struct prefilter *prefilter,
                                              const char *text, bool is_quoted)
{
    struct bigram_set bigrams = {};
    for (const char *at = text; *at; at++)
        bigrams.has_hash[hash_bigram(at)] = true;
    const bool has_prefilter_match = prefilter_find(prefilter, text, text + strlen(text)) != nullptr;
    for (size_t i = 0; i < COUNT_OF(line_kind_tables); i++)
        for (const struct line_kind *kind = line_kind_tables[i]; kind->pattern; kind++)
            if ((!is_quoted || kind->is_never_quoted) && contains_key(text, &bigrams, kind, has_prefilter_match) &&
                regex_match(console->matcher, kind->pattern, text))
                return kind;
    return nullptr;
}

/* Parses what precedes the match of `kind` on the line, and then restores that match. */
static void parse_leading_message(struct console *console, const struct prefilter *prefilter,
                                  const struct line_kind *kind)
{
    const size_t length = (size_t)(regex_get_group_start(console->matcher, 0) - console->line);
    const struct line_kind *leading =
        find_line_kind(console, prefilter, arena_strndup(&console->scratch, console->line, length), false);
    if (leading)
        leading->parse(console);
    regex_match(console->matcher, kind->pattern, console->line);
}

bool parse_console_line(struct console *console, const struct prefilter *prefilter, const char *text, bool is_quoted)
{
    if (++console->parsed_line_count % LINES_PER_SCRATCH_ARENA == 0)
        arena_deinit(&console->scratch);
    console->line = text;
    const struct continuation continuation = console->continuation;
    console->continuation = (struct continuation){};
    if (!is_quoted &&
        ((continuation.parse && continuation.parse(console, continuation.event)) || parse_backtrace_frame(console)))
        return true;
    const struct line_kind *kind = find_line_kind(console, prefilter, text, is_quoted);
    if (!kind)
        return false;
    if (kind->may_follow_message)
        parse_leading_message(console, prefilter, kind);
    console->last_parsed_line = console->tracker.line;
    flush_backtrace(console);
    set_channel(&console->tracker, text, (size_t)(regex_get_group_start(console->matcher, 0) - text));
    /* Threads that fail at the same time can write on one line. */
    while (kind) {
        const char *rest = regex_get_group_end(console->matcher, 0);
        kind->parse(console);
        kind = prefilter_find(prefilter, rest, rest + strlen(rest)) && !kind->context_key
                   ? find_line_kind(console, prefilter, rest, false)
                   : nullptr;
    }
    return true;
}

/* Whether the log ends inside the first line of a failure, before that could be parsed. */
static bool ends_at_failure_start(struct console *console, const char *tail)
{
    static const char pattern[] =
        "(?:Unhandled exception(?:\\n.*?(?<!\\w)(?:T|Ty|Typ|Type|Type=.*))?"
        "|Type=(?:Segm|Bus |Ille|Floa|Unha).*|JVMDUMP\\d{0,3}|\\*\\* ASSERT[A-Z *]*|\\*\\*\\* Invalid JIT.*"
        "|\\.\\d{3}[ *]+0x[[:xdigit:]]+ *(?:j9|omr)\\w+\\.\\d+[ *A-Z]*"
        "|Assertion failed at .*(?:omr|openj9|compiler/).*)$";
    return console->last_parsed_line != console->tracker.line && regex_match(console->matcher, pattern, tail) &&
           !find_event(&console->tracker, is_fatal_in_progress);
}

static void finish_event(struct arena *arena, struct failure_event *event)
{
    struct j9t_failure *failure = get_failure(event);
    event->record->first_of_jvm = event->first_of_jvm->record;
    if (event->values.count)
        finish_signal_block(arena, event);
    if (failure->assertion.file)
        failure->assertion.thread = failure->thread.name;
    if (failure->kind == J9T_FAILURE_NONE && !failure->event)
        failure->kind = event->implied_kind;
    if (failure->kind == J9T_FAILURE_UNDETERMINED)
        PUSH(arena, event->record->incident.diagnostics,
             (struct j9t_diagnostic){.code = "log-cut-off",
                                     .message =
                                         "The log has only a part of this event, which does not show its reason."});
}

/* The events are in the order of their records. */
static void remove_discarded_records(const struct event_tracker *tracker, record_list *records)
{
    size_t event_index = 0, kept_count = 0;
    FOR_EACH(record, *records) {
        const bool is_event = event_index < tracker->list.count && tracker->list.items[event_index]->record == *record;
        if (!is_event || !tracker->list.items[event_index]->is_discarded)
            records->items[kept_count++] = *record;
        event_index += is_event;
    }
    records->count = kept_count;
}

/* With -Xrs, or when the handler fails too, the C library's message is the only evidence of an abort. */
static void check_unreported_abort(struct console *console)
{
    const struct pending_message *pending = get_last_pending_message(console, MEMORY_MAP_LINES);
    if (!pending || !pending->names_java)
        return;
    console->line_number -= min_u64(console->line_number - 1, console->tracker.line - pending->line);
    start_failure(console, J9T_FAILURE_ABORT);
}

void finish_console(struct console *console, const char *tail, record_list *records)
{
    flush_backtrace(console);
    if (ends_at_failure_start(console, tail))
        start_undetermined_failure(console);
    check_final_error_message(console);
    check_unreported_abort(console);
    group_events_by_jvm(&console->tracker);
    FOR_EACH(event, console->tracker.list)
        finish_event(console->arena, *event);
    remove_discarded_records(&console->tracker, records);
    apply_banners(console, records);
}
