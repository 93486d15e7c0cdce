#include "logs/error_messages.h"

#include "logs/dump_messages.h"
#include "logs/message_filter.h"
#include "util/text.h"

#include <string.h>

constexpr uint64_t ABORT_MESSAGE_LINES = 8;

/* The filter stops at the first word of a translation, so the values that signatures need are found by their form. */
static const char *find_message_argument(struct console *console, const char *text)
{
    static const char pattern[] = "^(?|JVMJ9VM01[135]W .*?\\b(j9\\w+(?:\\(-?\\d+\\))?)"
                                  "|JVM(?:JNCK077|CDRT001)E .*?(?<![\\w$/])((?=[A-Za-z])" METHOD_PATTERN ")"
                                  "|JVMJ9VM00[67]E .*?(-X\\w+))";
    return regex_match(console->matcher, pattern, text) ? get_group(console, 1) : nullptr;
}

const char *get_numbered_message(struct console *console)
{
    const char *text = get_group(console, 1);
    const char *argument = find_message_argument(console, text);
    const char *message = filter_console_message(console, text);
    console->has_jvm_text = true;
    if (!argument || string_contains(message, argument))
        return message;
    return arena_printf(&console->scratch, "%s ... %s", message, argument);
}

static void parse_numbered_message(struct console *console)
{
    const char *message = get_numbered_message(console);
    struct failure_event *event = find_event(&console->tracker, is_dumping);
    if (event)
        add_message(console, event, message);
    else
        add_pending_message(console, message, PENDING_LINE_LIMIT, false);
}

/* The JVM prints these only while it writes dumps. */
static void parse_dump_error(struct console *console)
{
    const bool is_explained = follows_user_request(console) || find_event(&console->tracker, is_any_nearby_event);
    parse_numbered_message(console);
    if (!is_explained && console->pending_message_count)
        start_undetermined_failure(console);
}

static bool is_recent_without_failure(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_NONE && is_within(event, tracker, PENDING_LINE_LIMIT);
}

static void parse_corrupt_cache_message(struct console *console)
{
    const char *message = get_numbered_message(console);
    struct failure_event *event = find_event(&console->tracker, is_dumping)
                                      ?: find_event(&console->tracker, is_recent_without_failure)
                                      ?: start_failure(console, J9T_FAILURE_NONE);
    add_message(console, event, message);
}

static void parse_explanation(struct console *console)
{
    add_pending_message(console, filter_console_message(console, get_group(console, 1)), PENDING_LINE_LIMIT, false);
}

/* An assertion follows such a message. During another failure, it is that failure's fallout. */
static void add_fatal_message(struct console *console, const char *message)
{
    if (find_event(&console->tracker, is_fatal_in_progress)) {
        add_pending_message(console, message, PENDING_LINE_LIMIT, false);
        return;
    }
    struct failure_event *event =
        find_event(&console->tracker, has_only_messages) ?: start_failure(console, J9T_FAILURE_NONE);
    event->implied_kind = J9T_FAILURE_ASSERTION;
    add_message(console, event, message);
}

static void parse_fatal_message(struct console *console)
{
    add_fatal_message(console, get_group(console, 1));
}

static void parse_fatal_numbered_message(struct console *console)
{
    add_fatal_message(console, get_numbered_message(console));
}

static void parse_handler_crash(struct console *console)
{
    const char *message = get_group(console, 1);
    struct failure_event *event =
        find_event(&console->tracker, is_fatal_in_progress) ?: start_failure(console, J9T_FAILURE_SIGNAL);
    add_message(console, event, message);
}

static bool is_crash_in_validator(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->is_validating && is_within(event, tracker, ABORT_MESSAGE_LINES);
}

static bool is_recent_signal(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_SIGNAL && is_within(event, tracker, PENDING_LINE_LIMIT);
}

/* Where other text follows on each line, the end of a thread's name cannot be told. Its first word is kept. */
static void truncate_thread_names(struct arena *arena, j9t_texts *messages)
{
    FOR_EACH(message, *messages) {
        const char *label = strstr(*message, " in thread ");
        const char *end = label ? strchr(label + strlen(" in thread "), ' ') : nullptr;
        if (end)
            *message = arena_strndup(arena, *message, (size_t)(end - *message));
    }
}

/* The collector describes a bad slot before it asserts, or after the dumps if checking the slot crashed it. */
static void parse_bad_slot(struct console *console)
{
    const char *message = get_group(console, 1);
    const bool has_crashed = string_contains(message, "Unhandled exception while");
    struct failure_event *event = find_event(&console->tracker, has_crashed ? is_recent_signal : is_crash_in_validator);
    if (event) {
        event->is_validating = true;
        add_message(console, event, message);
    } else {
        add_fatal_message(console, message);
        event = find_event(&console->tracker, has_only_messages);
    }
    if (event && *regex_get_group_end(console->matcher, 0) && string_contains(message, "O-Slot="))
        truncate_thread_names(console->arena, &get_failure(event)->messages);
}

static void add_abort_message(struct console *console, const char *message)
{
    const bool precedes_memory_map = string_contains(console->line, "*** ");
    add_pending_message(console, message, precedes_memory_map ? MEMORY_MAP_LINES : ABORT_MESSAGE_LINES, true);
}

static void parse_abort_message(struct console *console)
{
    add_abort_message(console, get_group(console, 1));
}

static void parse_allocator_message(struct console *console)
{
    const char *function = get_group(console, 1) ?: "", *text = get_group(console, 2);
    add_abort_message(console, arena_printf(&console->scratch, "%s%s", function,
                                            filter_message(console->matcher, &console->scratch, text)));
}

static void parse_instrument_assertion(struct console *console)
{
    add_pending_message(console, get_group(console, 1), PENDING_LINE_LIMIT, false);
}

#define GC_EXPLANATION(key, start) {.context_key = (key), .pattern = "(" start ".*)", .parse = parse_explanation}

const struct line_kind error_line_kinds[] = {
    {KEYS("JVMSHRC442E", "JVMSHRC443E"), .pattern = "(JVMSHRC44[23]E .*)", .parse = parse_corrupt_cache_message},
    {KEYS("JVMDUMP012E", "JVMPORT030W", "JVMPORT049I"), .pattern = "(JVM(?:DUMP012E|PORT030W|PORT049I) .*)",
     .parse = parse_dump_error},
    {KEYS("JVMCDRT000E", "JVMCDRT001E", "JVMCDRT002E"), .pattern = "(JVMCDRT00[0-2]E .*)",
     .parse = parse_fatal_numbered_message},
    {.context_key = "JVM",
     .pattern = "(JVM(?:(?:SHRC|DUMP|PORT|J9VM|J9GC|J9TI|JITM|JNCK|CDRT)\\d{3}[EW]|DUMP04[26]I) .*)",
     .parse = parse_numbered_message},
    {KEYS("exception in signal handler"),
     .pattern = "(Unhandled exception in signal handler(?:\\. Protected function: \\w+)?)",
     .parse = parse_handler_crash},
    {KEYS("Invalid JIT return"),
     .pattern = "((?:\\*\\*\\* )?Invalid JIT return address " POINTER_PATTERN "(?: in " POINTER_PATTERN ")?)",
     .parse = parse_fatal_message},
    {KEYS("nor stack-allocated", "Invalid class pointer"), .context_key = " in thread ",
     .pattern = "(" POINTER_PATTERN ": (?:Object n|Invalid class|Misaligned|J9_INVALID|Unhandled exception while|"
                "Stack-alloc|NULL class|Class has)[\\w -]{0,80} in thread(?: [^\\s\",;=]++(?!=)){1,12})",
     .parse = parse_bad_slot},
    {KEYS("O-Slot value="), .context_key = "=",
     .pattern =
         "((?<![[:xdigit:]])" POINTER_PATTERN ":\\s+(?:O-Slot|O-Slot value|PC|framesWalked|arg0EA|walkSP|literals|"
         "jitInfo|method|stack)=[[:xdigit:]-]+(?: \\(\\S+\\) \\(\\w+\\))?)",
     .parse = parse_bad_slot},
    /* The JDK's agent library prints its failed condition, and goes on. */
    {.context_key = "instrument ASSERTION",
     .pattern = "(java\\.lang\\.instrument ASSERTION FAILED \\*\\*\\*: \"[\\w !=<>()-]{1,80}\")",
     .parse = parse_instrument_assertion},
    GC_EXPLANATION("Corruption in ", "Corruption in Evacuate at " POINTER_PATTERN),
    GC_EXPLANATION("Bad scan type", "Bad scan type for object pointer " POINTER_PATTERN),
    GC_EXPLANATION("not in heap range", "\\w+ " POINTER_PATTERN " not in heap range "),
    GC_EXPLANATION("object aligned", "Pointer: " POINTER_PATTERN " [a-z ]+ object aligned "),
    GC_EXPLANATION("Invalid ", "Invalid (?:class in objectPtr=|object pointer )" POINTER_PATTERN),
    GC_EXPLANATION("outside of heap", "Attempt to [a-z ]+ located outside of heap "),
    GC_EXPLANATION("structures scan", "Thread " POINTER_PATTERN " structures scan: "),
    GC_EXPLANATION("is not clean", "The card " POINTER_PATTERN " is not clean"),
    GC_EXPLANATION("LOA size(", "(?:current|resize) LOA size\\("),
    GC_EXPLANATION("loaFreeBytes(", "loaFreeBytes\\(\\d"),
    GC_EXPLANATION(" in region ", "ERROR: [\\w ]+ in region " POINTER_PATTERN),
    {KEYS("*** Error in `", "*** glibc detected"), .context_key = "): ",
     .pattern =
         "\\b((?:free|malloc|realloc|munmap_chunk|mremap_chunk|malloc_consolidate|_?int_\\w+|tcache_\\w+)\\(\\): )"
         "([a-z][a-z\\d _.>()-]{4,70})",
     .parse = parse_allocator_message},
    {.context_key = "corrupt",
     .pattern = "()((?:double free or corruption|corrupted (?:size vs\\.|double-linked|top size))[a-z_ ()!]{0,40})",
     .parse = parse_allocator_message},
    {KEYS("java terminated"), .context_key = " detected ***",
     .pattern = "(\\*\\*\\* (?:stack smashing|buffer overflow) detected \\*\\*\\*)", .parse = parse_abort_message},
    {.context_key = "terminate called",
     .pattern =
         "(terminate called (?:after throwing an instance of '[\\w:<>, ]+'|recursively|without an active exception))",
     .parse = parse_abort_message},
    {.context_key = "' failed.",
     .pattern = "([\\w./+-]+\\.[ch]\\w*:\\d+: .{1,200}: Assertion `.{1,200}' failed\\.)",
     .parse = parse_abort_message},
    {},
};
