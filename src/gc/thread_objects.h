/* What only the heap knows of threads: the virtual ones, and who owns each java.util.concurrent lock. */
#pragma once

#include "vm/threads.h"

#include <j9triage/threads.h>

#define VIRTUAL_THREAD_CLASS "java/lang/VirtualThread"

struct virtual_thread {
    uint64_t object;                 /* the VirtualThread */
    uint64_t continuation_object;    /* its Continuation */
    uint64_t continuation;           /* the J9VMContinuation, which holds the carrier's stack while it is mounted */
    const struct vm_thread *carrier; /* nullptr unless it is mounted */
};

struct owned_synchronizer {
    uint64_t object;
    uint64_t owner; /* a Thread object */
};

struct thread_objects {
    LIST(struct virtual_thread) virtual_threads;
    LIST(struct owned_synchronizer) synchronizers;
};

/* One walk of the heap. The collector's own lists of both are often empty or out of date. */
struct thread_objects find_thread_objects(struct vm *vm);
/* Only the mounted virtual threads, with no walk of the heap. */
struct thread_objects find_mounted_threads(struct vm *vm);
/* Whether a virtual thread has ever been created. */
bool has_used_virtual_threads(struct vm *vm);

/* Of an unmounted VirtualThread. A transitional state is J9T_STATE_UNKNOWN. */
enum j9t_java_state read_virtual_thread_state(struct vm *vm, uint64_t object, bool *is_timed_ret);
