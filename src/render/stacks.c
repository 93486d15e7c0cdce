/* Java and native stacks as lines. */
#include "render/document.h"

#include "render/format.h"

#include <inttypes.h>

const char *format_java_frame(struct arena *arena, const json_t *frame)
{
    const char *name = append_if_present(arena, nullptr, "", json_get_string(frame, "class"), ".");
    name = append_if_present(arena, name, "", json_get_string_or(frame, "method", "(unknown method)"), "");
    if (json_string_equals(frame, "mode", "native"))
        return append_if_present(arena, name, "(", "Native Method", ")");
    const char *file = json_get_string(frame, "file");
    const char *location = append_if_present(arena, file, file ? ":" : "line ",
                                             format_known_number(arena, json_get_count(frame, "line")), "");
    return append_if_present(arena, name, "(", location, ")");
}

const char *format_native_frame(struct arena *arena, const json_t *frame)
{
    const char *location = json_get_string(frame, "module");
    if (location)
        location = append_if_present(arena, location, "+", json_get_string(frame, "module_offset"), "");
    else if (json_string_equals(frame, "owner", "compiled-java"))
        location = append_if_present(arena, "compiled Java code", " at ", json_get_string(frame, "pc"), "");
    else
        location = json_get_string(frame, "pc");
    const char *symbol = json_get_string(frame, "symbol");
    if (!symbol)
        return location ? location : "(unknown code)";
    return append_if_present(arena, append_if_present(arena, symbol, "+", json_get_string(frame, "symbol_offset"), ""),
                             " (", location, ")");
}

static struct line build_java_line(struct arena *arena, const json_t *frame, uint64_t depth)
{
    (void)depth;
    static const struct phrase notes[] = {{"compiled", "compiled"}, {"inlined", "inlined"}, {0}};
    const char *text = append_if_present(arena, "at ", "", format_java_frame(arena, frame), "");
    return (struct line){append_if_present(arena, text, "  [", find_phrase(notes, json_get_string(frame, "mode")), "]"),
                         TONE_PLAIN};
}

static struct line build_native_line(struct arena *arena, const json_t *frame, uint64_t depth)
{
    static const struct phrase guesses[] = {
        {"scan", "guessed by stack scan"}, {"frame-pointer", "by frame pointer"}, {0}};
    const char *text = arena_printf(arena, "#%-3" PRIu64 " %s", depth, format_native_frame(arena, frame));
    if (json_get_string(frame, "file"))
        text = append_if_present(arena, append_if_present(arena, text, " at ", json_get_string(frame, "file"), ""), ":",
                                 format_known_number(arena, json_get_count(frame, "line")), "");
    const char *notes = find_phrase(guesses, json_get_string(frame, "trust"));
    notes = append_list_item(arena, notes, json_get_boolean(frame, "symbol_inferred") ? "name inferred" : nullptr);
    enum tone tone = json_string_equals(frame, "owner", "third-party") ? TONE_STRONG : TONE_PLAIN;
    if (json_string_equals(frame, "trust", "scan"))
        tone = TONE_FAINT;
    return (struct line){append_if_present(arena, text, "  [", notes, "]"), tone};
}

/* A folded recursion is listed once, with a bar beside it. */
static line_list build_stack_lines(struct arena *arena, const json_t *stack,
                                   struct line (*build_line)(struct arena *arena, const json_t *frame, uint64_t depth))
{
    line_list lines = {0};
    uint64_t depth = 0, left = 0, length = 0, repeats = 0;
    JSON_EACH(frame, stack) {
        if (!left && json_get_count(frame, "cycle.repeats") > 1) {
            left = length = min_u64(json_get_count(frame, "cycle.length"), json_array_size(stack) - frame_index);
            repeats = json_get_count(frame, "cycle.repeats");
        }
        const struct line line = build_line(arena, frame, depth++);
        add_line(arena, &lines, line.tone, left ? arena_printf(arena, "| %s", line.text) : line.text);
        const bool is_cycle_end = left == 1;
        left -= left != 0;
        if (is_cycle_end) {
            add_line(arena, &lines, TONE_BAD,
                     arena_printf(arena, "+-- recursion: %s, %" PRIu64 " times over",
                                  format_count(arena, length, "frame"), repeats));
            depth += length * (repeats - 1);
        }
    }
    return lines;
}

line_list build_java_stack_lines(struct arena *arena, const json_t *stack)
{
    return build_stack_lines(arena, stack, build_java_line);
}

line_list build_native_stack_lines(struct arena *arena, const json_t *stack)
{
    return build_stack_lines(arena, stack, build_native_line);
}
