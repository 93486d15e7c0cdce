/* Reads the thread model from a core. */
#pragma once

#include "dump/dump.h"

#include <j9triage/threads.h>

/* Each level includes the one before. */
enum thread_detail : uint8_t {
    THREAD_DETAIL_LOCKS,     /* stacks only for the threads that wait for another, and for those others */
    THREAD_DETAIL_STACKS,    /* the stacks of all platform threads and mounted virtual threads */
    THREAD_DETAIL_UNMOUNTED, /* a walk of the heap, if the JVM has used virtual threads */
    THREAD_DETAIL_FULL,      /* native stacks, owned synchronizers, and a diagnostic for each incomplete stack */
};

/* `dump->vm` must not be nullptr. The result is allocated in the dump's arena. */
struct j9t_thread_dump *extract_thread_dump(struct dump *dump, enum thread_detail detail);

/* The level for a verdict, which must be quick for a crash however many threads and objects there are. */
enum thread_detail select_thread_detail(const struct j9t_failure *failure);
