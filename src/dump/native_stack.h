/* Native stacks of a JVM's threads, innermost first and not folded. `dump->vm` may be nullptr. */
#pragma once

#include "dump/dump.h"

struct vm_thread;

j9t_native_stack unwind_native_stack(struct dump *dump, const struct registers *registers);
/* For a known `thread`, whose register a failed JIT helper may have overwritten. nullptr is allowed. */
j9t_native_stack unwind_thread_stack(struct dump *dump, const struct registers *registers,
                                     const struct vm_thread *thread);
