#include "shell/complete.h"

#include "shell/command.h"
#include "shell/table.h"
#include "shell/types.h"
#include "vm/classes.h"

#include <strings.h>

struct offers {
    struct shell *shell;
    const char *prefix;
    j9t_texts words;
};

/* Whatever is put into the line goes to the terminal as it is, so a name with control characters is not offered. */
static bool is_plain(const char *word)
{
    for (const char *end = strchr(word, '\0'); word < end;)
        if (is_control_character(decode_character(&word, end)))
            return false;
    return true;
}

static void offer(struct offers *offers, const char *word)
{
    if (*word && strncasecmp(word, offers->prefix, strlen(offers->prefix)) == 0 && is_plain(word))
        PUSH(offers->shell->arena, offers->words, word);
}

static void offer_commands(struct offers *offers, bool follows_info)
{
    struct shell *shell = offers->shell;
    for (const struct shell_command *command = shell_commands; command->name; command++) {
        const bool is_info = starts_with(command->name, "info ");
        if (command->run && command->run != run_struct && (is_info || !follows_info))
            offer(offers, follows_info ? strchr(command->name, ' ') + 1 : is_info ? "info" : command->name);
    }
    FOR_EACH(type, shell->vm->layout.types)
        if (type->size && !follows_info && strlen(offers->prefix) > 1)
            offer(offers, type_command(shell, type->name));
}

static void offer_classes(struct offers *offers)
{
    struct vm *vm = offers->shell->vm;
    const struct class_list *list = vm_classes(vm);
    if (starts_with(offers->prefix, "name:"))
        offers->prefix += strlen("name:");
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(vm, listed->address);
        if (class && class->has_name)
            offer(offers, class->name);
    }
}

/* They are in the first brackets of the command's operands. */
static void offer_choices(struct offers *offers, const char *operands)
{
    struct shell *shell = offers->shell;
    const j9t_texts choices =
        split_text(shell, arena_strndup(shell->arena, operands + 1, strcspn(operands + 1, " ]")), '|');
    FOR_EACH(choice, choices)
        offer(offers, *choice);
}

static void offer_after(struct offers *offers, const j9t_texts *words)
{
    const bool follows_info = words->count && strcasecmp(words->items[words->count - 1], "info") == 0;
    const struct shell_command *command = words->count ? find_command(offers->shell, words) : nullptr;
    if (!words->count || follows_info || (command && command->completion == COMPLETES_COMMANDS))
        offer_commands(offers, follows_info);
    else if (command && command->completion == COMPLETES_CLASSES)
        offer_classes(offers);
    else if (command && command->completion == COMPLETES_CHOICES && !offers->shell->words.count)
        offer_choices(offers, command->operands);
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

struct completions complete_line(struct shell *shell, const char *line, struct arena *arena)
{
    shell->arena = arena;
    const j9t_texts parts = split_text(shell, line, ' ');
    j9t_texts words = {0};
    for (size_t i = 0; i + 1 < parts.count; i++)
        if (*parts.items[i])
            PUSH(arena, words, parts.items[i]);
    struct offers offers = {shell, parts.items[parts.count - 1], {0}};
    offer_after(&offers, &words);
    SORT(offers.words, compare_words);
    struct completions completions = {.typed = strlen(offers.prefix)};
    FOR_EACH(word, offers.words)
        if (word == offers.words.items || !string_equals(*word, word[-1]))
            PUSH(arena, completions.words, *word);
    shell->arena = nullptr;
    return completions;
}
