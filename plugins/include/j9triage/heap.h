/* What an analysis of a full Java heap has found. `j9t_incident.heap_leak` points to it, and it grows at its end. */
#ifndef J9TRIAGE_HEAP_H
#define J9TRIAGE_HEAP_H

#include <j9triage/incident.h>

enum j9t_leak_kind {
    J9T_LEAK_NONE,     /* no one holder has enough of the heap */
    J9T_LEAK_RETAINED, /* by a field, a local variable or a thread */
    J9T_LEAK_THREAD_LOCAL,
    J9T_LEAK_EXECUTOR_QUEUE,
    J9T_LEAK_FINALIZER_QUEUE,
    J9T_LEAK_CLASS_LOADERS,
    J9T_LEAK_JNI_GLOBAL,
};

/* The three strings are NULL for J9T_LEAK_NONE. */
struct j9t_heap_leak {
    enum j9t_leak_kind kind;
    const char *culprit; /* the same in every dump of one leak: "demo/Cache.sessions" */
    const char *holder;  /* "the static field demo/Cache.sessions" */
    const char *summary; /* sentences that say what holds how much of what */
    uint64_t live_bytes;
    j9t_texts evidence; /* the host adds it to the first finding that requested it */
};

#endif
