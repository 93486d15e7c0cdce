/* The text of a trace assertion, which both the console and a javacore's history show. */
#pragma once

#include "logs/captures.h"
#include "util/text.h"

/* One token of a C expression. Two operands are never separated by spaces alone, so a condition ends at other text. */
#define C_TOKEN_PATTERN \
    "\\w++(?!=[^=])|[=!<>]=|[][+*/%&|^!~<>?:.()-]|(?<=[-+*/%&|^<>?:=(,]) ++(?=[^\\s\\[])| ++(?=[-+*/%&|^<>?:)]|[=!]=)"

/* Three groups: file, line and condition. A condition ends where its brackets balance, unless it was truncated.
 * Markdown removes the asterisks. */
#define ASSERTION_EXPRESSION                                                                                       \
    "(?:\\*\\* ASSERTION FAILED \\*\\*|ASSERTION FAILED(?= at \\S+ \\([(!])) at [^*]*?([\\w+-]+\\.\\w+):(\\d+): *" \
    "((?<brackets>\\((?:[^()]++|(?&brackets))*+\\))(?![^()]*\\))|(?:" C_TOKEN_PATTERN "|,(?= ))*)"

/* From three groups of the last match, starting at `first`. */
static inline struct j9t_assertion get_matched_assertion(const struct regex_matcher *matcher, struct arena *arena,
                                                         size_t first)
{
    return (struct j9t_assertion){
        .file = get_base_name(regex_copy_group(matcher, first, arena)),
        .line = parse_group_number(matcher, first + 1, 10),
        .condition = regex_copy_group(matcher, first + 2, arena),
    };
}
