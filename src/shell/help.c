#include "shell/command.h"
#include "shell/table.h"

enum { USAGE_WIDTH = 38 };

static void explain(struct shell *shell, const struct shell_command *command)
{
    const char *gap = *command->operands && command->run != run_examine ? " " : "";
    const char *usage = TEXT(shell, "%s%s%s", command->name, gap, command->operands);
    if (strlen(usage) > USAGE_WIDTH) {
        shell_print_line(shell, "  %s", usage);
        usage = "";
    }
    shell_print_line(shell, "  %-*s %s", USAGE_WIDTH, usage, command->summary);
}

static void list_commands(struct shell *shell)
{
    for (const struct shell_command *command = shell_commands; command->name; command++) {
        if (command->run)
            explain(shell, command);
        else
            shell_print_line(shell, command == shell_commands ? "%s" : "\n%s", command->name);
    }
    shell_print_line(
        shell, "\nAfter any command: | grep [-i] [-v] [-E] [-A N] [-B N] PATTERN, | charsfrom, | charsto, | tokens,");
    shell_print_line(shell,
                     "and > FILE or >> FILE. An address may be a sum, with the failing thread's registers: $rbx+0x30.");
}

static void list_unsupported_commands(struct shell *shell)
{
    for (const struct unsupported_command *unsupported = unsupported_commands; unsupported->names; unsupported++) {
        const j9t_texts names = split_text(shell, unsupported->names, ',');
        FOR_EACH(name, names) {
            if (unsupported->instead)
                shell_print_line(shell, "  %-*s use %s", USAGE_WIDTH, *name, unsupported->instead);
            else
                shell_print_line(shell, "  %s", *name);
        }
    }
}

bool run_help(struct shell *shell)
{
    if (!shell->words.count || word_is(shell, 0, "lacking")) {
        (shell->words.count ? list_unsupported_commands : list_commands)(shell);
        return true;
    }
    const j9t_texts words = shell->words;
    const struct shell_command *command = find_command(shell, &words);
    if (command)
        explain(shell, command);
    return command != nullptr;
}

bool run_quit(struct shell *shell)
{
    shell->has_quit = true;
    return true;
}
