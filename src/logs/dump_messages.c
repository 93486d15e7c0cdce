#include "logs/dump_messages.h"

#include "model/dump_event.h"
#include "util/text.h"

#include <string.h>

/* What a quotation mark is in any language and encoding, or after an editor, an export or a lossy conversion. */
#define QUOTE "(?:\\x81[ug]|[\"'?\\x80-\\xff]|&quot;)"
#define UTF8_QUOTE "(?:\"|“|”|„|「|」|&quot;)"

struct event_text {
    const char *name, *detail, *exception_message; /* each may be nullptr */
    local_seconds time;
};

/* Translations reorder and requote the parts, but always put the event before its detail and the exception's text. */
static struct event_text parse_event_text(struct console *console)
{
    struct regex_matcher *matcher = console->matcher;
    const char *text = get_group(console, 0), *rest = text;
    struct event_text parsed = {};
    while (!is_dump_event_name(parsed.name) && regex_match(matcher, QUOTE " ?(\\w+)(?= ?(?:\\\\|" QUOTE "))", rest)) {
        parsed.name = get_group(console, 1);
        rest = regex_get_group_end(matcher, 0);
    }
    if (regex_match(matcher, QUOTE " ?([A-Za-z][\\w$]*(?:/[\\w$]+)++)(?=.)", rest)) {
        parsed.detail = get_group(console, 1);
        if (regex_match(matcher, "^.*?" UTF8_QUOTE "++.*?" UTF8_QUOTE "++ ?", regex_get_group_end(matcher, 0)))
            parsed.exception_message = regex_get_group_end(matcher, 0);
    }
    if (regex_match(matcher, "\\d{4}/\\d\\d/\\d\\d \\d\\d:\\d\\d:\\d\\d", text))
        parsed.time = parse_local_time(regex_get_group_start(matcher, 0));
    /* The line was truncated before it named the exception. */
    if (is_exception_event(parsed.name) && !parsed.detail && !parsed.time.known)
        parsed.name = nullptr;
    return parsed;
}

static bool awaits_event(const struct failure_event *event, const struct event_tracker *tracker)
{
    const uint64_t limit = get_failure(event)->abort_message ? MEMORY_MAP_LINES : (uint64_t)4 * NEARBY_LINES;
    return !event->event_line && !event->is_finished && is_within(event, tracker, limit);
}

static bool is_event_of(const struct failure_event *event, const char *name, enum j9t_failure_kind kind)
{
    const enum j9t_failure_kind own = get_failure(event)->kind;
    if (kind == J9T_FAILURE_UNDETERMINED || (own == J9T_FAILURE_UNDETERMINED && event->is_backtrace_only))
        return writes_crash_dumps(kind) || writes_crash_dumps(own);
    if (own == J9T_FAILURE_JIT_ASSERTION)
        return kind == J9T_FAILURE_SIGNAL || kind == J9T_FAILURE_ABORT;
    return own == J9T_FAILURE_NONE ? string_equals(name, "corruptcache") : own == kind && own != J9T_FAILURE_OOM;
}

/* Returns `candidate`, which may be nullptr, if the dump event is its own. Otherwise starts an event. */
static struct failure_event *apply_event_text(struct console *console, struct failure_event *candidate,
                                              const struct event_text *text)
{
    const enum j9t_failure_kind kind = get_event_failure_kind(text->name, text->detail);
    struct failure_event *event =
        candidate && is_event_of(candidate, text->name, kind) ? candidate : start_failure(console, kind);
    apply_dump_event(get_failure(event), console->arena, text->name, text->detail, text->exception_message);
    event->event_line = console->tracker.line;
    console->has_jvm_text = true;
    return event;
}

static void parse_event_start(struct console *console)
{
    const struct event_text text = parse_event_text(console);
    const struct failure_event *event = apply_event_text(console, find_event(&console->tracker, awaits_event), &text);
    if (text.time.known)
        event->record->time = text.time;
}

bool is_dumping(const struct failure_event *event, const struct event_tracker *)
{
    return !event->is_finished && (event->event_line || event->process);
}

static void parse_event_end(struct console *console)
{
    const struct event_text text = parse_event_text(console);
    const bool is_fatal = writes_crash_dumps(get_event_failure_kind(text.name, text.detail));
    struct failure_event *event = find_event(&console->tracker, is_dumping);
    if (!event || !get_failure(event)->event || (is_fatal && !writes_crash_dumps(get_failure(event)->kind))) {
        /* The log lacks the start of this event. */
        event = event ?: find_event(&console->tracker, awaits_event);
        const enum j9t_failure_kind kind = event ? get_failure(event)->kind : J9T_FAILURE_SIGNAL;
        if ((kind == J9T_FAILURE_NONE || kind == J9T_FAILURE_UNDETERMINED) && !get_failure(event)->event)
            apply_dump_event(get_failure(event), console->arena, text.name, text.detail, nullptr);
        else
            event = apply_event_text(console, event, &text);
    }
    /* The JVM exits after a fatal event, so the failures that are still dumping end with it. */
    const struct process *process = event->process;
    do {
        event->is_finished = true;
        event = event->previous;
    } while (is_fatal && event && !event->is_finished && (!event->process || event->process == process));
}

bool follows_user_request(const struct console *console)
{
    return console->user_request_line && console->tracker.line - console->user_request_line <= NEARBY_LINES;
}

static void parse_dump_name(struct console *console)
{
    const char *id = get_group(console, 1), *name = get_group(console, 2);
    const bool is_written = string_equals(id, "010"),
               is_user_request = string_equals(id, "034") || string_equals(id, "035");
    console->has_jvm_text = true;
    if (is_user_request)
        console->user_request_line = console->tracker.line;
    struct dump_stamp stamp;
    struct failure_event *event;
    if (name && find_dump_stamp(name, &stamp)) {
        event = add_dump_stamp(&console->tracker, stamp, !is_written);
        if (!event) {
            start_failure(console, J9T_FAILURE_NONE)->implied_kind =
                is_user_request ? J9T_FAILURE_NONE : J9T_FAILURE_UNDETERMINED;
            event = add_dump_stamp(&console->tracker, stamp, false);
        }
    } else {
        event = find_event(&console->tracker, is_dumping);
        if (!event && !follows_user_request(console) && !find_event(&console->tracker, is_any_nearby_event))
            start_undetermined_failure(console);
    }
    if (event)
        event->is_in_jit_dump = !is_written && starts_with(name, "jitdump");
}

static void parse_dumping_thread(struct console *console)
{
    const struct failure_event *event = find_event(&console->tracker, is_dumping);
    if (!event && !follows_user_request(console) && !find_event(&console->tracker, is_any_nearby_event))
        event = start_undetermined_failure(console);
    struct j9t_thread *thread = event ? &get_failure(event)->thread : nullptr;
    const struct j9t_number address = parse_group_number(console->matcher, 2, 16);
    if (thread && !thread->name && (!thread->address.known || thread->address.value == address.value))
        *thread =
            (struct j9t_thread){.name = regex_copy_group(console->matcher, 1, console->arena), .address = address};
}

const struct line_kind dump_line_kinds[] = {
    {KEYS("JVMDUMP006I", "JVMDUMP039I", "JVMDUMP055I"), .pattern = "JVMDUMP0(?:06|39|55)I(?= |$).*?(?=JVMDUMP0|$)",
     .parse = parse_event_start, .is_never_quoted = true},
    {KEYS("JVMDUMP013I", "JVMDUMP056I"), .pattern = "JVMDUMP0(?:13|56)I(?= |$).*?(?=JVMDUMP0|$)",
     .parse = parse_event_end},
    {KEYS("JVMDUMP007I", "JVMDUMP010I", "JVMDUMP032I", "JVMDUMP033I", "JVMDUMP034I", "JVMDUMP035I"),
     .pattern = "JVMDUMP(007|010|03[2-5])I(?= "
                "|$)(?:.*?(?<![\\w.-])([\\w.-]*\\.\\d{8}\\.\\d{6}\\.\\d+\\.\\d{4}[\\w.]*+)(?![/\\\\]))?",
     .parse = parse_dump_name},
    {KEYS("JVMDUMP051I"),
     .pattern = "JVMDUMP051I (?:.*?(?<![A-Za-z])(?:'|‘|「)(.*?)(?:'|’|」)(?![A-Za-z]))?[^']*? 0x([[:xdigit:]]{8,16})",
     .parse = parse_dumping_thread},
    {},
};
