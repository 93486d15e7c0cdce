#include "vm/native_overflow.h"

#include "core/signals.h"
#include "vm/containers.h"

enum { GUARD_REACH = 64 << 10 };
constexpr uint64_t SIGNAL_FRAME_SIZE = 4096; /* roughly */

/* The outermost entry into the interpreter is near the top of the thread's native stack. */
static uint64_t outermost_entry(const struct vm *vm, const struct vm_thread *thread)
{
    struct reader reader = reader_of(vm->core);
    uint64_t outermost = 0;
    uint64_t storage = GET(vm, &reader, thread->address, J9VMThread, entryLocalStorage);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, storage);
         storage = GET(vm, &reader, storage, J9VMEntryLocalStorage, oldEntryLocalStorage))
        outermost = max_u64(outermost, storage);
    return outermost;
}

/* A stack without a guard page, like the main thread's, runs on into whatever is mapped below it. `sp` counts as
 * outside within `margin` bytes of the bottom. */
static bool has_left_its_stack(const struct vm *vm, const struct vm_thread *thread, uint64_t sp, uint64_t margin)
{
    const uint64_t top = outermost_entry(vm, thread);
    const struct segment *stack = core_segment_at(vm->core, top);
    if (!stack || sp >= top)
        return false;
    struct reader reader = reader_of(vm->core);
    uint64_t size = GET(vm, &reader, thread->os_thread, J9Thread, stacksize);
    /* The launcher makes the main thread's stack, unless that is the process's first. */
    if (!size && thread->address == GET(vm, &reader, vm->address, J9JavaVM, mainThread) &&
        thread->tid.value != GET(vm, &reader, vm->ras, J9RAS, pid))
        size = GET(vm, &reader, vm->address, J9JavaVM, defaultOSStackSize);
    /* Far below, it is another stack: a signal stack, or a coroutine's. */
    const uint64_t reach = (uint64_t)64 * GUARD_REACH;
    const uint64_t bottom = stack->address + margin;
    return (sp < bottom && bottom - sp < reach) || (size && top - sp > size && top - sp - size < reach);
}

enum j9t_answer is_native_stack_exhausted(const struct core *core, const struct vm *vm, const struct crash *crash)
{
    if (crash->signal.number != LINUX_SIGSEGV || !has_register(&crash->registers, core->cpu->sp))
        return J9T_UNKNOWN;
    const uint64_t sp = crash->registers.value[core->cpu->sp];
    const uint64_t fault = crash->signal.address.value;
    if (crash->thread && sp >= crash->thread->java_stack_start && sp < crash->thread->java_stack_end)
        return J9T_NO;
    /* A fault above sp in another mapping is an overrun past the stack's top. */
    const bool is_below_or_beside =
        fault <= sp || !core_extent_at(core, sp) || core_segment_at(core, fault) == core_segment_at(core, sp);
    if (crash->signal.address.known && fault + GUARD_REACH - sp < (uint64_t)2 * GUARD_REACH && is_below_or_beside)
        return J9T_YES;
    /* If the signal frame does not fit on the stack, the kernel raises a SIGSEGV that has no address. */
    const uint64_t margin = crash->signal.address.known ? 0 : SIGNAL_FRAME_SIZE;
    return vm && crash->thread && has_left_its_stack(vm, crash->thread, sp, margin) ? J9T_YES : J9T_NO;
}
