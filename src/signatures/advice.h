/* Keeps built-in advice within what the JVM's release and operating system support. */
#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

/*
 * Removes each line that names a command of another operating system, or an option that the release lacks. If the
 * release is unknown, appends the one that the option needs. A line that itself names that release is left alone.
 */
j9t_texts filter_advice(j9t_texts lines, const struct j9t_vm *vm, struct arena *arena);
