#include "render/text.h"

#include "render/format.h"
#include "render/render.h"
#include "render/text_stacks.h"
#include "util/memory_stream.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

enum {
    LABEL_WIDTH = 13,
    DETAIL_INDENT = 2,
    MAX_MEMBER_COUNT = 20,
    MAX_CAUSE_WIDTH = 40,
    MIN_LINE_WIDTH = 12,
    MIN_TITLE_WIDTH = 48
};

struct printer {
    FILE *out;
    struct text_style style;
};

static void start_tone(const struct printer *printer, enum tone tone)
{
    static const char *const codes[] = {
        [TONE_STRONG] = "1", [TONE_FAINT] = "2", [TONE_BAD] = "1;31", [TONE_GOOD] = "32", [TONE_LINK] = "4"};
    if (printer->style.has_color && tone != TONE_PLAIN)
        fprintf(printer->out, "\x1b[%sm", codes[tone]);
}

static void end_tone(const struct printer *printer, enum tone tone)
{
    if (printer->style.has_color && tone != TONE_PLAIN)
        fputs("\x1b[0m", printer->out);
}

static void print_padding(const struct printer *printer, size_t from, size_t to)
{
    fprintf(printer->out, "%*s", from < to ? (int)(to - from) : 0, "");
}

/* Pads to `width`. */
static void print_cell(const struct printer *printer, enum tone tone, const char *text, size_t width)
{
    start_tone(printer, tone);
    const size_t printed = print_escaped(printer->out, text);
    end_tone(printer, tone);
    print_padding(printer, printed, width);
}

/* A word, with any spaces that lie in backticks or before an option, since those are parts of a command. */
static size_t get_unbreakable_length(const char *text)
{
    size_t length = strspn(text, " ");
    for (;;) {
        length += strcspn(text + length, " `");
        const char *cursor = text + length;
        const char *closing = *cursor == '`' ? strchr(cursor + 1, '`') : nullptr;
        if (closing)
            length = (size_t)(closing + 1 - text);
        else if (*cursor == '`' || starts_with(cursor, " --"))
            length++;
        else
            return length;
    }
}

static size_t count_characters(const char *text, size_t length)
{
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += ((uint8_t)text[i] & 0xc0) != 0x80;
    return count;
}

/* The cursor is at `indent`, and so is each further line. */
static void print_wrapped(const struct printer *printer, struct line line, size_t indent)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    start_tone(printer, line.tone);
    size_t column = indent;
    for (const char *word = escape_text(&arena, line.text); *word;) {
        const size_t length = get_unbreakable_length(word);
        size_t skipped = 0;
        if (column > indent + MIN_LINE_WIDTH && column + count_characters(word, length) > printer->style.width) {
            end_tone(printer, line.tone);
            fputc('\n', printer->out);
            print_padding(printer, 0, indent);
            start_tone(printer, line.tone);
            column = indent;
            skipped = strspn(word, " ");
        }
        fwrite(word + skipped, 1, length - skipped, printer->out);
        column += count_characters(word + skipped, length - skipped);
        word += length;
    }
    end_tone(printer, line.tone);
}

/* `column` is where the cursor is. */
static void print_lines(const struct printer *printer, enum block_kind kind, line_list lines, size_t column,
                        size_t indent)
{
    const char *bullet = kind == BLOCK_ITEMS || kind == BLOCK_STEPS ? "- " : "";
    FOR_EACH(line, lines) {
        print_padding(printer, line == lines.items ? column : 0, indent);
        fputs(bullet, printer->out);
        if (kind == BLOCK_LISTING)
            print_cell(printer, line->tone, line->text, 0);
        else
            print_wrapped(printer, *line, indent + strlen(bullet));
        fputc('\n', printer->out);
    }
}

static void print_heading(const struct printer *printer, const char *text, size_t width)
{
    if (printer->style.has_color)
        fputs("\x1b[1;36m", printer->out);
    const size_t printed = print_escaped(printer->out, text);
    end_tone(printer, TONE_STRONG);
    print_padding(printer, printed, width);
}

static void print_section(const struct printer *printer, struct block block)
{
    if (!block.lines.count)
        return;
    fputc('\n', printer->out);
    print_heading(printer, block.title, 0);
    fputc('\n', printer->out);
    print_lines(printer, block.kind, block.lines, 0, DETAIL_INDENT);
}

static void print_verdict(const struct printer *printer, block_list blocks)
{
    FOR_EACH(block, blocks) {
        if (block > blocks.items && block->is_minor && !block[-1].is_minor)
            fputc('\n', printer->out);
        print_heading(printer, block->title, LABEL_WIDTH);
        print_lines(printer, block->kind, block->lines, LABEL_WIDTH, LABEL_WIDTH);
    }
}

static void print_details(const struct printer *printer, block_list blocks)
{
    FOR_EACH(block, blocks)
        print_section(printer, *block);
}

const char *render_incident_text(struct arena *arena, const json_t *incident, const json_t *group, bool with_details)
{
    SCOPED(memory_stream_deinit) struct memory_stream buffer;
    memory_stream_init(&buffer);
    const struct printer printer = {buffer.stream, {false, DEFAULT_TEXT_WIDTH}};
    print_verdict(&printer, build_verdict_blocks(arena, incident, group));
    if (with_details)
        print_details(&printer, build_detail_blocks(arena, incident));
    return arena_strdup(arena, memory_stream_get_text(&buffer));
}

/* `number` is 0 where the report has one incident only. */
static void print_group(const struct printer *printer, const json_t *report, const json_t *group, size_t number)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const json_t *incident = group_get_example(report, group);
    if (number) {
        fputc('\n', printer->out);
        for (size_t i = 0; i < printer->style.width; i++)
            fputc('=', printer->out);
        fprintf(printer->out, "\n%zu. ", number);
    }
    print_cell(printer, is_healthy_incident(incident) ? TONE_GOOD : TONE_BAD, format_incident_title(&arena, incident),
               0);
    fputs("\n\n", printer->out);
    print_verdict(printer, build_verdict_blocks(&arena, incident, group));
    print_section(printer, build_members_block(&arena, report, group, MAX_MEMBER_COUNT));
    print_details(printer, build_detail_blocks(&arena, incident));
}

static void print_group_table(const struct printer *printer, const json_t *report)
{
    const json_t *groups = json_get_path(report, "groups");
    const size_t status_width = json_get_path(json_array_get(groups, 0), "status") ? sizeof "Status " : 0;
    size_t cause_width = strlen("Cause");
    JSON_EACH(group, groups)
        cause_width = max_u64(cause_width, strnlen(get_group_cause_label(report, group), MAX_CAUSE_WIDTH));
    const size_t used = strlen("  #  Count    ...") + status_width + cause_width;
    const size_t title_width = max_u64(printer->style.width, used + MIN_TITLE_WIDTH) - used;
    start_tone(printer, TONE_FAINT);
    fprintf(printer->out, "\n  #  Count  %s%-*s  Failure", status_width ? "Status  " : "", (int)cause_width, "Cause");
    end_tone(printer, TONE_FAINT);
    fputc('\n', printer->out);
    JSON_EACH(group, groups) {
        SCOPED(arena_deinit) struct arena arena = {0};
        const json_t *incident = group_get_example(report, group);
        const char *status = get_group_status_label(report, group);
        fprintf(printer->out, "%3zu  %5" PRIu64 "  ", group_index + 1, json_get_count(group, "count"));
        print_cell(printer, string_equals(status, "new") ? TONE_BAD : TONE_PLAIN, status, status_width);
        print_cell(printer, TONE_PLAIN, get_group_cause_label(report, group), cause_width);
        fputs("  ", printer->out);
        print_escaped(printer->out, truncate_text(&arena, format_incident_title(&arena, incident), title_width));
        fputc('\n', printer->out);
    }
}

void render_text(FILE *out, const json_t *report, struct text_style style)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    const struct printer printer = {out, style};
    const struct block failed = build_failed_inputs_block(&arena, report);
    const size_t count = json_array_size(json_get_path(report, "incidents"));
    print_cell(&printer, TONE_FAINT, REPORT_BANNER " " J9TRIAGE_VERSION, 0);
    fputc('\n', out);
    if (count == 1) {
        print_group(&printer, report, json_array_get(json_get_path(report, "groups"), 0), 0);
        print_section(&printer, failed);
        return;
    }
    print_cell(&printer, TONE_STRONG, format_report_summary(&arena, report), 0);
    fputc('\n', out);
    if (count)
        print_group_table(&printer, report);
    print_section(&printer, failed);
    JSON_EACH(group, json_get_path(report, "groups"))
        print_group(&printer, report, group, group_index + 1);
}

void print_java_stack(FILE *out, const json_t *stack, size_t indent)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    print_lines(&(struct printer){.out = out}, BLOCK_LISTING, build_java_stack_lines(&arena, stack), 0, indent);
}

void print_native_stack(FILE *out, const json_t *stack, size_t indent)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    print_lines(&(struct printer){.out = out}, BLOCK_LISTING, build_native_stack_lines(&arena, stack), 0, indent);
}
