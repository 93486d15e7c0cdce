/* Builds the thread model of j9triage/threads.h. The reader of cores and the reader of javacores both end here. */
#pragma once

#include "util/arena.h"

#include <j9triage/threads.h>

/* Bits of J9VMThread.publicFlags, the same from IBM Java 8 on. A javacore has no struct layouts to take them from. */
enum public_flag : uint64_t {
    PUBLIC_FLAG_HALT_REQUESTED = 0x1,
    PUBLIC_FLAG_VM_ACCESS = 0x20,
    PUBLIC_FLAG_NOT_COUNTED = 0x80, /* it had no VM access when exclusive access was requested */
    PUBLIC_FLAG_WAITING = 0x100,
    PUBLIC_FLAG_SLEEPING = 0x400,
    PUBLIC_FLAG_TIMED = 0x80000,
    PUBLIC_FLAG_CRITICAL_REGION = 0x400000,
    PUBLIC_FLAG_CRITICAL_ACCESS = 0x40000000,
};

/* Appends a thread that has no frames. */
struct j9t_java_thread *add_java_thread(struct j9t_thread_dump *dump, struct arena *arena);

void set_lock_owner(struct j9t_java_thread *waiter, struct j9t_java_thread *owner);

/* Sets `delays_exclusive_access` and `is_in_critical_region` from J9VMThread.publicFlags, while a request is pending.
 */
void decode_exclusive_access_flags(uint64_t public_flags, struct j9t_java_thread *thread);

/* Computes every member that is derived from one dump. The reader must have set each thread's `owner`. */
void finish_thread_dump(struct j9t_thread_dump *dump, struct arena *arena);

/* Replaces the incident's deadlocks with those of `dump`. */
void copy_deadlocks(const struct j9t_thread_dump *dump, struct j9t_incident *incident, struct arena *arena);

/* Returns `name` with N for its last number, or for every number. */
enum number_scope : uint8_t { LAST_NUMBER, ALL_NUMBERS };
char *generalize_thread_name(const char *name, enum number_scope scope, struct arena *arena);
