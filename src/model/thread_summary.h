/* What a report keeps of a series of thread dumps. Its size does not depend on the number of threads. */
#pragma once

#include "util/arena.h"

#include <j9triage/threads.h>

struct j9t_dump_counts {
    const char *path;
    struct j9t_number elapsed_ms;
    uint64_t thread_count, virtual_count;
    uint64_t running_count, io_count, blocked_count, waiting_count, idle_count;
};

/* Threads of the last dump that are not idle, and have the same stack. */
struct j9t_stack_group {
    uint64_t thread_count;
    uint64_t unchanged_count; /* threads that have made no progress since the previous dump */
    j9t_texts thread_names;   /* the first few */
    enum j9t_activity activity;
    const char *method;
    j9t_java_stack java_stack; /* the innermost frames */
};

/* The last dump's wait-for graph in preorder: a node waits for the nearest earlier one of a lower depth. */
struct j9t_blocking_node {
    uint32_t depth;
    const char *thread;    /* nullptr for a lock with no live owner */
    uint64_t thread_count; /* above 1 for threads that wait for one lock in one method */
    uint64_t blocked_count;
    const char *lock;
    enum j9t_activity activity;
    const char *method;
    bool is_deadlocked;
};

struct j9t_name_counts {
    const char *name;
    LIST(uint64_t) thread_counts; /* by dump */
};

struct thread_sample {
    enum j9t_activity activity;
    const char *method;
    struct j9t_number cpu_percent;
    bool is_present, is_idle, is_unchanged;
};

struct j9t_thread_history {
    const char *name;
    LIST(struct thread_sample) samples; /* by dump */
};

/* The merged stacks of all dumps' threads that are not idle, in preorder from the outermost frame. */
struct j9t_flame_node {
    uint32_t depth;
    const char *method;
    uint64_t sample_count;
    bool is_jdk;
};

/* `incident` has at least one thread dump. */
struct j9t_thread_summary summarize_threads(const struct j9t_incident *incident, struct arena *arena);
