#include "logs/top.h"

#include "util/encoding.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

/* A thread's row has more columns, but those that are read come first. */
static constexpr size_t MAX_COLUMN_COUNT = 32;
static constexpr size_t MAX_LINE_LENGTH = 1024;
static constexpr uint32_t MAX_PERMILLE = 1000;

struct top_parser {
    struct j9t_number second_of_day;
    size_t id_column, cpu_column, command_column; /* one more than the index; 0 before the heading */
};

/* Splits `line` at blanks, except within the column at `last_index`. Returns the number of columns. */
static size_t split_columns(char *line, size_t last_index, const char *columns_ret[static MAX_COLUMN_COUNT])
{
    size_t count = 0;
    for (line += strspn(line, " \t"); *line && count < MAX_COLUMN_COUNT; line += strspn(line, " \t")) {
        columns_ret[count] = line;
        if (count++ == last_index)
            break;
        line += strcspn(line, " \t");
        if (*line)
            *line++ = '\0';
    }
    return count;
}

/* top - 22:51:42 up  7:48,  0 users,  load average: 2.01, 2.97, 2.93 */
static void parse_time(struct top_parser *parser, const char *text)
{
    uint64_t second = 0;
    for (size_t i = 0; i < 3; i++) {
        char *end;
        second = second * 60 + strtoul(text, &end, 10) % 60;
        text = end + (*end == ':');
    }
    *parser = (struct top_parser){.second_of_day = J9T_KNOWN(second)};
}

static void parse_heading(struct top_parser *parser, char *line)
{
    const char *columns[MAX_COLUMN_COUNT];
    const size_t count = split_columns(line, SIZE_MAX, columns);
    for (size_t i = 0; i < count; i++) {
        if (string_equals(columns[i], "PID"))
            parser->id_column = i + 1;
        else if (string_equals(columns[i], "%CPU"))
            parser->cpu_column = i + 1;
        else if (string_equals(columns[i], "COMMAND") && i + 1 == count)
            parser->command_column = i + 1;
    }
}

static void parse_row(const struct top_parser *parser, char *line, struct arena *arena, struct record *record)
{
    const char *columns[MAX_COLUMN_COUNT];
    const size_t count = split_columns(line, parser->command_column - 1, columns);
    if (count < max_u64(parser->id_column, parser->cpu_column) ||
        !isdigit((unsigned char)*columns[parser->id_column - 1]))
        return;
    /* The decimal separator is that of the user's locale. */
    char *fraction;
    uint64_t permille = min_u64(strtoul(columns[parser->cpu_column - 1], &fraction, 10), MAX_PERMILLE) * 10;
    if (*fraction && isdigit((unsigned char)fraction[1]))
        permille += (uint64_t)(fraction[1] - '0');
    struct cpu_sample sample = {.tid = strtoull(columns[parser->id_column - 1], nullptr, 10),
                                .second_of_day = (uint32_t)parser->second_of_day.value,
                                .permille = (uint32_t)min_u64(permille, MAX_PERMILLE)};
    if (count == parser->command_column)
        memcpy(sample.command, columns[count - 1], strnlen(columns[count - 1], sizeof sample.command - 1));
    PUSH(arena, record->cpu_samples, sample);
}

bool parse_top_output(const char *bytes, size_t size, struct arena *arena, struct record *record, struct error *error)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    if (!decode_text(&scratch, &bytes, &size, error))
        return false;
    struct top_parser parser = {};
    for (const char *end = bytes + size, *next; bytes < end; bytes = next) {
        const char *line_feed = memchr(bytes, '\n', (size_t)(end - bytes));
        next = line_feed ? line_feed + 1 : end;
        size_t length = min_u64((size_t)(next - bytes), MAX_LINE_LENGTH);
        while (length && isspace((unsigned char)bytes[length - 1]))
            length--;
        char line[MAX_LINE_LENGTH + 1];
        *(char *)mempcpy(line, bytes, length) = '\0';
        if (starts_with(line, "top - "))
            parse_time(&parser, line + strlen("top - "));
        else if (parser.id_column && parser.cpu_column)
            parse_row(&parser, line, arena, record);
        else if (parser.second_of_day.known && string_contains(line, "%CPU"))
            parse_heading(&parser, line);
    }
    return true;
}
