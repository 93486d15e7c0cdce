/* Markdown for a bug tracker or a CI summary. Whatever could be taken for markup, a mention or a link is put in code.
 */
#include "render/render.h"

#include "render/document.h"
#include "render/format.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

/* GitHub takes 65,536 characters in an issue, and 1 MiB in a step summary. The rest is for the user's own text. */
enum { MAX_REPORT_SIZE = 60000, MAX_TABLE_SIZE = MAX_REPORT_SIZE / 3, MAX_MEMBER_COUNT = 20, MAX_LINE_LENGTH = 1000 };

/* How much of a group is shown. */
struct extent {
    size_t lines; /* in each block */
    bool has_details;
};

/* At most: render_report() spells out one of two hashes or colons where they could start a CI command. */
static size_t get_rendered_size(const char *text)
{
    size_t size = 0;
    for (; *text; text++)
        size += (*text == '#' || *text == ':') && text[1] == *text ? sizeof "\\x23" - 1 : 1;
    return size;
}

static size_t get_max_backtick_run(const char *text)
{
    size_t longest = 0;
    for (const char *cursor = strchr(text, '`'); cursor; cursor = strchr(cursor + strspn(cursor, "`"), '`'))
        longest = max_u64(longest, strspn(cursor, "`"));
    return longest;
}

static const char *repeat_backtick(struct arena *arena, size_t count)
{
    return memset(ARENA_NEW(arena, char, count + 1), '`', count);
}

enum context { IN_PROSE, IN_STEP, IN_TABLE };

static void print_code(FILE *out, struct arena *arena, const char *text, enum context context)
{
    const size_t run = get_max_backtick_run(text);
    const char *fence = repeat_backtick(arena, run + 1), *gap = run ? " " : "";
    fprintf(out, "%s%s", fence, gap);
    for (const char *cursor = text; *cursor; cursor++) {
        if (*cursor == '|' && context == IN_TABLE)
            fputc('\\', out);
        fputc(*cursor, out);
    }
    fprintf(out, "%s%s", gap, fence);
}

static bool is_upstream_link(const char *word)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyz0123456789/:.-?=%+ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    return (starts_with(word, "https://github.com/eclipse-openj9/") ||
            starts_with(word, "https://github.com/eclipse-omr/") ||
            starts_with(word, "https://github.com/ibmruntimes/")) &&
           !word[strspn(word, allowed)] && !string_contains(word, "..");
}

static bool needs_code(const char *word, bool is_first)
{
    const size_t digits = strspn(word, "0123456789");
    const bool starts_block =
        strchr("-+=", *word) || (digits && (string_equals(word + digits, ".") || string_equals(word + digits, ")")));
    const bool is_emoji = strchr(word, ':') != strrchr(word, ':');
    return !is_upstream_link(word) &&
           (strpbrk(word, "\\`*_[]<>|~&@#$") || string_contains(word, "://") || strcasestr(word, "www.") || is_emoji ||
            (word[0] == '-' && word[1]) || (is_first && starts_block));
}

static void print_word(FILE *out, struct arena *arena, const char *word, bool is_first, enum context context)
{
    if (!needs_code(word, is_first)) {
        fputs(word, out);
        return;
    }
    /* The sentence's own punctuation stays outside. */
    const size_t length = strlen(word);
    const size_t kept = length - (length > 1 && strchr(".,;:", word[length - 1]));
    const char *last = word + kept;
    word = arena_strndup(arena, word, kept);
    if (is_upstream_link(word))
        fputs(word, out);
    else
        print_code(out, arena, word, context);
    fputs(last, out);
}

static void print_prose(FILE *out, struct arena *arena, const char *untrusted, enum context context)
{
    const char *text = truncate_text(arena, escape_text(arena, untrusted), MAX_LINE_LENGTH);
    text += strspn(text, " ");
    bool follows_code = false;
    for (const char *cursor = text; *cursor;) {
        const char *closing =
            context == IN_STEP && cursor[0] == '`' && cursor[1] != '`' ? strchr(cursor + 1, '`') : nullptr;
        size_t length = closing ? (size_t)(closing + 1 - cursor)
                                : strcspn(cursor, context == IN_STEP && *cursor != '`' ? " `" : " ");
        const char *word = arena_strndup(arena, cursor, length);
        const bool is_code = closing || (length && needs_code(word, cursor == text));
        /* Two spans that touch would share their backticks. */
        if (is_code && follows_code)
            fputc(' ', out);
        if (closing)
            print_code(out, arena, arena_strndup(arena, cursor + 1, length - 2), context);
        else if (length)
            print_word(out, arena, word, cursor == text, context);
        else
            fputc(cursor[length++], out);
        follows_code = is_code;
        cursor += length;
    }
}

static line_list limit_lines(struct arena *arena, line_list lines, size_t max_count)
{
    line_list kept = {0};
    for (size_t i = 0; i < min_u64(lines.count, max_count); i++)
        PUSH(arena, kept, lines.items[i]);
    if (lines.count > max_count)
        add_line(arena, &kept, TONE_FAINT,
                 arena_printf(arena, "(%s omitted)", format_count(arena, lines.count - max_count, "more line")));
    return kept;
}

static void print_listing(FILE *out, struct arena *arena, line_list lines)
{
    size_t longest = 2;
    FOR_EACH(line, lines) {
        line->text = truncate_text(arena, escape_text(arena, line->text), MAX_LINE_LENGTH);
        longest = max_u64(longest, get_max_backtick_run(line->text));
    }
    const char *fence = repeat_backtick(arena, longest + 1);
    fprintf(out, "%stext\n", fence);
    FOR_EACH(line, lines)
        fprintf(out, "%s\n", line->text);
    fprintf(out, "%s\n", fence);
}

static void print_body(FILE *out, struct arena *arena, const struct block *block, size_t max_line_count)
{
    const line_list lines = limit_lines(arena, block->lines, max_line_count);
    if (block->kind == BLOCK_LISTING) {
        print_listing(out, arena, lines);
        return;
    }
    FOR_EACH(line, lines) {
        fputs("- ", out);
        print_prose(out, arena, line->text, block->kind == BLOCK_STEPS ? IN_STEP : IN_PROSE);
        fputc('\n', out);
    }
}

static void print_section(FILE *out, struct arena *arena, const struct block *block, size_t max_line_count)
{
    if (!block->lines.count)
        return;
    if (block->kind == BLOCK_LISTING) {
        /* The blank line makes the title Markdown, not HTML. */
        fprintf(out, "\n<details%s><summary>\n\n", block->is_minor ? "" : " open");
        print_prose(out, arena, block->title, IN_PROSE);
        fputs("\n\n</summary>\n\n", out);
        print_body(out, arena, block, max_line_count);
        fputs("\n</details>\n", out);
    } else {
        fputs("\n### ", out);
        print_prose(out, arena, block->title, IN_PROSE);
        fputs("\n\n", out);
        print_body(out, arena, block, max_line_count);
    }
}

static void print_verdict_row(FILE *out, struct arena *arena, const struct block *block, size_t max_line_count)
{
    fprintf(out, "\n**%s:**", block->title);
    if (block->kind == BLOCK_STEPS) {
        fputs("\n\n", out);
        print_body(out, arena, block, max_line_count);
        return;
    }
    const line_list lines = limit_lines(arena, block->lines, max_line_count);
    FOR_EACH(line, lines) {
        fputs(line == lines.items ? " " : "<br>", out);
        print_prose(out, arena, line->text, IN_PROSE);
    }
    fputc('\n', out);
}

static const char *format_suggested_title(struct arena *arena, const json_t *incident)
{
    const char *title = append_if_present(arena, format_incident_title(arena, incident), " [",
                                          json_get_string(incident_get_cause(incident), "id"), "]");
    return truncate_text(arena, escape_text(arena, title), 240);
}

static void print_group(FILE *out, const json_t *report, const json_t *group, size_t number, struct extent extent)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const json_t *incident = group_get_example(report, group);
    if (number)
        fprintf(out, "\n## %zu. ", number);
    else
        fputs("## ", out);
    print_prose(out, &arena, format_incident_title(&arena, incident), IN_PROSE);
    fputc('\n', out);
    if (incident_is_failure(incident)) {
        fputs("\n**Suggested title:** ", out);
        print_code(out, &arena, format_suggested_title(&arena, incident), IN_PROSE);
        fputc('\n', out);
    }
    const block_list verdict = build_verdict_blocks(&arena, incident, group);
    FOR_EACH(block, verdict)
        print_verdict_row(out, &arena, block, extent.lines);
    if (!extent.has_details) {
        fputs("\n*The details are omitted, to fit a tracker's size limit.*\n", out);
        return;
    }
    const struct block members = build_members_block(&arena, report, group, MAX_MEMBER_COUNT);
    print_section(out, &arena, &members, extent.lines);
    const block_list details = build_detail_blocks(&arena, incident);
    FOR_EACH(block, details)
        print_section(out, &arena, block, extent.lines);
}

/* Prints as much of the group as fits its share of `*capacity`, or else a summary that fits all of it. */
static bool print_group_within(FILE *out, const json_t *report, size_t index, size_t number, size_t *capacity)
{
    static const struct extent extents[] = {{100, true}, {24, true}, {10, true}, {10, false}, {2, false}};
    enum { MAX_DETAILED_GROUP_COUNT = 8 };
    const json_t *groups = json_get_path(report, "groups");
    const size_t share = *capacity / min_u64(json_array_size(groups) - index, MAX_DETAILED_GROUP_COUNT);
    for (size_t i = 0; i < COUNT_OF(extents); i++) {
        SCOPED(memory_stream_deinit) struct memory_stream buffer;
        memory_stream_init(&buffer);
        print_group(buffer.stream, report, json_array_get(groups, index), number, extents[i]);
        const char *text = memory_stream_get_text(&buffer);
        const size_t size = get_rendered_size(text);
        if (size <= (extents[i].has_details ? share : *capacity)) {
            fputs(text, out);
            *capacity -= size;
            return true;
        }
    }
    return false;
}

static void print_overview(struct memory_stream *buffer, const json_t *report)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    FILE *out = buffer->stream;
    const json_t *groups = json_get_path(report, "groups");
    const bool has_status = json_get_path(json_array_get(groups, 0), "status") != nullptr;
    fprintf(out, "# %s\n", format_report_summary(&arena, report));
    if (json_array_size(groups))
        fprintf(out, "\n| # | Count |%s Cause | Failure |\n|--:|--:|%s---|---|\n", has_status ? " Status |" : "",
                has_status ? "---|" : "");
    JSON_EACH(group, groups) {
        if (get_rendered_size(memory_stream_get_text(buffer)) > MAX_TABLE_SIZE) {
            fprintf(out, "\nAnd %s.\n", format_count(&arena, json_array_size(groups) - group_index, "more group"));
            break;
        }
        fprintf(out, "| %zu | %" PRIu64 " | ", group_index + 1, json_get_count(group, "count"));
        const char *status = get_group_status_label(report, group);
        if (has_status)
            fprintf(out, "%s | ", string_equals(status, "new") ? "**new**" : status);
        print_prose(out, &arena, get_group_cause_label(report, group), IN_TABLE);
        fputs(" | ", out);
        print_prose(out, &arena, format_incident_title(&arena, group_get_example(report, group)), IN_TABLE);
        fputs(" |\n", out);
    }
}

void render_markdown(FILE *out, const json_t *report)
{
    enum { MAX_FAILED_INPUT_COUNT = 10, MAX_FAILED_INPUT_LENGTH = 300 };
    SCOPED(arena_deinit) struct arena arena = {0};
    SCOPED(memory_stream_deinit) struct memory_stream head;
    memory_stream_init(&head);
    const bool is_single = json_array_size(json_get_path(report, "incidents")) == 1 &&
                           !json_array_size(json_get_path(report, "failed_inputs"));
    fputs("<!-- " REPORT_BANNER " " J9TRIAGE_VERSION " -->\n", head.stream);
    if (!is_single)
        print_overview(&head, report);
    const struct block failed = build_failed_inputs_block(&arena, report);
    FOR_EACH(line, failed.lines)
        line->text = truncate_text(&arena, escape_text(&arena, line->text), MAX_FAILED_INPUT_LENGTH);
    print_section(head.stream, &arena, &failed, MAX_FAILED_INPUT_COUNT);
    fputs(memory_stream_get_text(&head), out);

    size_t capacity = MAX_REPORT_SIZE - min_u64(MAX_REPORT_SIZE, get_rendered_size(memory_stream_get_text(&head)));
    const size_t count = json_array_size(json_get_path(report, "groups"));
    size_t shown = 0;
    while (shown < count && print_group_within(out, report, shown, is_single ? 0 : shown + 1, &capacity))
        shown++;
    if (shown < count)
        fprintf(out, "\n*Omitted to fit a tracker's size limit: %s. The HTML and JSON reports have them all.*\n",
                format_count(&arena, count - shown, "group"));
}
