#pragma once

#include "shell/shell.h"
#include "vm/stack.h"

struct java_stack stack_of_thread(struct shell *shell, const struct vm_thread *thread, struct arena *arena);
/* As !stack or !stackslots prints it. A walk that ends early says so, and fails. */
bool print_thread_stack(struct shell *shell, const struct vm_thread *thread, bool with_slots);
/* nullptr, with the cause in the shell, if the address is no thread's. */
const struct vm_thread *thread_named_by(struct shell *shell, const char *text);
