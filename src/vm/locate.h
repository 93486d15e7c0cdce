/* Finds the J9RAS, and a layout that fits the structures it leads to. */
#pragma once

#include "vm/vm.h"

/* Fills in the layout, its source, the fields and the addresses. */
[[nodiscard]] bool locate_vm(struct vm *vm, const char *layout_path, struct error *error);
