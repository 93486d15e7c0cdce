#include "logs/process_failures.h"

#include "logs/error_messages.h"
#include "logs/exceptions.h"
#include "util/text.h"

#include <string.h>

constexpr size_t MESSAGE_ID_LENGTH = sizeof "JVMJ9VM015W" - 1;
constexpr uint64_t ADJACENT_LINES = 4;

/* Returns the latest event of `kind` if it ended at most `line_limit` lines ago, or nullptr. */
static struct failure_event *find_recent_failure(struct console *console, enum j9t_failure_kind kind,
                                                 uint64_t line_limit)
{
    struct failure_event *event;
    for (size_t age = 0; (event = get_recent_event(&console->tracker, age)); age++) {
        if (get_failure(event)->kind == kind && may_own_line(event, &console->tracker) &&
            is_within(event, &console->tracker, line_limit)) {
            event->last_line = console->tracker.line;
            return event;
        }
    }
    return nullptr;
}

static struct failure_event *start_process_failure(struct console *console, enum j9t_failure_kind kind)
{
    struct failure_event *event = start_failure(console, kind);
    event->is_finished = true;
    return event;
}

static bool has_message_with_id(const struct failure_event *event, const char *message)
{
    FOR_EACH(earlier, get_failure(event)->messages)
        if (strncmp(*earlier, message, MESSAGE_ID_LENGTH) == 0)
            return true;
    return false;
}

static bool is_recent_corrupt_cache(const struct failure_event *event, const struct event_tracker *tracker)
{
    return get_failure(event)->kind == J9T_FAILURE_NONE && string_equals(get_failure(event)->event, "corruptcache") &&
           is_within(event, tracker, PENDING_LINE_LIMIT);
}

/* A JVM prints each numbered start-up error once, so a repetition is the next JVM's. */
static void add_startup_error(struct console *console, const char *message)
{
    struct failure_event *event = find_recent_failure(console, J9T_FAILURE_STARTUP, ADJACENT_LINES);
    if (!event || (starts_with(message, "JVM") && has_message_with_id(event, message)))
        event = find_event(&console->tracker, is_recent_corrupt_cache)
                    ?: start_process_failure(console, J9T_FAILURE_STARTUP);
    get_failure(event)->kind = J9T_FAILURE_STARTUP;
    event->is_finished = true;
    move_pending_messages(console, event);
    add_message(console, event, message);
}

static void parse_numbered_startup_error(struct console *console)
{
    add_startup_error(console, get_numbered_message(console));
}

static void parse_startup_error(struct console *console)
{
    add_startup_error(console, filter_console_message(console, get_group(console, 1)));
}

static void parse_fixed_startup_error(struct console *console)
{
    add_startup_error(console, get_group(console, 1));
}

/* Any JVM's launcher prints this line, so it counts only after an error message of OpenJ9. */
static void parse_launcher_error(struct console *console)
{
    const struct pending_message *pending = get_last_pending_message(console, ADJACENT_LINES);
    if ((pending && starts_with(pending->text, "JVM")) || find_event(&console->tracker, is_recent_corrupt_cache))
        add_startup_error(console, get_group(console, 1));
}

static void parse_pending_error(struct console *console)
{
    add_pending_message(console, get_group(console, 1), ADJACENT_LINES, false);
}

/* z/OS ends a process that reserves more memory than its region has, which the JVM does for its heap at start-up. */
static void parse_abend_location(struct console *console)
{
    const struct pending_message *pending = get_last_pending_message(console, ADJACENT_LINES);
    if (!pending || !starts_with(pending->text, "CEE"))
        return;
    const char *message = get_group(console, 1);
    if (string_contains(message, "vmem_reserve_memory"))
        add_startup_error(console, message);
    else
        add_message(console, start_undetermined_failure(console), message);
}

void check_final_error_message(struct console *console)
{
    /* JVMSHRC023E answers a request to destroy a cache that does not exist. */
    const struct pending_message *pending = get_last_pending_message(console, 0);
    if (pending &&
        regex_match(console->matcher, "^JVM(?!SHRC023)(?:(?:SHRC|J9VM|J9GC|J9TI)\\d{3}E|J9VM011W)", pending->text) &&
        !find_event(&console->tracker, is_any_nearby_event))
        start_undetermined_failure(console);
}

static void parse_jni_error(struct console *console)
{
    const char *message = get_numbered_message(console);
    console->pending_message_count = 0; /* warnings about other calls */
    /* With -Xcheck:jni:nonfatal, one call can report the same error without end. */
    struct failure_event *event = find_recent_failure(console, J9T_FAILURE_JNI_CHECK, PENDING_LINE_LIMIT);
    if (!event || !event->is_nonfatal || !has_message_with_id(event, message))
        add_message(console, start_process_failure(console, J9T_FAILURE_JNI_CHECK), message);
}

static void parse_jni_error_location(struct console *console)
{
    const char *message = get_numbered_message(console);
    struct failure_event *event = find_recent_failure(console, J9T_FAILURE_JNI_CHECK, ADJACENT_LINES)
                                      ?: start_process_failure(console, J9T_FAILURE_JNI_CHECK);
    add_message(console, event, message);
    j9t_java_stack *stack = &get_failure(event)->java_stack;
    if (!stack->count && regex_match(console->matcher, " ([\\w$/]+)\\.([\\w$]+)(\\(\\S+)$", message))
        PUSH(console->arena, *stack,
             (struct j9t_java_frame){.class_name = regex_copy_group(console->matcher, 1, console->arena),
                                     .method = regex_copy_group(console->matcher, 2, console->arena),
                                     .signature = regex_copy_group(console->matcher, 3, console->arena),
                                     .mode = J9T_MODE_NATIVE});
}

static void parse_jni_error_outcome(struct console *console)
{
    const char *message = get_numbered_message(console);
    struct failure_event *event = find_recent_failure(console, J9T_FAILURE_JNI_CHECK, PENDING_LINE_LIMIT)
                                      ?: start_process_failure(console, J9T_FAILURE_JNI_CHECK);
    event->is_nonfatal = starts_with(message, "JVMJNCK023");
    add_message(console, event, message);
}

/* An application server reports one CRIU failure in several messages and chained exceptions. */
static struct failure_event *get_criu_failure(struct console *console)
{
    return find_recent_failure(console, J9T_FAILURE_CRIU, NEARBY_LINES)
               ?: start_process_failure(console, J9T_FAILURE_CRIU);
}

static void parse_criu_exception(struct console *console)
{
    struct failure_event *event = get_criu_failure(console);
    char *class_name = regex_copy_group(console->matcher, 1, console->arena);
    for (char *dot = strchr(class_name, '.'); dot; dot = strchr(dot, '.'))
        *dot = '/';
    get_failure(event)->exception = get_failure(event)->exception ?: class_name;
    const char *message = filter_console_message(console, get_group(console, 2) ?: "");
    if (*message)
        add_message(console, event, message);
    expect_stack_trace(console, event);
}

static void parse_criu_message(struct console *console)
{
    struct failure_event *event = get_criu_failure(console);
    add_message(console, event, filter_console_message(console, get_group(console, 1)));
}

/* The kernel may choose another process to kill, so only its later message says that the JVM was killed. */
static void parse_oom_killer_start(struct console *console)
{
    add_message(console, start_undetermined_failure(console), get_group(console, 1));
}

static bool has_invoked_oom_killer(const struct failure_event *event, const struct event_tracker *tracker)
{
    const struct j9t_failure *failure = get_failure(event);
    return failure->kind == J9T_FAILURE_NONE && failure->messages.count &&
           string_contains(failure->messages.items[0], "oom-killer") && is_within(event, tracker, MEMORY_MAP_LINES);
}

/* The kernel, the shell and the container runtime may each report one kill. */
static void add_kill_message(struct console *console, const char *message, struct j9t_number pid)
{
    struct failure_event *event = find_recent_failure(console, J9T_FAILURE_KILLED, NEARBY_LINES);
    event = event ?: find_event(&console->tracker, has_invoked_oom_killer);
    const struct j9t_number known_pid = event ? event->record->incident.vm.pid : (struct j9t_number){};
    if (!event || event->is_discarded || (pid.known && known_pid.known && pid.value != known_pid.value))
        event = start_process_failure(console, J9T_FAILURE_KILLED);
    get_failure(event)->kind = J9T_FAILURE_KILLED;
    event->needs_failed_build = true;
    get_failure(event)->signal = "SIGKILL";
    if (pid.known)
        event->record->incident.vm.pid = pid;
    add_message(console, event, message);
}

static void parse_kill_message(struct console *console)
{
    add_kill_message(console, get_group(console, 1), parse_group_number(console->matcher, 2, 10));
}

static void parse_container_kill(struct console *console)
{
    add_kill_message(console, "Reason: OOMKilled", (struct j9t_number){});
}

static void parse_shell_kill(struct console *console)
{
    add_kill_message(console, arena_printf(&console->scratch, "%s Killed java", get_group(console, 1)),
                     parse_group_number(console->matcher, 1, 10));
}

/* A build's result applies to the events since the previous result. */
static void parse_build_result(struct console *console)
{
    const bool has_passed = regex_is_group_set(console->matcher, 1);
    const size_t count = console->tracker.list.count;
    for (size_t i = console->build_first_event_index; i < count && has_passed; i++)
        console->tracker.list.items[i]->is_discarded |= console->tracker.list.items[i]->needs_failed_build;
    console->build_first_event_index = count;
}

const struct line_kind process_line_kinds[] = {
    {KEYS("JVMJ9VM006E", "JVMJ9VM007E", "JVMJ9VM013W", "JVMJ9VM015W", "JVMJ9VM019E", "JVMJ9VM085E", "JVMDUMP000E"),
     .pattern = "(JVM(?:J9VM0(?:0[67]E|1[35]W|19E|85E)|DUMP000E) .*)", .parse = parse_numbered_startup_error},
    {KEYS("jvm.so failed to load", "jvm.dll failed to load", " preloadLibrary"),
     .pattern = "((?:libjvm\\.so|jvm\\.dll) (?:failed to load: |preloadLibrary[(:]).*)", .parse = parse_startup_error},
    {KEYS("-javaagent failed"), .pattern = "(Fatal error: processing of -javaagent failed)",
     .parse = parse_fixed_startup_error},
    {KEYS("Selected VM [", "Failed to find VM"),
     .pattern = "(Selected VM \\[\\w+\\] (?:by option -X[\\w:+-]+ )?does not exist|Failed to find VM - aborting)",
     .parse = parse_fixed_startup_error},
    {.context_key = ": unrecognized option",
     .pattern = "(<(?:JIT|AOT): unrecognized option --> '\\w*'?>?)",
     .parse = parse_pending_error},
    {KEYS("Could not create the Java"), .pattern = "(Could not create the Java [Vv]irtual [Mm]achine)",
     .parse = parse_launcher_error},
    {KEYS("CEE3250C The", "CEE3204S The", "CEE3201S The"),
     .pattern = "(CEE32\\d\\d[CS] The system (?:or user abend [SU] ?[[:xdigit:]]+|detected an? \\w+ exception))",
     .parse = parse_pending_error},
    {.context_key = "From entry point ", .pattern = "(From entry point (?:omr|j9)\\w+)", .parse = parse_abend_location},

    {KEYS("JVMJNCK077E", "JVMJNCK080E", "JVMJNCK083E", "JVMJNCK089E"), .pattern = "(JVMJNCK0(?:77|80|83|89)E .*)",
     .parse = parse_jni_error_location},
    {KEYS("JVMJNCK024E"), .context_key = "JVMJNCK023", .pattern = "(JVMJNCK02[34][EW] .*)",
     .parse = parse_jni_error_outcome},
    {KEYS("JNI error in "), .context_key = "JVMJNCK", .pattern = "(JVMJNCK(?!000)\\d{3}E .*)",
     .parse = parse_jni_error},

    {KEYS("CheckpointException", "RestoreException"),
     .pattern =
         "(?<![\\w./])((?:(?:org\\.eclipse\\.openj9|openj9\\.internal)\\.criu\\.(?:System|JVM)|j(?:dk|avax)\\.crac\\.)"
         "(?:Checkpoint|Restore)Exception)(?:: (.*)|$)",
     .parse = parse_criu_exception},
    {KEYS("Could not dump the JVM p",
          "CWWKC0453E:", "CWWKC0454E:", "CWWKE0957I:", "CWWKE0961I:", "CWWKE0962E:", "CWWKE0964E:"),
     .pattern = "((?:Could not dump the JVM proces+e?s, err=|CWWK(?:C045[34]E|E0957I|E0961I|E096[24]E): ).*)",
     .parse = parse_criu_message},

    {KEYS("Killed process ", "Kill process "),
     .pattern = "((?:(?:Memory cgroup o|O)ut of memory: )?Kill(?:ed)? process (\\d+) \\(java\\)"
                "(?:,? (?:total-vm|anon-rss):\\d+kB)*)",
     .parse = parse_kill_message},
    {KEYS("invoked oom-killer"), .pattern = "((?:JIT Compilation|GC (?:Worker|Slave)) invoked oom-killer)",
     .parse = parse_oom_killer_start},
    {KEYS("exit value 137", "Exit Code: 137"),
     .pattern = "(Process 'Gradle [A-Za-z ]+\\d*' finished with non-zero exit value 137|Process Exit Code: 137)\\b",
     .parse = parse_kill_message},
    {KEYS("  OOMKilled", ": OOMKilled", "\"OOMKilled\""),
     .pattern = "(?:[Rr]eason: +OOMKilled|\"reason\": ?\"OOMKilled\"|\"OOMKilled\": ?true),?$",
     .parse = parse_container_kill},
    {KEYS(" Killed    "), .pattern = SHELL_REPORT_PATTERN("Killed"), .parse = parse_shell_kill},
    {KEYS("BUILD SUCCESS", "BUILD FAILURE", "BUILD FAILED", "Finished: SUCCESS", "Job succeeded"),
     .pattern = "(BUILD SUCCESS|Finished: SUCCESS|Job succeeded)|BUILD FAIL", .parse = parse_build_result},
    {},
};
