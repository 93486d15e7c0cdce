#include "logs/backtraces.h"

#include "logs/frames.h"
#include "util/demangle.h"
#include "util/text.h"

#include <string.h>

/* Other output may interrupt a backtrace for this many lines. */
constexpr uint64_t MAX_GAP_LINES = 8;
/* How far below the top of a stack abort() or a wait can be. */
constexpr size_t TOP_FRAME_COUNT = 6;

#define BACKTRACE_END_PATTERN "(?<!-)-{36,39}(?!-)"
#define HEX "([[:xdigit:]]{1,16})"

/* A format other than the JVM's own. The numbers are groups of `pattern`, and 0 stands for an absent value. */
static const struct frame_format {
    const char *key, *pattern;
    enum backtrace_format format;
    uint8_t index, pc, module, module_offset, symbol, symbol_offset, file;
} frame_formats[] = {
    /* #5: /jdk/lib/libj9jit29.so(+0x4a43b9) [0x7f2b00fba3b9] */
    {"[0",
     "#(\\d+): (?|([^\\s(]+)(?:\\((?:\\+0x" HEX "|(\\w+)\\+0x" HEX ")?\\))?|function ()()(.+?)\\+(?:0x)?" HEX
     ") \\[(?:0x)?" HEX "\\]",
     BACKTRACE_JIT, .index = 1, .module = 2, .module_offset = 3, .symbol = 4, .symbol_offset = 5, .pc = 6},
    /* glibc: /lib64/libc.so.6(cfree+0x4c)[0x7f89f8b4553c] */
    {"[0x", "(/[^\\s(\\[]+)(?:\\((?:\\+0x" HEX "|(\\w+)\\+0x" HEX ")?\\))? ?\\[0x" HEX "\\]", BACKTRACE_EXTERNAL,
     .module = 1, .module_offset = 2, .symbol = 3, .symbol_offset = 4, .pc = 5},
    /* systemd-coredump: #2  0x00007f89f695bbd6 walkStackFrames (libj9vm29.so + 0x7c3f7) */
    {"#", "#(\\d+) +0x" HEX " (?:n/a|(\\w+)) \\((?:n/a|([^\\s()]+))(?: \\+ 0x" HEX ")?\\)", BACKTRACE_EXTERNAL,
     .index = 1, .pc = 2, .symbol = 3, .module = 4, .module_offset = 5},
    /* lldb: frame #3: 0x000000010abc1234 libj9vm29.dylib`walkStackFrames + 12 */
    {"frame #", "frame #(\\d+): 0x" HEX " ([\\w.+-]+)`([\\w:~<>]+)", BACKTRACE_EXTERNAL, .index = 1, .pc = 2,
     .module = 3, .symbol = 4},
    /* gdb: #1  0x00007f89f8af802a in abort () at abort.c:89. The arguments may hold secrets. */
    {"#",
     "#(\\d+) +(?:0x" HEX
     " in )?(?|(<signal handler called>)|(?:\\?\\?|([A-Za-z_][\\w:~.@]*(?:<[\\w:<>*, ]*>[\\w:~]*)?)"
     "(?:\\([\\w:<>*&,() ]*\\))?(?: const)?(?: \\[clone [\\w.]+\\])*) \\(.*\\)(?: from ([^\\s\",]+)| at "
     "([^\\s\",]+):(\\d+))?)",
     BACKTRACE_EXTERNAL, .index = 1, .pc = 2, .symbol = 3, .module = 4, .file = 5},
    /* A macOS crash report: 3   libj9vm29.dylib   0x000000010abc1234 walkStackFrames + 123 */
    {"0x", "(?<!\\S)(\\d+) +([\\w.+-]+)\\s+0x" HEX " (?:0x[[:xdigit:]]+|([\\w:~<>]+).*?) \\+ \\d+", BACKTRACE_EXTERNAL,
     .index = 1, .module = 2, .pc = 3, .symbol = 4},
    /* WinDbg: 02 000000b2`1f6fe9a8 00007ffb`7ed36020 j9vm29!walkStackFrames+0x1a */
    {"`", "[[:xdigit:]]{8}`[[:xdigit:]]{8} +(?:: )?(\\w+)(?:!([\\w:~<>]+)(?:\\+0x" HEX ")?|\\+0x" HEX ")",
     BACKTRACE_EXTERNAL, .module = 1, .symbol = 2, .symbol_offset = 3, .module_offset = 4},
};

static struct j9t_number get_optional_number(const struct regex_matcher *matcher, size_t group, int base)
{
    return group ? parse_group_number(matcher, group, base) : (struct j9t_number){};
}

static const char *get_optional_text(struct console *console, size_t group)
{
    return group ? regex_copy_group(console->matcher, group, &console->fragment.arena) : nullptr;
}

static bool is_jvm_module(const char *name)
{
    return starts_with(name, "libj9") || (name && strncasecmp(name, "j9", 2) == 0);
}

static void add_external_frame(struct console *console, const struct frame_format *format)
{
    const struct regex_matcher *matcher = console->matcher;
    struct fragment *fragment = &console->fragment;
    const char *source_path = get_optional_text(console, format->file);
    fragment->has_jvm_frame |= string_contains(source_path, "openj9/runtime/") || string_contains(source_path, "/omr/");
    if (fragment->frames.count == MAX_TEXT_FRAME_COUNT)
        return;
    PUSH(&fragment->arena, fragment->frames,
         (struct j9t_native_frame){
             .pc = get_optional_number(matcher, format->pc, 16),
             .module = get_base_name(get_optional_text(console, format->module)),
             .module_offset = get_optional_number(matcher, format->module_offset, 16),
             .symbol = get_optional_text(console, format->symbol),
             .symbol_offset = get_optional_number(matcher, format->symbol_offset, 16),
             .file = get_base_name(source_path),
             .line = get_optional_number(matcher, format->file ? format->file + 1U : 0, 10),
         });
}

/* Prepares the fragment for the frame that has just matched. It leaves the match as it is. */
static void continue_fragment(struct console *console, enum backtrace_format format, bool is_first_frame)
{
    struct fragment *fragment = &console->fragment;
    if (is_first_frame || format != fragment->format || console->tracker.line - fragment->last_line > MAX_GAP_LINES)
        flush_backtrace(console);
    if (!fragment->frames.count) {
        fragment->first_line_number = console->line_number;
        fragment->channel = console->tracker.channel;
        fragment->format = format;
        fragment->has_first_frame = is_first_frame;
    }
    fragment->last_line = console->tracker.line;
}

static bool is_in_backtrace(const struct failure_event *event, const struct event_tracker *tracker)
{
    return event->backtrace == BACKTRACE_OPEN && is_within(event, tracker, NEARBY_LINES);
}

static void set_channel_from_match(struct console *console)
{
    set_channel(&console->tracker, console->line, (size_t)(regex_get_group_start(console->matcher, 0) - console->line));
}

bool parse_backtrace_frame(struct console *console)
{
    struct fragment *fragment = &console->fragment;
    if (string_contains(console->line, "0x") && is_native_frame(console->matcher, console->line)) {
        set_channel_from_match(console);
        const struct failure_event *event = find_event(&console->tracker, is_in_backtrace);
        if (event) {
            add_native_frame(console->matcher, console->arena, &get_failure(event)->native_stack);
        } else {
            continue_fragment(console, BACKTRACE_CRASH_HANDLER, false);
            add_native_frame(console->matcher, &fragment->arena, &fragment->frames);
        }
        return true;
    }
    if (fragment->frames.count && fragment->format == BACKTRACE_CRASH_HANDLER)
        fragment->is_tail = regex_match(console->matcher, BACKTRACE_END_PATTERN, console->line);
    for (const struct frame_format *format = frame_formats; format < frame_formats + COUNT_OF(frame_formats);
         format++) {
        if (!strstr(console->line, format->key) || !regex_match(console->matcher, format->pattern, console->line))
            continue;
        set_channel_from_match(console);
        const struct j9t_number index = get_optional_number(console->matcher, format->index, 10);
        continue_fragment(console, format->format, index.known && index.value == 0);
        add_external_frame(console, format);
        return true;
    }
    return false;
}

static bool has_top_symbol(const j9t_native_stack *stack, size_t first, const char *part)
{
    for (size_t i = first; i < min_u64(first + TOP_FRAME_COUNT, stack->count); i++)
        if (string_contains(stack->items[i].symbol, part))
            return true;
    return false;
}

struct backtrace_analysis {
    enum j9t_failure_kind kind;
    size_t first_frame;    /* after those of the JVM's handlers */
    bool has_failure_site; /* that frame is where the failure happened */
};

static struct backtrace_analysis analyze_backtrace(const struct console *console)
{
    const struct fragment *fragment = &console->fragment;
    const j9t_native_stack *frames = &fragment->frames;
    const size_t handler_count = count_frames_through_trampoline(frames);
    const struct pending_message *pending = get_last_pending_message(console, frames->count + MAX_GAP_LINES);
    /* The JVM interrupts each thread with a signal to collect its stack for a javacore. */
    if (has_top_symbol(frames, handler_count, "pthread_cond_") ||
        has_top_symbol(frames, handler_count, "omrthread_monitor_wait"))
        return (struct backtrace_analysis){J9T_FAILURE_UNDETERMINED, handler_count, false};
    if (has_top_symbol(frames, handler_count, "abort") && (handler_count || !is_writing_dumps(frames)))
        return (struct backtrace_analysis){J9T_FAILURE_ABORT, handler_count, true};
    if (handler_count)
        return (struct backtrace_analysis){J9T_FAILURE_SIGNAL, handler_count, true};
    if (is_writing_dumps(frames))
        return (struct backtrace_analysis){J9T_FAILURE_UNDETERMINED, count_dump_trigger_frames(frames), false};
    if (fragment->format == BACKTRACE_JIT) /* its first frames are those that print it */
        return (struct backtrace_analysis){J9T_FAILURE_UNDETERMINED, fragment->has_first_frame ? frames->count : 0,
                                           false};
    if (pending && pending->is_abort_message)
        return (struct backtrace_analysis){J9T_FAILURE_ABORT, 0, true};
    const bool is_from_crash_block = fragment->format == BACKTRACE_CRASH_HANDLER;
    return (struct backtrace_analysis){is_from_crash_block ? J9T_FAILURE_SIGNAL : J9T_FAILURE_UNDETERMINED, 0, false};
}

static void set_stack(struct console *console, struct failure_event *event, struct backtrace_analysis analysis)
{
    const struct fragment *fragment = &console->fragment;
    struct j9t_failure *failure = get_failure(event);
    failure->native_stack = (j9t_native_stack){};
    /* An excerpt with only the end of a backtrace gets an unknown first frame, so that no other is blamed. */
    if (fragment->is_tail && !analysis.has_failure_site)
        PUSH(console->arena, failure->native_stack, (struct j9t_native_frame){});
    for (size_t i = analysis.first_frame; i < fragment->frames.count; i++) {
        struct j9t_native_frame *frame = PUSH(console->arena, failure->native_stack, fragment->frames.items[i]);
        frame->module = arena_strdup(console->arena, frame->module);
        frame->file = arena_strdup(console->arena, frame->file);
        frame->symbol =
            frame->symbol ? demangle_symbol(console->arena, arena_strdup(console->arena, frame->symbol)) : nullptr;
    }
    event->is_stack_trimmed = true;
    const struct j9t_native_frame *top = failure->native_stack.items;
    if (top && analysis.has_failure_site && failure->kind == J9T_FAILURE_SIGNAL && !event->values.count) {
        failure->pc = top->pc;
        failure->module = top->module;
        failure->module_offset = top->module_offset;
    }
}

/* Returns the event that the fragment repeats or completes, or nullptr. */
static struct failure_event *find_backtrace_owner(struct console *console)
{
    /* The JIT prints its backtrace before the dumps start. A debugger's follows the log of the crash. */
    const bool is_jit = console->fragment.format == BACKTRACE_JIT;
    struct failure_event *event = find_event(&console->tracker, is_nearby_crash);
    return event && is_jit && event->is_finished ? nullptr : event;
}

static void apply_backtrace(struct console *console, struct failure_event *event)
{
    const struct backtrace_analysis analysis = analyze_backtrace(console);
    if (!event) {
        event = start_failure(console, analysis.kind);
        event->record->incident.sources.items[0].line = J9T_KNOWN(console->fragment.first_line_number);
        event->is_backtrace_only = true;
        set_stack(console, event, analysis);
    }
    struct j9t_failure *failure = get_failure(event);
    /* Of a debugger's backtraces of all threads, the one that shows a failure is kept. */
    if (failure->kind == J9T_FAILURE_UNDETERMINED && analysis.kind != J9T_FAILURE_UNDETERMINED) {
        failure->kind = analysis.kind;
        set_stack(console, event, analysis);
    } else if (!failure->native_stack.count && analysis.has_failure_site && analysis.kind == failure->kind &&
               !event->is_in_jit_dump) {
        set_stack(console, event, analysis);
    }
    if (failure->kind == J9T_FAILURE_ABORT)
        failure->signal = "SIGABRT";
    if (console->fragment.format == BACKTRACE_JIT && event->is_backtrace_only)
        failure->vm_state_component = "jit";
}

void flush_backtrace(struct console *console)
{
    struct fragment *fragment = &console->fragment;
    if (!fragment->frames.count)
        return;
    FOR_EACH(frame, fragment->frames)
        fragment->has_jvm_frame |= is_jvm_module(frame->module) || starts_with(frame->symbol, "omrsig_protect");
    struct event_tracker *tracker = &console->tracker;
    const uint64_t channel = tracker->channel, line = tracker->line;
    tracker->channel = fragment->channel;
    /* The event is looked for where the backtrace started, however long that is. */
    struct failure_event *latest = get_recent_event(tracker, 0);
    tracker->line = max_u64(fragment->last_line - min_u64(fragment->frames.count, fragment->last_line),
                            latest ? latest->last_line : 0);
    struct failure_event *owner = find_backtrace_owner(console);
    tracker->line = max_u64(fragment->last_line, tracker->line);
    if (owner)
        owner->last_line = tracker->line;
    if (fragment->has_jvm_frame)
        apply_backtrace(console, owner);
    tracker->channel = channel;
    tracker->line = line;
    arena_deinit(&fragment->arena);
    *fragment = (struct fragment){};
}

static void parse_jit_crash(struct console *console)
{
    if (find_event(&console->tracker, is_fatal_in_progress))
        return;
    struct failure_event *event = start_failure(console, J9T_FAILURE_SIGNAL);
    event->is_backtrace_only = true;
    get_failure(event)->compiling = regex_copy_group(console->matcher, 1, console->arena);
    get_failure(event)->vm_state_component = "jit";
}

static void parse_backtrace_end(struct console *console)
{
    struct failure_event *event = find_event(&console->tracker, is_in_backtrace);
    if (event)
        event->backtrace = BACKTRACE_CLOSED;
}

const struct line_kind backtrace_line_kinds[] = {
    {KEYS("JIT: crashed while"), .pattern = "JIT: crashed while compiling (" METHOD_PATTERN ")?",
     .parse = parse_jit_crash},
    {.context_key = "------------------------------------",
     .pattern = BACKTRACE_END_PATTERN,
     .parse = parse_backtrace_end},
    {},
};

const char *const backtrace_keys[] = {
    "libj9vm29.so",
    "libj9gc29.so",
    "libj9gc_full",
    "libj9jit29.",
    "libj9prt29.",
    "libj9dmp29.",
    "libj9vm29.dylib",
    "libj9gc29.dylib",
    " [libj9prt2",
    " [libj9jit2",
    "[libj9vm24.",
    "[libj9vm26.",
    "[libj9vm27.",
    "[libj9vm28.",
    " [j9vm29+0x",
    " [j9gc29+0x",
    "[j9jit29+0x",
    "[j9prt29+0x",
    "j9prt29!omr",
    "j9prt29!j9port",
    "KiUserExceptionDispatch",
    "omrsig_protect",
    "<signal handler called>",
    nullptr,
};
