#pragma once

#include "cli/command.h"

void print_overview(FILE *out);
void print_command_help(FILE *out, const struct command *command);
