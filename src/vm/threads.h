/* The threads that are attached to the VM. */
#pragma once

#include "vm/vm.h"

enum thread_state { THREAD_RUNNABLE, THREAD_BLOCKED, THREAD_WAITING, THREAD_SLEEPING, THREAD_PARKED };

struct vm_thread {
    uint64_t address; /* of the J9VMThread */
    const char *name; /* or nullptr */
    uint64_t os_thread, os_flags;
    struct j9t_number tid;
    struct j9t_number vm_state;
    uint64_t object;       /* the Thread whose code runs: a virtual thread, while one is mounted */
    uint64_t continuation; /* while one is mounted, this holds the carrier's own stack */
    uint64_t carrier_object;
    enum thread_state state; /* by its flags: monitors.h knows whether it really waits for anyone */
    bool is_timed;
    uint64_t public_flags;
    uint64_t blocking_object; /* the monitor's object, or the park blocker */
    uint64_t java_stack_start, java_stack_end;
    bool in_native;
    bool has_vm_access; /* it runs Java or VM code, and may touch the heap */
};

struct thread_list {
    LIST(struct vm_thread) threads;
    bool is_complete;
    struct map by_address, by_os_thread, by_object; /* to indexes */
};

/* From the main thread on. Corruption is reported once. */
const struct thread_list *vm_threads(struct vm *vm);
void thread_list_deinit(struct thread_list *list);

/* Each returns nullptr if there is none. */
const struct vm_thread *thread_at(struct vm *vm, uint64_t address);
const struct vm_thread *thread_of_os_thread(struct vm *vm, uint64_t os_thread);
const struct vm_thread *thread_of_object(struct vm *vm, uint64_t object);
const struct vm_thread *thread_with_tid(struct vm *vm, uint64_t tid);

/* Whether a request for exclusive VM access is still waiting for some thread to respond. */
bool is_exclusive_access_pending(const struct vm *vm);

/* The name in a java/lang/Thread, or nullptr. */
const char *thread_object_name(struct vm *vm, uint64_t object);
/* The mounted virtual thread's name, if there is one and it has one; else the thread's own. */
const char *running_thread_name(struct vm *vm, const struct vm_thread *thread);

static inline bool is_carrying(const struct vm_thread *thread)
{
    return thread->continuation && thread->object != thread->carrier_object;
}
