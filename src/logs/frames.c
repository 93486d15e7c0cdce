#include "logs/frames.h"

#include "model/library_owner.h"
#include "util/demangle.h"
#include "util/text.h"

#include <string.h>

enum {
    PC_TOLERANCE = 6,
    MAX_EXPORT_OFFSET = 0x1000, /* without debug files, Windows names a frame after the nearest export */
};

#define HEX "([[:xdigit:]]{1,16})"

bool is_native_frame(struct regex_matcher *matcher, const char *line)
{
    static const char expression[] =
        "(?:(?<![^\\s|>\\]\",;])([^\\s+|>\\]\",;]++)\\+0x" HEX " *)?"
        "\\((?:(?:([^(),]+):(\\d+))?, )?0x([[:xdigit:]]{8,16})(?: \\[([^\\]\"]*)\\+0x" HEX "\\]\\)|\\)(?= *$|[\",;]))";
    return regex_match(matcher, expression, line);
}

void add_native_frame(const struct regex_matcher *matcher, struct arena *arena, j9t_native_stack *stack)
{
    if (stack->count == MAX_TEXT_FRAME_COUNT)
        return;
    struct j9t_native_frame frame = {
        .symbol = regex_copy_group(matcher, 1, arena),
        .symbol_offset = parse_group_number(matcher, 2, 16),
        .file = get_base_name(regex_copy_group(matcher, 3, arena)),
        .line = parse_group_number(matcher, 4, 10),
        .pc = parse_group_number(matcher, 5, 16),
        .module = get_base_name(regex_copy_group(matcher, 6, arena)),
        .module_offset = parse_group_number(matcher, 7, 16),
    };
    if (string_equals(frame.module, "<unknown>")) {
        frame.module = nullptr;
        frame.module_offset = (struct j9t_number){0};
    }
    const bool is_windows = frame.module && !string_contains(frame.module, ".") && !starts_with(frame.module, "lib");
    if (is_windows && !frame.file && frame.symbol_offset.value > MAX_EXPORT_OFFSET) {
        frame.symbol = nullptr;
        frame.symbol_offset = (struct j9t_number){0};
    }
    PUSH(arena, *stack, frame);
}

/* "at demo/Shop.tax(Shop.java:66(Compiled Code))", and an exception's "at java.base/java.lang.Thread.run(...)". */
bool read_java_frame(struct regex_matcher *matcher, struct arena *arena, const char *line, enum j9t_frame_mode plain,
                     j9t_java_stack *stack)
{
    static const char expression[] = "(?<!\\S)at (?:[\\w.]*\\.[\\w.@+-]*/(?=\\w+\\.)|app//)?([^\\s(]+)\\.([^\\s(.]++) ?"
                                     "\\((?:[^()/]*/)?(?:([^():]+\\.\\w+)(?::(\\d+))?)?(.*)\\)";
    if (!string_contains(line, "at ") || !regex_match(matcher, expression, line))
        return false;
    if (stack->count == MAX_TEXT_FRAME_COUNT)
        return true;
    char *class_name = regex_copy_group(matcher, 1, arena);
    for (char *dot = strchr(class_name, '.'); dot; dot = strchr(dot, '.'))
        *dot = '/';
    const char *rest = regex_get_group_start(matcher, 5);
    const enum j9t_frame_mode mode = string_contains(rest, "(Compiled Code)") ? J9T_MODE_COMPILED : plain;
    PUSH(arena, *stack,
         (struct j9t_java_frame){
             .class_name = class_name,
             .method = regex_copy_group(matcher, 2, arena),
             .file = regex_copy_group(matcher, 3, arena),
             .line = parse_group_number(matcher, 4, 10),
             .mode = starts_with(rest, "Native Method") ? J9T_MODE_NATIVE : mode,
         });
    return true;
}

static bool is_in(const struct j9t_native_frame *frame, const char *library)
{
    return frame->module && strcasestr(frame->module, library);
}

static bool is_system(const struct j9t_native_frame *frame)
{
    return !frame->module || get_library_owner(frame->module, nullptr) == J9T_OWNER_SYSTEM;
}

/* Some CPUs report the pc of a fault one instruction on. */
static bool is_at_failure(const struct j9t_native_frame *frame, const struct j9t_failure *failure)
{
    return failure->pc.known && distance_u64(frame->pc.value, failure->pc.value) <= PC_TOLERANCE;
}

/* The number of frames up to the outermost one of the dump library. */
static size_t count_dump_frames(const j9t_native_stack *stack)
{
    size_t count = stack->count;
    while (count && !is_in(&stack->items[count - 1], "j9dmp"))
        count--;
    return count;
}

bool is_writing_dumps(const j9t_native_stack *stack)
{
    return count_dump_frames(stack) > 0;
}

static bool is_dump_trigger(const struct j9t_native_frame *frame)
{
    return is_in(frame, "j9prt") || is_in(frame, "j9trc") || is_in(frame, "j9hookable") || is_in(frame, "omrsig") ||
           is_in(frame, "libjsig");
}

size_t count_dump_trigger_frames(const j9t_native_stack *stack)
{
    size_t count = count_dump_frames(stack);
    while (count < stack->count && is_dump_trigger(&stack->items[count]))
        count++;
    return count;
}

static bool is_trampoline(const struct j9t_native_frame *frame)
{
    static const char *const names[] = {"<signal handler called>", "sigreturn", "sigtramp", "__restore_rt",
                                        "KiUserExceptionDispatch"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (string_contains(frame->symbol, names[i]))
            return true;
    return false;
}

size_t count_frames_through_trampoline(const j9t_native_stack *stack)
{
    for (size_t count = stack->count; count; count--) {
        const struct j9t_native_frame *frame = &stack->items[count - 1];
        /* AIX and z/OS show no trampoline. Elsewhere, a system library calls the port library only through one. */
        if (is_trampoline(frame) || ends_with(frame->symbol, "SynchSignalHandler") ||
            (count > 1 && frame->module && is_system(frame) && is_in(frame - 1, "j9prt")))
            return count;
    }
    return 0;
}

/* A handler is called from the system's trampoline. Where the JVM could not unwind that far, all frames are its. */
static size_t count_signal_handler_frames(const j9t_native_stack *stack, const struct j9t_failure *failure)
{
    for (size_t i = 0; i < stack->count; i++)
        if (is_at_failure(&stack->items[i], failure))
            return i;
    if (!failure->pc.known && count_frames_through_trampoline(stack))
        return count_frames_through_trampoline(stack);
    size_t count = count_dump_frames(stack);
    if (count || is_in(&stack->items[0], "j9prt")) {
        while (count < stack->count && !is_system(&stack->items[count]))
            count++;
        return min_u64(count + 1, stack->count);
    }
    return stack->count > 1 && is_system(&stack->items[0]) && !stack->items[0].symbol && !failure->module;
}

static size_t count_handler_frames(const j9t_native_stack *stack, const struct j9t_failure *failure)
{
    if (!stack->count)
        return 0;
    if (failure->kind == J9T_FAILURE_SIGNAL || failure->kind == J9T_FAILURE_JIT_ASSERTION)
        return count_signal_handler_frames(stack, failure);
    const size_t count = count_dump_trigger_frames(stack);
    const bool has_trampoline = failure->kind == J9T_FAILURE_ABORT && count > 0 && count < stack->count;
    return count + (has_trampoline && is_system(&stack->items[count]));
}

void finish_native_stack(struct arena *arena, j9t_native_stack *stack, const struct j9t_failure *failure)
{
    const size_t first = count_handler_frames(stack, failure);
    j9t_native_stack finished = {0};
    if (failure->pc.known && (first == stack->count || !is_at_failure(&stack->items[first], failure)))
        PUSH(arena, finished,
             (struct j9t_native_frame){
                 .pc = failure->pc, .module = failure->module, .module_offset = failure->module_offset});
    for (size_t i = first; i < stack->count; i++) {
        struct j9t_native_frame *frame = PUSH(arena, finished, stack->items[i]);
        if (frame->symbol)
            frame->symbol = demangle_symbol(arena, frame->symbol);
    }
    *stack = finished;
}
