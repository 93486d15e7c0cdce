/* The state that the parsers of the LOCKS and THREADS sections share. LOCKS mentions threads before they are listed. */
#pragma once

#include "logs/javacore.h"
#include "logs/javacore_stacks.h"

#include <j9triage/threads.h>

struct javacore_thread {
    struct j9t_java_thread thread; /* first, so that a pointer to it is one to the whole */
    bool is_listed;                /* in the dump's `threads` */
    bool has_vm_state, waits_inside_vm, hides_wait;
    uint64_t owner_object; /* the Thread that owns the awaited lock, where that has no J9VMThread */
};

struct javacore_threads {
    struct j9t_thread_dump *dump;
    struct map by_address;                    /* by J9VMThread */
    struct map held_locks;                    /* the set of objects that are among some thread's `holds` */
    LIST(struct javacore_thread *) mentioned; /* every thread that has a J9VMThread */

    /* LOCKS */
    struct j9t_lock monitor; /* whose waiters follow; J9T_LOCK_NONE for the JVM's own */
    struct javacore_thread *monitor_owner, *deadlocked_thread;
    enum j9t_owner_state monitor_owner_state;

    /* THREADS */
    struct javacore_thread *open_thread; /* whose lines follow */
    struct stack_builder stacks;
    bool lacks_exclusive_access, expects_current_thread, is_current_thread;
    bool has_thread_list, has_thread_list_end, has_walk_error, has_unmounted_threads;
    size_t entry_count;
    struct recorded_thread failing_thread;
    bool has_current_thread;
};

/* Creates the state on first use. */
struct javacore_threads *get_javacore_threads(struct javacore *javacore);

/*
 * Returns the thread in `text`, which starts with a quoted name and goes on with a J9VMThread's address. Returns
 * nullptr if either is missing.
 */
struct javacore_thread *parse_thread_reference(struct javacore *javacore, const char *text);

/* Copies the quoted name at the start of `text`, and sets `*rest_ret` to what follows it. Returns nullptr if none. */
const char *parse_thread_name(struct arena *arena, const char *text, const char **rest_ret);

/* Parses "java/lang/Object@0x00000000FFF45F38" at the start of `text`. Returns J9T_LOCK_NONE if that is missing. */
struct j9t_lock parse_lock_object(struct arena *arena, const char *text, enum j9t_lock_kind kind);

/* Does nothing if the lock is listed already. */
void add_held_lock(struct javacore *javacore, struct j9t_java_thread *thread, struct j9t_lock lock);
