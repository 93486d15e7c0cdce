/* The one table of the shell's commands, which also gives help and completion. commands.def has its rows. */
#pragma once

#include "shell/shell.h"

enum completion { COMPLETES_NOTHING, COMPLETES_CLASSES, COMPLETES_CHOICES, COMPLETES_COMMANDS };

/* A row without `run` is a heading. */
struct shell_command {
    const char *name, *operands, *summary;
    size_t least_operands;
    enum completion completion;
    bool (*run)(struct shell *shell);
};

/* Ends with {0}. */
extern const struct shell_command shell_commands[];

#define SECTION(title)
#define COMMAND(name, operands, least, completion, function, summary) bool function(struct shell *shell);
#include "shell/commands.def"
#undef SECTION
#undef COMMAND

/* Finds the command that the words start with, and gives the shell its name and operands. nullptr if that fails. */
const struct shell_command *take_command(struct shell *shell, const j9t_texts *words);
/* The same, whether or not its operands are there. */
const struct shell_command *find_command(struct shell *shell, const j9t_texts *words);

/* A command of jdmpview that is missing here, with what to use in its place, or nullptr. Ends with {0}. */
extern const struct unsupported_command {
    const char *names; /* separated by commas */
    const char *instead;
} unsupported_commands[];
