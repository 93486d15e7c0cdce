/*
 * The threads of a JVM at one moment, read from a core or a javacore. `j9t_incident.thread_dumps` lists them.
 *
 * What is not known is represented as in incident.h. Except for struct j9t_lock, the structures are only pointed to,
 * and grow at their ends.
 */
#ifndef J9TRIAGE_THREADS_H
#define J9TRIAGE_THREADS_H

#include <j9triage/incident.h>

enum j9t_java_state {
    J9T_STATE_UNKNOWN,
    J9T_STATE_RUNNABLE,
    J9T_STATE_BLOCKED,
    J9T_STATE_WAITING,
    J9T_STATE_SLEEPING,
    J9T_STATE_PARKED,
    J9T_STATE_CARRYING, /* a virtual thread is mounted on it */
    J9T_STATE_NEW,
    J9T_STATE_SUSPENDED,
    J9T_STATE_TERMINATED,
};

/* What a thread is doing, according to its innermost frames. */
enum j9t_activity {
    J9T_ACTIVITY_NONE,     /* no Java frames */
    J9T_ACTIVITY_IDLE,     /* waits for work: a task, a connection to accept, a timer or a selector event */
    J9T_ACTIVITY_RUNNING,  /* in Java code or a native method */
    J9T_ACTIVITY_NETWORK,  /* reads, writes, connects or resolves a name */
    J9T_ACTIVITY_FILE,     /* reads or writes a file or a pipe */
    J9T_ACTIVITY_LOCK,     /* waits for a monitor, a java.util.concurrent lock or a class's initialization */
    J9T_ACTIVITY_RESULT,   /* waits for a future, a latch, a barrier, a thread or a process */
    J9T_ACTIVITY_RESOURCE, /* waits to borrow a connection or another pooled object */
    J9T_ACTIVITY_PERMIT,   /* waits for a semaphore */
    J9T_ACTIVITY_SLEEP,
    J9T_ACTIVITY_WAIT, /* any other Object.wait, condition or park */
};

/* Threads with the same Java frames may share one. */
struct j9t_thread_stack {
    j9t_java_stack frames; /* innermost first, with recursion folded */
    uint64_t hash;         /* of the methods and lines; equal for a core and a javacore of one moment */
    enum j9t_activity activity;
    const struct j9t_java_frame *application_frame; /* the innermost one outside the JDK, or NULL */
    const char *application_method; /* "demo/Shop.tax": of that frame, or else of the innermost; no addresses */
    bool is_pool_worker;            /* a thread pool's worker loop is among the frames */
    bool is_running_future;         /* so is the body of a Future */
    bool is_serving_request;        /* so is the dispatch of a servlet, HTTP or gRPC request */
};

enum j9t_lock_kind {
    J9T_LOCK_NONE,
    J9T_LOCK_MONITOR,
    J9T_LOCK_NOTIFICATION, /* Object.wait */
    J9T_LOCK_SYNCHRONIZER, /* any park blocker but a FutureTask */
    J9T_LOCK_CLASS_INITIALIZATION,
    J9T_LOCK_JOIN, /* Thread.join; the owner is the joined thread */
    J9T_LOCK_TASK, /* a FutureTask; the owner is the thread that runs it */
    J9T_LOCK_READ, /* only among held locks: the read lock of a ReentrantReadWriteLock */
};

struct j9t_lock {
    enum j9t_lock_kind kind;
    const char *label;      /* "java/lang/Object@0xfff2a310", or the class that is being initialized */
    const char *class_name; /* of the object */
    uint64_t address;       /* of the object; a collection may change it between dumps */
    struct j9t_number entry_count;
    J9T_RESERVED(2);
};

enum j9t_owner_state {
    J9T_OWNER_STATE_UNKNOWN, /* there is no owner, or the dump does not record it */
    J9T_OWNER_STATE_LIVE,
    J9T_OWNER_STATE_TERMINATED,
    J9T_OWNER_STATE_DETACHED,    /* it has terminated, or is an unmounted virtual thread that the dump omits */
    J9T_OWNER_STATE_NOT_STARTED, /* no thread has started the awaited task */
};

struct j9t_java_thread {
    const char *name;
    bool is_virtual;
    struct j9t_number address; /* of its J9VMThread */
    struct j9t_number object;  /* its java/lang/Thread */
    struct j9t_number tid;     /* the operating system's */
    struct j9t_number java_id;
    enum j9t_java_state state;
    bool is_timed;   /* its wait or park has a timeout */
    bool is_dumping; /* it requested or triggered the dump */
    enum j9t_answer in_native;
    struct j9t_number vm_state;
    const char *vm_state_meaning;
    const char *carrier; /* the name of the thread that it is mounted on */
    struct j9t_number cpu_time_ns;
    struct j9t_number allocated_bytes; /* since the last collection */
    bool delays_exclusive_access;      /* it has not answered a pending request for exclusive VM access */
    bool is_in_critical_region;        /* of JNI */

    struct j9t_lock waits_for;
    struct j9t_java_thread *owner; /* the thread that must act first, if the dump lists it */
    const char *owner_name;
    enum j9t_owner_state owner_state;
    bool is_owner_reader;      /* the owner holds the read lock, perhaps among others; it may be this thread */
    bool is_owner_inferred;    /* from stacks, since the dump does not record it */
    bool is_in_reported_cycle; /* the javacore itself lists it in a deadlock, as it does despite timeouts */
    J9T_LIST(struct j9t_lock) holds;

    const struct j9t_thread_stack *stack; /* never NULL */
    bool is_stack_stale;                  /* the thread was running, and this is the last state that it recorded */
    bool is_stack_complete;
    j9t_native_stack native_stack;

    /* Derived from one dump: */
    enum j9t_activity activity;
    bool is_idle; /* it has no work in progress, and blocks no other thread */
    bool is_deadlocked;
    uint64_t blocked_count;                 /* threads that wait for it, directly or not */
    const struct j9t_blocking_chain *chain; /* that it is blocked in, or NULL */

    /* Derived from the series: */
    const struct j9t_java_thread *previous;    /* the same thread in the previous dump, or NULL */
    uint64_t unchanged_count;                  /* dumps directly before this one since which it has made no progress */
    const struct j9t_java_frame *common_frame; /* an application frame near the top of both stacks, or NULL */
    struct j9t_number cpu_percent;             /* of one CPU, since the previous dump */
    struct j9t_number top_cpu_percent;         /* the mean of the `top -H` samples around this dump */
};
typedef J9T_LIST(struct j9t_java_thread *) j9t_java_threads;

/* Threads that wait, directly or not, for one thread or for one lock that has no live owner. */
struct j9t_blocking_chain {
    const struct j9t_java_thread *root;   /* NULL for a lock; any member of a cycle */
    const struct j9t_java_thread *waiter; /* one that waits directly, for the lock that blocks the most threads */
    j9t_java_threads threads;             /* all but the root */
};

struct j9t_thread_group {
    const char *name;
    j9t_java_threads threads;
};
typedef J9T_LIST(struct j9t_thread_group *) j9t_thread_groups;

struct j9t_thread_dump {
    const char *path;
    enum j9t_source_kind source_kind;
    struct j9t_number time_ms;       /* since 1970, UTC */
    struct j9t_number local_time_ms; /* since 1970, on the JVM's wall clock */
    struct j9t_number monotonic_ns;  /* System.nanoTime */
    struct j9t_number uptime_ms;
    struct j9t_number elapsed_ms; /* since the first dump of the series */
    bool has_all_threads;         /* false for a truncated dump or a fragment */
    bool has_all_stacks;          /* the core of a crash supplies only those of threads that hold or await a lock */
    j9t_java_threads threads;

    /* Derived. All but the deadlocks are sorted by size, largest first. */
    J9T_LIST(j9t_java_threads) deadlocks; /* in each, a thread waits for the next */
    J9T_LIST(struct j9t_blocking_chain *) chains;
    j9t_thread_groups pools;         /* workers whose names differ only in the last number: "pool-3-thread-N" */
    j9t_thread_groups name_patterns; /* platform threads whose names differ only in numbers: "pool-N-thread-N" */
};

/* False where the JVM failed by itself, so that its other threads may only be waiting for the dumps to be written. */
static inline bool j9t_may_be_hung(const struct j9t_failure *failure)
{
    const bool is_sent_by_kill = failure->signal_code.known && failure->signal_code.value == 0;
    return failure->kind == J9T_FAILURE_NONE || failure->kind == J9T_FAILURE_UNDETERMINED ||
           (failure->kind == J9T_FAILURE_ABORT && !failure->abort_message) ||
           (failure->kind == J9T_FAILURE_SIGNAL && is_sent_by_kill);
}

/* Whether one of the waits of a deadlock has a timeout, so that the cycle will break by itself. */
static inline bool j9t_is_timed_cycle(const j9t_java_threads *cycle)
{
    for (size_t i = 0; i < cycle->count; i++)
        if (cycle->items[i]->is_timed && cycle->items[i]->waits_for.kind != J9T_LOCK_MONITOR)
            return true;
    return false;
}

/* Whether the thread has allocated since the previous dump. A collection resets the count, and so can hide that. */
static inline enum j9t_answer j9t_has_allocated(const struct j9t_java_thread *thread)
{
    if (!thread->previous || !thread->allocated_bytes.known || !thread->previous->allocated_bytes.known)
        return J9T_UNKNOWN;
    const uint64_t bytes = thread->allocated_bytes.value;
    return bytes && bytes != thread->previous->allocated_bytes.value ? J9T_YES : J9T_NO;
}

/* "waiting for a lock": it can follow "is". */
static inline const char *j9t_describe_activity(enum j9t_activity activity)
{
    static const char *const descriptions[] = {
        "outside Java code",
        "waiting for work",
        "running",
        "in network I/O",
        "in file or pipe I/O",
        "waiting for a lock",
        "waiting for a result",
        "waiting for a pooled resource",
        "waiting for a permit",
        "sleeping",
        "waiting to be notified",
    };
    return (size_t)activity < sizeof descriptions / sizeof *descriptions ? descriptions[activity] : "in another state";
}

#endif
