#include "signatures/rules/template.h"

#include "util/text.h"

#include <ctype.h>
#include <string.h>

struct scanner {
    const char *next;
    struct arena *arena;
    bool in_command;
    char quote; /* the shell's, if one is open */
    LIST(char) text;
};

static void append_character(struct scanner *scanner, char character)
{
    PUSH(scanner->arena, scanner->text, character);
}

static void append_text(struct scanner *scanner, const char *text)
{
    for (; *text; text++)
        append_character(scanner, *text);
}

static void copy_character(struct scanner *scanner)
{
    const char character = *scanner->next++;
    append_character(scanner, character);
    if (character == '`')
        scanner->in_command = !scanner->in_command;
    else if (scanner->in_command && character == '\\' && scanner->quote != '\'' && *scanner->next &&
             strchr("\\'\"", *scanner->next))
        append_character(scanner, *scanner->next++);
    else if (scanner->in_command && (character == '\'' || character == '"') &&
             (!scanner->quote || scanner->quote == character))
        scanner->quote = (char)(scanner->quote ? '\0' : character);
}

/* Copies up to the next ${name}, and returns the name, or nullptr at the end, or at a ${ that is not closed. */
static const char *scan_next_name(struct scanner *scanner)
{
    while (*scanner->next && !starts_with(scanner->next, "${")) {
        if (starts_with(scanner->next, "$${")) {
            append_text(scanner, "${");
            scanner->next += 3;
        } else {
            copy_character(scanner);
        }
    }
    const char *end = strchr(scanner->next, '}');
    if (!end)
        return nullptr;
    const char *name = arena_strndup(scanner->arena, scanner->next + 2, (size_t)(end - scanner->next) - 2);
    scanner->next = end + 1;
    return name;
}

static bool is_shell_safe(const char *value)
{
    for (const char *at = value; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("_-+./:=@%,", *at))
            return false;
    return *value;
}

/* Single-quotes `value`, whichever quote is open. A backtick would end the command, so it becomes a wildcard. */
static void append_shell_quoted(struct scanner *scanner, const char *value)
{
    const bool needs_quotes = scanner->quote != '\'' && !is_shell_safe(value);
    append_text(scanner, !needs_quotes ? "" : scanner->quote ? "\"'" : "'");
    for (; *value; value++) {
        if (*value == '\'')
            append_text(scanner, "'\\''");
        else
            append_character(scanner, (char)(*value == '`' || iscntrl((unsigned char)*value) ? '?' : *value));
    }
    append_text(scanner, !needs_quotes ? "" : scanner->quote ? "'\"" : "'");
}

const char *expand_template(const char *template, struct evaluation *evaluation)
{
    struct scanner scanner = {.next = template, .arena = evaluation->arena};
    for (const char *name; (name = scan_next_name(&scanner));) {
        const char *value = get_template_value(evaluation, name);
        if (!value)
            return nullptr;
        if (scanner.in_command)
            append_shell_quoted(&scanner, value);
        else
            for (; *value; value++)
                append_character(&scanner, (char)(*value == '`' ? '\'' : *value));
    }
    append_character(&scanner, '\0');
    return scanner.text.items;
}

bool parse_template_names(const char *template, struct arena *arena, j9t_texts *names, struct error *error)
{
    struct scanner scanner = {.next = template, .arena = arena};
    for (const char *name; (name = scan_next_name(&scanner));)
        PUSH(arena, *names, name);
    if (*scanner.next)
        return FAIL(error, ERROR_INVALID_ARGUMENT, "a ${ is not closed");
    if (scanner.quote)
        return FAIL(error, ERROR_INVALID_ARGUMENT, "a %c between backticks is not closed", scanner.quote);
    return !scanner.in_command || FAIL(error, ERROR_INVALID_ARGUMENT, "a backtick is not closed");
}
