#include "logs/system_reports.h"

#include "logs/process_failures.h"
#include "util/text.h"

#define SIGNAL_DESCRIPTION "(Segmentation fault|Aborted|Illegal instruction|Bus error)"

constexpr uint64_t EVENT_LOG_ENTRY_LINES = 8;

/* Returns nullptr if the line only tells how a crash that the JVM reported has ended. */
static struct failure_event *start_reported_crash(struct console *console, const char *signal, struct j9t_number pid)
{
    const struct failure_event *earlier = find_event(&console->tracker, is_nearby_crash);
    const struct j9t_number earlier_pid = earlier ? earlier->record->incident.vm.pid : (struct j9t_number){};
    if (earlier && (!pid.known || !earlier_pid.known || pid.value == earlier_pid.value))
        return nullptr;
    struct failure_event *event =
        start_failure(console, string_equals(signal, "SIGABRT") ? J9T_FAILURE_ABORT : J9T_FAILURE_SIGNAL);
    event->is_finished = true;
    event->record->incident.vm.pid = pid;
    get_failure(event)->signal = signal;
    return event;
}

static const char *get_described_signal(const char *description)
{
    static const char *const signals[][2] = {{"Aborted", "SIGABRT"}, {"Illegal", "SIGILL"}, {"Bus", "SIGBUS"}};
    for (size_t i = 0; i < COUNT_OF(signals); i++)
        if (starts_with(description, signals[i][0]))
            return signals[i][1];
    return "SIGSEGV";
}

static void parse_shell_report(struct console *console)
{
    start_reported_crash(console, get_described_signal(get_group(console, 2)),
                         parse_group_number(console->matcher, 1, 10));
}

/* An interactive shell does not name the command, so only a nearby `java -version` ties the line to the JVM. */
static void parse_interactive_report(struct console *console)
{
    if (console->banner_line && console->tracker.line - console->banner_line <= PENDING_LINE_LIMIT)
        start_reported_crash(console, get_described_signal(get_group(console, 1)), (struct j9t_number){});
}

/* The kernel prints the id of the thread, which need not be the pid. */
static void parse_kernel_report(struct console *console)
{
    struct failure_event *event = start_reported_crash(console, "SIGSEGV", (struct j9t_number){});
    if (!event)
        return;
    struct j9t_failure *failure = get_failure(event);
    failure->fault_address = parse_group_number(console->matcher, 1, 16);
    failure->pc = parse_group_number(console->matcher, 2, 16);
    failure->module = regex_copy_group(console->matcher, 3, console->arena);
    event->record->incident.vm.os = "Linux";
}

static void parse_faulting_module(struct console *console)
{
    struct failure_event *event = start_reported_crash(console, nullptr, (struct j9t_number){});
    if (event)
        PUSH(console->arena, event->values,
             (struct crash_value){"Module", regex_copy_group(console->matcher, 1, console->arena)});
}

static bool awaits_exception_code(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->is_finished && event->values.count == 1 && is_within(event, tracker, EVENT_LOG_ENTRY_LINES);
}

static void parse_exception_code(struct console *console)
{
    struct failure_event *event = find_event(&console->tracker, awaits_exception_code);
    if (event)
        PUSH(console->arena, event->values,
             (struct crash_value){"Windows_ExceptionCode", regex_copy_group(console->matcher, 1, console->arena)});
}

const struct line_kind system_line_kinds[] = {
    {KEYS("Segmentation fault", " Aborted    ", "(core dumped)"), .pattern = SHELL_REPORT_PATTERN(SIGNAL_DESCRIPTION),
     .parse = parse_shell_report},
    {KEYS("Segmentation fault", "(core dumped)"), .pattern = "^" SIGNAL_DESCRIPTION "(?:: \\d+| \\(core dumped\\))?$",
     .parse = parse_interactive_report},
    {KEYS(" in libj9vm", " in libj9gc", " in libj9jit", " in libj9prt"),
     .pattern = "segfault at ([[:xdigit:]]+) ip ([[:xdigit:]]+) sp [[:xdigit:]]+ error \\d+ in (libj9\\w+\\.so)",
     .parse = parse_kernel_report},
    {KEYS("module name: j9", "module name: J9"), .pattern = "Faulting module name: ([Jj]9\\w+\\.(?:dll|DLL))",
     .parse = parse_faulting_module},
    {.context_key = "Exception code: ",
     .pattern = "Exception code: 0x([[:xdigit:]]{8})",
     .parse = parse_exception_code},
    {},
};
