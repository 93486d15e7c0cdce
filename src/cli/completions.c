/* Shell completions, made from the table of commands. */
#include "cli/command.h"
#include "util/text.h"

#include <string.h>

static void print_option_words(const struct command *command)
{
    for (size_t group = 0; group < MAX_OPTION_GROUP_COUNT; group++)
        for (const struct command_option *option = command->options[group]; option && option->name; option++)
            printf("--%s ", option->name);
    fputs("--help", stdout);
}

static void print_choices(const struct command *command)
{
    for (size_t group = 0; group < MAX_OPTION_GROUP_COUNT; group++) {
        for (const struct command_option *option = command->options[group]; option && option->name; option++) {
            if (!string_contains(option->value, "|"))
                continue;
            printf("\t\t[ \"$previous\" = --%s ] && choices='", option->name);
            for (const char *letter = option->value; *letter; letter++)
                putchar(*letter == '|' ? ' ' : *letter);
            puts("'");
        }
    }
}

/* For "heap check", `prefix` is "" or "heap ". Each next word is printed once. */
static void print_next_words(const char *prefix)
{
    const char *previous = "";
    for (const struct command *const *command = commands; *command; command++) {
        const char *word = (*command)->name + strlen(prefix);
        if (!starts_with((*command)->name, prefix) || strncmp(word, previous, strcspn(word, " ") + 1) == 0)
            continue;
        printf("%.*s ", (int)strcspn(word, " "), word);
        previous = word;
    }
}

static void print_command_case(const struct command *command, const char *pattern)
{
    printf("\t%s)\n\t\toptions='", pattern);
    print_option_words(command);
    puts("'");
    print_choices(command);
    puts("\t\t;;");
}

/* A function that both shells can run. From the words before the cursor it sets `options`, `choices` and `commands`. */
static void print_analysis(struct arena *arena)
{
    puts("_j9triage_analyse() {\n\tlocal line=\"$1 \" previous=\"$2\"\n\tcase $line in");
    for (const struct command *const *command = commands + 1; *command; command++)
        print_command_case(*command, arena_printf(arena, "'%s '*", (*command)->name));
    print_command_case(commands[0], "*");
    fputs("\tesac\n\tcase $line in\n\t' ') commands='", stdout);
    print_next_words("");
    puts("' options=\"$options --version\" ;;");
    const char *family = "";
    for (const struct command *const *command = commands; *command; command++) {
        const char *space = strchr((*command)->name, ' ');
        if (!space || (*family && starts_with((*command)->name, family)))
            continue;
        family = arena_strndup(arena, (*command)->name, (size_t)(space + 1 - (*command)->name));
        printf("\t'%s') choices='", family);
        print_next_words(family);
        puts("' ;;");
    }
    puts("\tesac\n}");
}

static const char bash_part[] =
    "_j9triage() {\n"
    "\tlocal options='' choices='' commands='' word=${COMP_WORDS[COMP_CWORD]}\n"
    "\t_j9triage_analyse \"${COMP_WORDS[*]:1:COMP_CWORD-1}\" \"${COMP_WORDS[COMP_CWORD-1]}\"\n"
    "\t[[ $word == -* ]] && choices=$options\n"
    "\tmapfile -t COMPREPLY < <(compgen -W \"${choices:-$commands}\" -- \"$word\")\n"
    "\t[ -n \"$choices\" ] || mapfile -t -O \"${#COMPREPLY[@]}\" COMPREPLY < <(compgen -f -- \"$word\")\n"
    "}\n"
    "complete -o filenames -F _j9triage j9triage\n";

/* zsh has `options` and `commands` of its own, which -h hides. */
static const char zsh_part[] = "local -h options='' choices='' commands=''\n"
                               "_j9triage_analyse \"${words[2,CURRENT-1]}\" \"${words[CURRENT-1]}\"\n"
                               "[[ $PREFIX == -* ]] && choices=$options\n"
                               "compadd -- ${=choices:-$commands}\n"
                               "[ -n \"$choices\" ] || _files\n";

static enum exit_status run_completions(const struct arguments *arguments)
{
    const bool is_zsh = string_equals(arguments->operands.items[0], "zsh");
    if (!is_zsh && !string_equals(arguments->operands.items[0], "bash"))
        return report_usage_error(arguments->command, "completions are available for bash and zsh, not '%s'",
                                  arguments->operands.items[0]);
    puts(is_zsh ? "#compdef j9triage" : "# shellcheck shell=bash");
    print_analysis(arguments->arena);
    fputs(is_zsh ? zsh_part : bash_part, stdout);
    return STATUS_OK;
}

const struct command completions_command = {
    .name = "completions",
    .operands = "bash|zsh",
    .summary = "Print the completion script for a shell",
    .min_operand_count = 1,
    .max_operand_count = 1,
    .run = run_completions,
};
