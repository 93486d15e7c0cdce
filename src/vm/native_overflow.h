#pragma once

#include "vm/crash.h"

/* Whether the thread had used up its native stack. `vm` may be nullptr. */
enum j9t_answer is_native_stack_exhausted(const struct core *core, const struct vm *vm, const struct crash *crash);
