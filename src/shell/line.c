#include "shell/line.h"

#include <string.h>

enum { MAX_STAGE_COUNT = 16, MAX_WORD_COUNT = 256 };

static const char BLANKS[] = " \t\r\n";

static const char *after_blanks(const char *text)
{
    return text + strspn(text, BLANKS);
}

/* A quote counts only at the start of a word, and only if it is closed, so pasted text needs no escaping. */
static const char *take_word(const char **cursor, struct arena *arena)
{
    const char *start = *cursor;
    const char *closing = *start == '"' || *start == '\'' ? strchr(start + 1, *start) : nullptr;
    *cursor = closing ? closing + 1 : start + strcspn(start, " \t\r\n|");
    return closing ? arena_strndup(arena, start + 1, (size_t)(closing - start - 1))
                   : arena_strndup(arena, start, (size_t)(*cursor - start));
}

/* A > inside a word, as in <init>, redirects nothing. Nor does one in the comment of a line that was pasted back. */
static j9t_texts take_stage(const char **cursor, bool may_have_comment, struct arena *arena)
{
    j9t_texts words = {0};
    while (*(*cursor = after_blanks(*cursor)) && !strchr("|>", **cursor)) {
        if (may_have_comment && strncmp(*cursor, "// ", 3) == 0)
            *cursor = strchr(*cursor, '\0');
        else
            PUSH(arena, words, take_word(cursor, arena));
    }
    return words;
}

bool parse_line(const char *text, struct arena *arena, struct line *line_ret, struct error *error)
{
    struct line line = {0};
    do {
        text += line.stages.count > 0;
        const size_t words = PUSH(arena, line.stages, take_stage(&text, !line.stages.count, arena))->count;
        if (!words)
            return FAIL(error, ERROR_INVALID_ARGUMENT, "%s",
                        line.stages.count > 1 ? "a filter must follow |" : "a command must come first");
        if (words > MAX_WORD_COUNT || line.stages.count > MAX_STAGE_COUNT)
            return FAIL(error, ERROR_LIMIT_EXCEEDED, "a line may have at most %d stages of %d words", MAX_STAGE_COUNT,
                        MAX_WORD_COUNT);
    } while (*text == '|');
    if (*text == '>') {
        line.appends = text[1] == '>';
        text += line.appends ? 2 : 1;
        const j9t_texts names = take_stage(&text, false, arena);
        if (names.count != 1 || *text)
            return FAIL(error, ERROR_INVALID_ARGUMENT, "one file name must follow >, at the end of the line");
        line.file = names.items[0];
    }
    *line_ret = line;
    return true;
}
