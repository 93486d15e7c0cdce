#include "dump/native_stack.h"

#include "dump/jni_symbols.h"
#include "native/unwind.h"
#include "vm/jit.h"
#include "vm/threads.h"

/* Only x86-64 runs compiled code and its helpers with the Java stack as the machine stack. */
static struct java_stack_range find_java_stack(struct dump *dump, const struct registers *registers)
{
    const struct cpu *cpu = dump->core.cpu;
    const uint64_t sp = registers->value[cpu->sp];
    const struct vm_thread *thread =
        dump->vm && cpu->java_sp == cpu->sp ? thread_at(dump->vm, registers->value[cpu->vm_thread]) : nullptr;
    if (!thread || sp < thread->java_stack_start || sp >= thread->java_stack_end)
        return (struct java_stack_range){0};
    return (struct java_stack_range){thread->java_stack_start, thread->java_stack_end};
}

j9t_native_stack unwind_thread_stack(struct dump *dump, const struct registers *registers,
                                     const struct vm_thread *thread)
{
    const struct java_stack_range range =
        thread ? (struct java_stack_range){thread->java_stack_start, thread->java_stack_end}
               : find_java_stack(dump, registers);
    if (!native_has_table_functions(dump->native))
        native_set_table_functions(dump->native, read_jni_symbols(dump));
    const j9t_native_stack stack = native_unwind(dump->native, registers, range);
    FOR_EACH(frame, stack) {
        if (!frame->module && dump->vm && is_in_code_cache(dump->vm, frame->pc.value))
            frame->owner = J9T_OWNER_COMPILED_JAVA;
    }
    return stack;
}

j9t_native_stack unwind_native_stack(struct dump *dump, const struct registers *registers)
{
    return unwind_thread_stack(dump, registers, nullptr);
}
