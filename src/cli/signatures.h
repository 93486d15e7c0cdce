#pragma once

#include "cli/command.h"
#include "signatures/catalogue.h"

/* --rules and --plugin */
extern const struct command_option catalogue_options[];

/* Prints a message and returns nullptr if a rule file or plugin is invalid, which is STATUS_USAGE. */
struct catalogue *load_catalogue(const struct arguments *arguments);
