#include "shell/filters.h"

#include "shell/command.h"
#include "util/regex.h"

#include <strings.h>

enum { MOST_CONTEXT_LINES = 1000 };

struct token_range {
    long first, last; /* from 1; negative ones count from the end */
};

struct filter {
    void (*apply)(struct filter *filter, char *line);
    FILE *next;
    char *pending; /* a line that has not ended yet */
    size_t pending_size;
    const char *pattern;
    struct regex_matcher matcher;
    bool ignores_case, is_inverted, keeps_match, is_regex, is_fixed;
    uint64_t before, after, left_after;
    char **held; /* a ring of the last `before` lines that were not printed */
    size_t held_count;
    LIST(struct token_range) ranges;
};

static bool matches(struct filter *filter, const char *line)
{
    return regex_match(&filter->matcher, filter->pattern, line);
}

static void hold(struct filter *filter, const char *line)
{
    char **slot = &filter->held[filter->held_count++ % filter->before];
    *slot = xreallocarray(*slot, strlen(line) + 1, 1);
    memcpy(*slot, line, strlen(line) + 1);
}

static void apply_grep(struct filter *filter, char *line)
{
    if (matches(filter, line) != filter->is_inverted) {
        for (size_t i = filter->held_count - min_u64(filter->held_count, filter->before); i < filter->held_count; i++)
            fprintf(filter->next, "%s\n", filter->held[i % filter->before]);
        filter->held_count = 0;
        filter->left_after = filter->after + 1;
    }
    if (filter->left_after) {
        filter->left_after--;
        fprintf(filter->next, "%s\n", line);
    } else if (filter->before) {
        hold(filter, line);
    }
}

static void apply_chars_from(struct filter *filter, char *line)
{
    if (matches(filter, line))
        fprintf(filter->next, "%s\n",
                (filter->keeps_match ? regex_get_group_start : regex_get_group_end)(&filter->matcher, 0));
}

static void apply_chars_to(struct filter *filter, char *line)
{
    if (!matches(filter, line))
        return;
    line[(filter->keeps_match ? regex_get_group_end : regex_get_group_start)(&filter->matcher, 0) - line] = '\0';
    fprintf(filter->next, "%s\n", line);
}

static void apply_tokens(struct filter *filter, char *line)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    j9t_texts tokens = {0};
    for (char *rest, *token = strtok_r(line, " \t", &rest); token; token = strtok_r(nullptr, " \t", &rest))
        PUSH(&arena, tokens, token);
    const long count = (long)tokens.count;
    bool has_printed = false;
    FOR_EACH(range, filter->ranges) {
        const long first = range->first < 0 ? count + 1 + range->first : range->first;
        const long last = range->last < 0 ? count + 1 + range->last : range->last;
        for (long i = first < 1 ? 1 : first; i <= last && i <= count; i++, has_printed = true)
            fprintf(filter->next, has_printed ? " %s" : "%s", tokens.items[i - 1]);
    }
    if (has_printed)
        fputc('\n', filter->next);
}

static ssize_t write_filter(void *cookie, const char *bytes, size_t size)
{
    struct filter *filter = cookie;
    for (size_t done = 0; done < size;) {
        const char *newline = memchr(bytes + done, '\n', size - done);
        const size_t length = newline ? (size_t)(newline - bytes) - done : size - done;
        filter->pending = xreallocarray(filter->pending, filter->pending_size + length + 1, 1);
        memcpy(filter->pending + filter->pending_size, bytes + done, length);
        filter->pending_size += length;
        filter->pending[filter->pending_size] = '\0';
        done += length + 1;
        if (newline) {
            filter->apply(filter, filter->pending);
            filter->pending_size = 0;
        }
    }
    return ferror(filter->next) ? 0 : (ssize_t)size;
}

static int close_filter(void *cookie)
{
    struct filter *filter = cookie;
    if (filter->pending_size)
        filter->apply(filter, filter->pending);
    for (size_t i = 0; i < filter->before; i++)
        free(filter->held[i]);
    free(filter->pending);
    regex_matcher_deinit(&filter->matcher);
    return 0;
}

/* In jdmpview's patterns only * is special. */
static const char *as_regex(struct shell *shell, const struct filter *filter, const char *text)
{
    char *regex = ARENA_NEW(shell->arena, char, 3 * strlen(text) + 1), *end = regex;
    for (; *text; text++) {
        if (*text == '*' && !filter->is_fixed) {
            end = stpcpy(end, ".*?");
            continue;
        }
        if (strchr("\\^$.|?*+()[]{}", *text))
            *end++ = '\\';
        *end++ = *text;
    }
    return regex;
}

static bool compile_pattern(struct shell *shell, struct filter *filter, const char *text)
{
    constexpr uint32_t MATCH_LIMIT = 10'000'000; /* a line of output can be long */
    filter->matcher.match_limit = MATCH_LIMIT;
    filter->pattern = arena_printf(shell->arena, "%s%s", filter->ignores_case ? "(?i)" : "",
                                   filter->is_regex ? text : as_regex(shell, filter, text));
    struct error error;
    return regex_compile(&filter->matcher, filter->pattern, &error) ||
           SHELL_FAIL(shell, "'%s' is not a valid pattern: %s", text, error.message);
}

static bool take_context(struct shell *shell, struct filter *filter, const j9t_texts *words, size_t *index)
{
    const char *option = words->items[*index];
    const char *value = option[2] || *index + 1 == words->count ? option + 2 : words->items[++*index];
    uint64_t lines;
    if (!parse_number(shell, value, 10, &lines) || lines > MOST_CONTEXT_LINES)
        return SHELL_FAIL(shell, "%.2s takes a number up to %d", option, MOST_CONTEXT_LINES);
    filter->before = option[1] == 'A' ? filter->before : lines;
    filter->after = option[1] == 'B' ? filter->after : lines;
    return true;
}

static bool take_option(struct shell *shell, struct filter *filter, const j9t_texts *words, size_t *index)
{
    const char *option = words->items[*index];
    if (option[1] && strchr("ABC", option[1]))
        return take_context(shell, filter, words, index);
    bool *flag = string_equals(option, "-i")                                  ? &filter->ignores_case
                 : string_equals(option, "-v")                                ? &filter->is_inverted
                 : string_equals(option, "-F")                                ? &filter->is_fixed
                 : string_equals(option, "-G") || string_equals(option, "-E") ? &filter->is_regex
                 : string_equals(option, "-keep")                             ? &filter->keeps_match
                                                                              : nullptr;
    if (!flag)
        return SHELL_FAIL(shell, "%s has no option %s", words->items[0], option);
    *flag = true;
    return true;
}

static bool take_pattern(struct shell *shell, struct filter *filter, const j9t_texts *words)
{
    size_t index = 1;
    for (; index + 1 < words->count && *words->items[index] == '-'; index++)
        if (!take_option(shell, filter, words, &index))
            return false;
    if (index >= words->count)
        return SHELL_FAIL(shell, "usage: %s [OPTION...] PATTERN", words->items[0]);
    const char *pattern = words->items[index];
    while (++index < words->count)
        pattern = TEXT(shell, "%s %s", pattern, words->items[index]);
    filter->held = ARENA_NEW(shell->arena, char *, filter->before);
    return compile_pattern(shell, filter, pattern);
}

static bool take_ranges(struct shell *shell, struct filter *filter, const j9t_texts *words)
{
    for (size_t i = 1; i < words->count; i++) {
        const j9t_texts parts = split_text(shell, words->items[i], ',');
        FOR_EACH(part, parts) {
            char *end;
            struct token_range range = {.first = strtol(*part, &end, 10)};
            range.last = starts_with(end, "..") ? strtol(end + 2, &end, 10) ?: -1 : range.first;
            if (*end || (**part && !range.first))
                return SHELL_FAIL(shell, "'%s' is not a column or range of columns, such as 2, -1 or 2..4", *part);
            PUSH(shell->arena, filter->ranges, range);
        }
    }
    return filter->ranges.count || SHELL_FAIL(shell, "usage: tokens COLUMN[,COLUMN...]");
}

FILE *open_filter(struct shell *shell, const j9t_texts *words, FILE *next)
{
    static const struct {
        const char *name;
        void (*apply)(struct filter *filter, char *line);
    } kinds[] = {
        {"grep", apply_grep},        {"grep-", apply_grep},    {"charsfrom", apply_chars_from},
        {"charsto", apply_chars_to}, {"tokens", apply_tokens},
    };
    struct filter *filter = ARENA_NEW(shell->arena, struct filter, 1);
    *filter = (struct filter){.next = next, .is_inverted = ends_with(words->items[0], "-")};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(words->items[0], kinds[i].name) == 0)
            filter->apply = kinds[i].apply;
    if (!filter->apply) {
        error_set(&shell->error, ERROR_INVALID_ARGUMENT,
                  "'%s' is not a filter: use grep, grep-, charsfrom, charsto or tokens", words->items[0]);
        return nullptr;
    }
    if (!(filter->apply == apply_tokens ? take_ranges : take_pattern)(shell, filter, words))
        return nullptr;
    FILE *stream = fopencookie(filter, "w", (cookie_io_functions_t){.write = write_filter, .close = close_filter});
    if (!stream) {
        close_filter(filter);
        error_set(&shell->error, ERROR_LIMIT_EXCEEDED, "out of memory");
    }
    return stream;
}
