#include "shell/table.h"

#include "shell/command.h"
#include "shell/types.h"

#include <ctype.h>
#include <strings.h>

enum { LONGEST_COMPARED = 64 };

const struct shell_command shell_commands[] = {
#define SECTION(title) {.name = (title)},
#define COMMAND(name, operands, least, completion, function, summary) \
    {name, operands, summary, least, COMPLETES_##completion, function},
#include "shell/commands.def"
    {0},
};

static const struct {
    const char *spelling, *name;
} synonyms[] = {
    {"exit", "quit"},
    {"q", "quit"},
    {"!quit", "quit"},
    {"!exit", "quit"},
    {"!j9help", "help"},
    {"!j9xx", "!j9x"},
    {"info process", "info proc"},
    {"info system", "info sys"},
    {"info sym", "info mod"},
    {"info memory", "!nativememinfo"},
    {"p", "print"},
    {"!j9indexableobject", "!j9object"},
    {"info threads", "info thread"},
};

static const struct shell_command *command_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strcasecmp(name, synonyms[i].spelling) == 0)
            name = synonyms[i].name;
    for (const struct shell_command *command = shell_commands; command->name; command++)
        if (command->run && strcasecmp(name, command->name) == 0)
            return command;
    return nullptr;
}

static const struct shell_command *command_spelled(struct shell *shell, const char *name)
{
    const struct shell_command *command = command_named(name);
    if (!command && strncasecmp(name, "x/", 2) == 0)
        return command_named(tolower((unsigned char)strchr(name, '\0')[-1]) == 'j' ? "x/j" : "x/");
    if (!command && *name == '!' && type_spelled(shell, name + 1))
        return command_named("!STRUCT");
    return command;
}

static const struct unsupported_command *find_unsupported_command(struct shell *shell, const char *name)
{
    for (const struct unsupported_command *unsupported = unsupported_commands; unsupported->names; unsupported++)
        if (strcasestr(TEXT(shell, ",%s,", unsupported->names), TEXT(shell, ",%s,", name)))
            return unsupported;
    return nullptr;
}

/* Levenshtein's, without regard to case or a leading !. */
static size_t distance(const char *a, const char *b)
{
    a += *a == '!';
    b += *b == '!';
    const size_t length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_COMPARED && a[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j - 1]));
            diagonal = row[j];
            row[j] = min_u64(replaced, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

static const char *nearest_name(struct shell *shell, const char *name)
{
    const char *nearest = nullptr;
    size_t least = strlen(name + (*name == '!')) / 3 + 1;
    for (const struct shell_command *command = shell_commands; command->name; command++)
        if (command->run && distance(name, command->name) < least && strlen(command->name) > 2)
            least = distance(name, nearest = command->name);
    FOR_EACH(type, shell->vm->layout.types)
        if (type->size && distance(name, type->name) < least)
            least = distance(name, nearest = type_command(shell, type->name));
    return nearest;
}

static void explain_unknown(struct shell *shell, const char *name)
{
    const struct unsupported_command *unsupported =
        find_unsupported_command(shell, name) ?: find_unsupported_command(shell, TEXT(shell, "!%s", name));
    const char *nearest = unsupported ? nullptr : nearest_name(shell, name);
    if (unsupported)
        error_set(&shell->error, ERROR_INVALID_ARGUMENT,
                  "%s is a jdmpview command that this shell does not support%s%s", name,
                  unsupported->instead ? "; use " : "", unsupported->instead ?: "");
    else if (nearest)
        error_set(&shell->error, ERROR_INVALID_ARGUMENT, "there is no command '%s'; did you mean %s?", name, nearest);
    else
        error_set(&shell->error, ERROR_INVALID_ARGUMENT, "there is no command '%s'; 'help' lists them", name);
}

const struct shell_command *find_command(struct shell *shell, const j9t_texts *words)
{
    const size_t used = words->count > 1 && strcasecmp(words->items[0], "info") == 0 ? 2 : 1;
    const char *name = used == 2 ? TEXT(shell, "info %s", words->items[1]) : words->items[0];
    shell->name = name;
    shell->words = (j9t_texts){words->items + used, words->count - used};
    const struct shell_command *command = command_spelled(shell, name);
    /* People leave the ! out. */
    if (!command && !find_unsupported_command(shell, name))
        command = command_spelled(shell, shell->name = TEXT(shell, "!%s", name));
    if (!command)
        explain_unknown(shell, name);
    return command;
}

const struct shell_command *take_command(struct shell *shell, const j9t_texts *words)
{
    const struct shell_command *command = find_command(shell, words);
    if (command && command->completion == COMPLETES_CHOICES && word_is(shell, 0, "help")) {
        shell->words = (j9t_texts){words->items, 1};
        return command_named("help");
    }
    if (command && shell->words.count < command->least_operands) {
        error_set(&shell->error, ERROR_INVALID_ARGUMENT, "usage: %s %s",
                  command->run == run_examine ? "x/" : shell->name, command->operands);
        return nullptr;
    }
    return command;
}
