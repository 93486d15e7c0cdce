/* The holders of a ReentrantReadWriteLock's read lock. The lock names the first; the others have a ThreadLocal. */
#pragma once

#include "util/map.h"
#include "vm/vm.h"

struct read_lock {
    uint64_t object;      /* the lock's Sync */
    address_list readers; /* Thread objects */
};

/* An entry of a thread's ThreadLocalMap that counts its read holds. */
struct hold_counter {
    uint64_t thread, slot, entry;
};

/* Starts with `thread_objects` set to every live Thread, and the rest zero. */
struct read_lock_index {
    address_list thread_objects;
    LIST(struct read_lock *) locks; /* those that were looked up */
    LIST(struct hold_counter) counters;
    struct map locks_by_object;
    struct map readers_by_thread_local;
    bool has_scanned_threads;
};

void read_lock_index_deinit(struct read_lock_index *index);

/* Returns an empty list if `synchronizer` is of another class. */
const address_list *find_lock_readers(struct vm *vm, struct read_lock_index *index, uint64_t synchronizer);
