#pragma once

#include "cli/command.h"
#include "known_issues/index.h"

/* --known-issues FILE */
extern const struct command_option known_issue_options[];

/* Loads the built-in index and the files that the options name. Prints a message if it returns false. */
[[nodiscard]] bool load_issue_index(const struct arguments *arguments, struct issue_index *index_ret);
