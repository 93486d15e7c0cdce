#pragma once

#include "shell/shell.h"

/* For each thread that has any: the monitors that it owns, and the one that it waits for. */
bool print_monitors_by_thread(struct shell *shell);
