#pragma once

#include "shell/shell.h"
#include "vm/classes.h"

/* As !j9object prints it. An array shows its first elements. */
bool print_object(struct shell *shell, uint64_t address);
/* The class of the object, whose address is moved on to its copy if it is forwarded. nullptr, with the cause, if none.
 */
const struct java_class *take_object(struct shell *shell, uint64_t *address);
