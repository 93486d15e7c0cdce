#include "cli/help.h"

enum { HELP_COLUMN = 32 };

static void finish_row(FILE *out, int used, const char *help)
{
    if (used >= HELP_COLUMN - 1) {
        fputc('\n', out);
        used = 0;
    }
    fprintf(out, "%*s%s\n", HELP_COLUMN - used, "", help);
}

static void print_options(FILE *out, const struct command *command)
{
    for (size_t group = 0; group < MAX_OPTION_GROUP_COUNT; group++) {
        for (const struct command_option *option = command->options[group]; option && option->name; option++) {
            int used = option->letter ? fprintf(out, "  -%c, ", option->letter) : fprintf(out, "  ");
            used += fprintf(out, "--%s %s", option->name, option->value ? option->value : "");
            finish_row(out, used, option->help);
        }
    }
    finish_row(out, fprintf(out, "  -h, --help"), "Show this help");
}

void print_command_help(FILE *out, const struct command *command)
{
    fprintf(out, "Usage: j9triage %s [OPTION...] %s\n%s.\n\nOptions:\n", command->name, command->operands,
            command->summary);
    print_options(out, command);
}

void print_overview(FILE *out)
{
    fputs("Usage: j9triage [COMMAND] [OPTION...] PATH...\n"
          "Say what killed an Eclipse OpenJ9 JVM, from its core, console log or javacore.\n\nCommands:\n",
          out);
    for (const struct command *const *command = commands; *command; command++)
        finish_row(out, fprintf(out, "  %s %s", (*command)->name, (*command)->operands), (*command)->summary);
    fprintf(out, "\nOptions of %s, the default command:\n", triage_command.name);
    print_options(out, &triage_command);
    finish_row(out, fprintf(out, "  --version"), "Show the version");
    fputs("\nExit status: 0 analysed, 1 a --fail-on condition holds, 2 could not analyse, 64 wrong usage.\n"
          "'j9triage COMMAND --help' shows a command's options; j9triage(1) is the manual.\n",
          out);
}
