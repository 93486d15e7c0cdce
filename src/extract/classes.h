/* Reads the loaded classes of a core into the model. */
#pragma once

#include "model/class_listing.h"
#include "vm/vm.h"

/* `pattern` is from compile_class_pattern. The result is allocated in the VM's arena. */
loaded_classes extract_classes(struct vm *vm, const char *pattern);
