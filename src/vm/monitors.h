/* Who holds which lock, and who waits for whom. None of it needs a walk of the heap. */
#pragma once

#include "vm/stack.h"
#include "vm/threads.h"

#include <j9triage/threads.h>

#define SYNCHRONIZER_CLASS "java/util/concurrent/locks/AbstractOwnableSynchronizer"

enum lock_form { LOCK_FLAT, LOCK_RESERVED, LOCK_INFLATED };

struct object_lock {
    enum lock_form form;
    const struct vm_thread *owner; /* nullptr if it is free. A virtual thread's locks are its carrier's. */
    uint64_t owner_continuation;   /* instead of `owner`, from Java 24: that of an unmounted virtual thread */
    uint64_t count;
    uint64_t monitor; /* the J9ThreadMonitor of an inflated lock */
};

struct object_lock read_object_lock(struct vm *vm, uint64_t object);
/* The J9ObjectMonitor records of all monitor tables. Flat locks that were never contended have none. */
address_list vm_object_monitors(struct vm *vm, struct arena *arena);

/* The objects whose monitors the thread holds, as far as its stack and its records show them. */
address_list held_monitors(struct vm *vm, const struct vm_thread *thread, const struct java_stack *stack,
                           struct arena *arena);

/* From Java 24, a virtual thread keeps its monitors while it is unmounted. */
address_list find_unmounted_monitors(struct vm *vm, uint64_t continuation, struct arena *arena);

struct thread_wait {
    enum j9t_lock_kind kind;
    uint64_t object;
    const struct java_class *initializing;
    uint64_t owner_object;         /* a Thread, which may be unmounted or have terminated */
    const struct vm_thread *owner; /* who must act first, or nullptr */
};

struct thread_wait read_thread_wait(struct vm *vm, const struct vm_thread *thread);
/* `thread_object` is an unmounted VirtualThread in `state`, and `continuation` its J9VMContinuation. */
struct thread_wait read_unmounted_wait(struct vm *vm, uint64_t thread_object, uint64_t continuation,
                                       enum j9t_java_state state);
/* The state that Java reports: a thread that needs a monitor is blocked only while another thread owns it. */
enum j9t_java_state get_java_state(const struct vm_thread *thread, const struct thread_wait *wait);
/* The Thread object that owns a java.util.concurrent lock, or 0. */
uint64_t synchronizer_owner(struct vm *vm, uint64_t object);
/* Returns the object's label, or the name of the class that is being initialized. */
const char *format_wait_target(struct vm *vm, const struct thread_wait *wait);
