#include "logs/signal_block.h"

#include "logs/frames.h"
#include "model/platform.h"
#include "model/release.h"
#include "util/text.h"

#include <string.h>

#define NUMBER_VALUE "(?<![\\w-])([A-Za-z][\\w()]{0,30})=([[:xdigit:]]{16}|[[:xdigit:]]{8}(?![[:xdigit:]]))"
/* A path ends with a library's suffix, or else at a space. */
#define MODULE_PATH "(?:[^\"=\\t]*?\\.(?:so(?:\\.\\d+)*|dll|dylib|jnilib|exe|tmp)(?![\\w./\\\\-])|[^\\s\",;=]*)"

static bool is_in_block(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->values.count && !event->event_line && event->backtrace != BACKTRACE_CLOSED &&
           is_within(event, tracker, NEARBY_LINES);
}

static bool awaits_trap(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_JIT_ASSERTION && !event->values.count && !event->is_finished &&
           is_within(event, tracker, (uint64_t)4 * NEARBY_LINES);
}

static void push_value(struct console *console, struct failure_event *event, const char *name, const char *text)
{
    if (event->values.count < MAX_CRASH_VALUE_COUNT)
        PUSH(console->arena, event->values,
             (struct crash_value){arena_strdup(console->arena, name), arena_strdup(console->arena, text ? text : "")});
}

static bool awaits_block(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->is_backtrace_only && !event->values.count && !event->event_line && !event->is_finished &&
           get_failure(event)->vm_state_component && is_within(event, tracker, PENDING_LINE_LIMIT);
}

/* A compilation thread prints a backtrace before its crash block. */
static struct failure_event *start_block(struct console *console)
{
    struct failure_event *event =
        find_event(&console->tracker, awaits_block) ?: start_failure(console, J9T_FAILURE_SIGNAL);
    get_failure(event)->kind = J9T_FAILURE_SIGNAL;
    event->is_backtrace_only = false;
    return event;
}

/* For the lines that follow the registers: starts a block whose first lines are missing, unless a crash is nearby. */
static struct failure_event *get_block(struct console *console, event_predicate *predicate)
{
    struct failure_event *event = find_event(&console->tracker, predicate);
    if (event || find_event(&console->tracker, is_fatal_in_progress))
        return event;
    event = start_block(console);
    push_value(console, event, "Type", nullptr);
    if (console->module_line && console->tracker.line - console->module_line <= 1)
        push_value(console, event, "Module", console->module_path);
    return event;
}

/* A JIT assertion ends in a trap, or on Windows in a store to address 0, and the two are one failure. */
static void parse_signal_header(struct console *console)
{
    const char *type = get_group(console, 1);
    const char *state = get_group(console, 2);
    struct failure_event *event = find_event(&console->tracker, awaits_trap);
    const struct j9t_number asserted = event ? get_failure(event)->vm_state : (struct j9t_number){0};
    const bool is_same_state = asserted.known && asserted.value == parse_group_number(console->matcher, 2, 16).value;
    if (!event || !(is_same_state || string_equals(type, "Unhandled trap")))
        event = start_block(console);
    push_value(console, event, "Type", type);
    push_value(console, event, "vmState", state);
}

/* The earliest block that was cut into by this one, and that still lacks the value. */
static struct failure_event *find_interrupted(const struct failure_event *event, const char *name)
{
    struct failure_event *found = nullptr;
    size_t steps = 0;
    for (; event->previous && event->lines_since_previous <= 2 && steps < 8; event = event->previous, steps++)
        if (event->previous->values.count && !find_crash_value(&event->previous->values, name))
            found = event->previous;
    return found;
}

/* A value goes to the latest block. If that gets it twice, two blocks are mixed, and the first was the earlier's. */
static void add_value(struct console *console, const char *name, const char *text)
{
    if (!is_crash_value_name(name))
        return;
    struct failure_event *event = find_event(&console->tracker, is_in_block);
    struct crash_value *present = event ? find_crash_value(&event->values, name) : nullptr;
    struct failure_event *earlier = present ? find_interrupted(event, name) : nullptr;
    if (earlier) {
        push_value(console, earlier, name, present->text);
        present->text = arena_strdup(console->arena, text ? text : "");
        earlier->is_interleaved = event->is_interleaved = true;
        return;
    }
    /* The start of the block may be missing. */
    const bool starts_block = starts_with(name, "J9Generic") || string_equals(name, "Windows_ExceptionCode") ||
                              string_equals(name, "Method_being_compiled") ||
                              (string_equals(name, "Handler1") && string_contains(console->line, "Handler2="));
    if ((!event || present) && starts_block) {
        push_value(console, start_block(console), name, text);
        return;
    }
    if (!event && (starts_with(name, "Inaccessible") || string_equals(name, "Module_base_address") ||
                   string_equals(name, "Compiled_method")))
        event = get_block(console, is_in_block);
    if (event && !present)
        push_value(console, event, name, text);
}

static void parse_number_values(struct console *console)
{
    do {
        add_value(console, get_group(console, 1), get_group(console, 2));
    } while (regex_match(console->matcher, NUMBER_VALUE, regex_get_group_end(console->matcher, 0)));
}

static void parse_text_value(struct console *console)
{
    add_value(console, get_group(console, 1), get_group(console, 2));
}

static void parse_module(struct console *console)
{
    const char *path = get_group(console, 1) ?: "";
    snprintf(console->module_path, sizeof console->module_path, "%s", path);
    console->module_line = console->tracker.line;
    const bool is_jvm_library = regex_match(console->matcher, "j9\\w+2\\d\\.\\w+$", path);
    if (is_jvm_library && !find_event(&console->tracker, is_in_block))
        push_value(console, start_block(console), "Module", path);
    else
        add_value(console, "Module", path);
}

static void parse_symbol(struct console *console)
{
    const char *base = get_group(console, 1), *name = get_group(console, 2), *symbol = get_group(console, 3);
    if (base)
        add_value(console, "Module_base_address", base);
    add_value(console, name, symbol);
}

static void parse_target(struct console *console)
{
    const struct failure_event *event = get_block(console, is_in_block);
    if (!event)
        return;
    event->record->incident.vm.build_date = parse_group_number(console->matcher, 1, 10);
    event->record->incident.vm.os = get_os_name(get_group(console, 2));
}

static void parse_cpu(struct console *console)
{
    const struct failure_event *event = get_block(console, is_in_block);
    if (event)
        event->record->incident.vm.arch = get_arch_name(get_group(console, 1));
}

static bool has_block(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->values.count && !event->is_finished && is_within(event, tracker, NEARBY_LINES);
}

static void parse_backtrace_start(struct console *console)
{
    struct failure_event *event = get_block(console, has_block);
    if (!event)
        return;
    if (event->is_stack_trimmed)
        get_failure(event)->native_stack = (j9t_native_stack){};
    event->is_stack_trimmed = false;
    struct failure_event *earlier = event->previous && event->previous->values.count ? event->previous : nullptr;
    const bool is_second = earlier && event->backtrace != BACKTRACE_NOT_SEEN;
    if (is_second && earlier->backtrace == BACKTRACE_NOT_SEEN) {
        get_failure(earlier)->native_stack = get_failure(event)->native_stack;
        earlier->backtrace = event->backtrace;
        get_failure(event)->native_stack = (j9t_native_stack){0};
    }
    if (is_second && earlier->backtrace == BACKTRACE_OPEN)
        earlier->is_stack_lost = event->is_stack_lost = true;
    event->backtrace = BACKTRACE_OPEN;
}

void finish_signal_block(struct arena *arena, struct failure_event *event)
{
    struct j9t_incident *incident = &event->record->incident;
    if (event->is_stack_lost)
        incident->failure.native_stack = (j9t_native_stack){0};
    apply_crash_values(arena, &event->values, incident);
    if (!event->is_stack_trimmed || !incident->failure.native_stack.count)
        finish_native_stack(arena, &incident->failure.native_stack, &incident->failure);
    /* Some vendors name the JDK's directory after the release. */
    if (string_contains(incident->failure.module, "j9"))
        incident->vm.release = parse_release(arena, strstr(incident->failure.module_path ?: "", "openj9-"));
    apply_crash_symbol(arena, &event->values, &incident->failure);
    if (event->is_interleaved || event->is_stack_lost)
        PUSH(arena, incident->diagnostics,
             (struct j9t_diagnostic){"log-mixed",
                                     "Two crashes were printed at once, so a value may be the other one's.", false});
}

const struct line_kind signal_line_kinds[] = {
    {KEYS(" vmState=0x"), .pattern = "(?:Type=([A-Za-z ]+?)|\\b(?:error|instruction|trap)) vmState=0x([[:xdigit:]]{8})",
     .parse = parse_signal_header, .is_never_quoted = true},
    {KEYS("Target=2_90_", "Target=2_80_", "Target=2_70_", "Target=2_60_", "Target=2_40_"),
     .pattern = "Target=2_\\d\\d_(\\d{8})\\S* \\((.*)", .parse = parse_target},
    {KEYS(" logical CPUs)"), .pattern = "(?<!\\w)CPU=(\\w+) \\(\\d+ logical", .parse = parse_cpu},
    {KEYS("Method_being_compiled=", "Compiled_method="),
     .pattern = "(?<![\\w-])(Method_being_compiled|Compiled_method)=(" METHOD_PATTERN "|<?unknown>?|)",
     .parse = parse_text_value},
    {.context_key = "Module=", .pattern = "(?<![\\w-])Module=(" MODULE_PATH ")", .parse = parse_module},
    {.context_key = "=",
     .pattern =
         "(?:Module_base_address=(\\w+) )?(?<![\\w-])(Symbol|Entry_Name)=([\\w.$@?:~<>]*(?:\\([\\w *&,:<>]*\\))?)",
     .parse = parse_symbol},
    {KEYS("J9Generic_Signal", "Handler1=00", "Module_base_address", "Inaccessible"), .context_key = "=",
     .pattern = NUMBER_VALUE, .parse = parse_number_values},
    {KEYS("- Stack Backtrace"), .pattern = "-+ Stack Backtrace -+", .parse = parse_backtrace_start},
    {},
};
