/* Where a walk of a Java stack starts. A running thread's own record of that is out of date. */
#pragma once

#include "vm/stack.h"
#include "vm/threads.h"

/* As the J9VMThread has it. While a virtual thread is mounted, this is the virtual thread's. */
struct stack_state read_thread_state(const struct vm *vm, struct reader *reader, uint64_t thread);

/* `registers` are the thread's own at the crash or the dump, or nullptr. */
struct java_stack thread_java_stack(struct vm *vm, const struct vm_thread *thread, const struct registers *registers,
                                    struct arena *arena);
/* Of a J9VMContinuation: an unmounted virtual thread's stack, or a mounted one's carrier's. */
struct java_stack continuation_java_stack(struct vm *vm, uint64_t continuation, struct arena *arena);
