#include "logs/assertion_lines.h"

#include "logs/assertions.h"
#include "util/text.h"

#include <string.h>

constexpr size_t MAX_EXPLANATION_LINE_COUNT = 4;

static void parse_trace_assertion(struct console *console)
{
    struct failure_event *event = start_failure(console, J9T_FAILURE_ASSERTION);
    struct j9t_failure *failure = get_failure(event);
    const struct regex_matcher *matcher = console->matcher;
    if (parse_group_number(matcher, 1, 10).known)
        event->time_of_day =
            J9T_KNOWN(parse_group_number(matcher, 1, 10).value * 3600 + parse_group_number(matcher, 2, 10).value * 60 +
                      parse_group_number(matcher, 3, 10).value);
    if (parse_group_number(matcher, 4, 16).value)
        failure->thread.address = parse_group_number(matcher, 4, 16);
    failure->assertion = get_matched_assertion(matcher, console->arena, 6);
    failure->assertion.tracepoint = regex_copy_group(matcher, 5, console->arena);
}

static void continue_explanation(struct console *console, struct failure_event *event);

/* An explanation starts with a tab, or the spaces that it became, in the column of "Assertion failed". */
static bool parse_explanation(struct console *console, struct failure_event *event)
{
    /* It is free text, so it ends at what looks like another column, a URL or a value that is no number. */
    static const char pattern[] = "^(?:\\t|#011| {4})[ \\t]*+(?!at |VMState: |compiling )"
                                  "((?: *+(?!\\S*(?:://|@\\w+\\.|=(?!-?\\d|[(\\s=]|null|NULL)))"
                                  "(?:(?![\",;]\")[^\\s])++){1,64})";
    if (strlen(console->line) <= console->explanation_column ||
        !regex_match(console->matcher, pattern, console->line + console->explanation_column))
        return false;
    struct j9t_failure *failure = get_failure(event);
    if (failure->assertion.message)
        add_message(console, event, get_group(console, 1));
    else
        failure->assertion.message = regex_copy_group(console->matcher, 1, console->arena);
    if (failure->messages.count < MAX_EXPLANATION_LINE_COUNT)
        continue_explanation(console, event);
    return true;
}

/* If this line goes on after the JVM's text, so may the explanation's, and its end could not be told. */
static void continue_explanation(struct console *console, struct failure_event *event)
{
    if (console->include_sensitive || !event->has_line_suffix)
        console->continuation = (struct continuation){event, parse_explanation};
}

static bool is_recent_jit_assertion(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_JIT_ASSERTION && is_within(event, tracker, PENDING_LINE_LIMIT);
}

static bool is_incomplete_jit_assertion(const struct failure_event *event, const struct event_tracker *tracker)
{
    return is_recent_jit_assertion(event, tracker) && !get_failure(event)->compiling;
}

static bool has_only_location(const struct failure_event *event, const struct event_tracker *tracker)
{
    return is_incomplete_jit_assertion(event, tracker) && !get_failure(event)->vm_state.known &&
           !get_failure(event)->assertion.message && !event->values.count && !event->event_line;
}

static void start_explanation(struct console *console, struct failure_event *event)
{
    console->explanation_column = (size_t)(regex_get_group_start(console->matcher, 0) - console->line);
    event->has_line_suffix = *regex_get_group_end(console->matcher, 0) != '\0';
    continue_explanation(console, event);
}

/* Threads that hit one assertion at the same time each print its first line before any prints the rest. */
static void parse_jit_assertion(struct console *console)
{
    const struct j9t_assertion assertion = get_matched_assertion(console->matcher, console->arena, 1);
    struct failure_event *event = find_event(&console->tracker, has_only_location);
    if (!event || !string_equals(get_failure(event)->assertion.file, assertion.file) ||
        get_failure(event)->assertion.line.value != assertion.line.value) {
        event = start_failure(console, J9T_FAILURE_JIT_ASSERTION);
        get_failure(event)->assertion = assertion;
    }
    start_explanation(console, event);
}

/* Returns nullptr for a line that repeats one of a complete assertion. */
static struct failure_event *get_incomplete_jit_assertion(struct console *console)
{
    struct failure_event *event = find_event(&console->tracker, is_incomplete_jit_assertion);
    if (event || find_event(&console->tracker, is_recent_jit_assertion))
        return event;
    return start_failure(console, J9T_FAILURE_JIT_ASSERTION);
}

static void parse_jit_vm_state(struct console *console)
{
    struct failure_event *event = get_incomplete_jit_assertion(console);
    if (!event)
        return;
    get_failure(event)->vm_state = parse_group_number(console->matcher, 1, 16);
    start_explanation(console, event);
}

static void parse_compiled_method(struct console *console)
{
    const struct failure_event *event = get_incomplete_jit_assertion(console);
    if (event)
        get_failure(event)->compiling = regex_copy_group(console->matcher, 1, console->arena);
}

const struct line_kind assertion_line_kinds[] = {
    {KEYS("ASSERTION FAILED"),
     .pattern = "(?:(\\d\\d):(\\d\\d):(\\d\\d)[.,]\\d{3}[ *]{1,16}(?:0x)?([[:xdigit:]]{1,16}?) *)?"
                "(?:((?:j9|omr|[g-z])\\w{0,20}\\.\\d+)[ *]{1,24}?)?(?:" ASSERTION_EXPRESSION
                "|\\*\\* ASSERTION FAILED \\*\\*(?!\\*))",
     .parse = parse_trace_assertion, .may_follow_message = true},
    {KEYS("Assertion failed at /", "Assertion failed at .", "Assertion failed at C:"),
     .context_key = "Assertion failed at ",
     .pattern =
         "Assertion failed at (?=.*?(?:compiler|omr|openj9)[/\\\\])[^\"=]*?[/\\\\]([\\w+-]+\\.(?:[ch]p*|inc)):(\\d+):? "
         "?"
         "((?:(\\((?:[^()]++|(?-1))*+\\))(?:(?<=[A-Z*t]\\)) (?=\\w))?|(?<=[ (])[\"'][^\"']*[\"']|" C_TOKEN_PATTERN
         ")*)",
     .parse = parse_jit_assertion},
    {KEYS("VMState: 0x0005"), .context_key = "VMState: ", .pattern = "VMState: 0x([[:xdigit:]]{8})",
     .parse = parse_jit_vm_state},
    {KEYS(" at level: "), .pattern = "compiling (" METHOD_PATTERN ") at level: ", .parse = parse_compiled_method},
    {},
};
