/* Which part of a path a developer can change: the application's field, or the thread, pool or ThreadLocal. */
#pragma once

#include "heap/paths.h"

enum holder_kind : uint8_t {
    HOLDER_UNKNOWN,
    HOLDER_FIELD,
    HOLDER_STATIC_FIELD,
    HOLDER_LOCAL_VARIABLE,
    HOLDER_THREAD,
    HOLDER_THREAD_LOCAL,
    HOLDER_EXECUTOR_QUEUE,
    HOLDER_FINALIZER_QUEUE,
    HOLDER_JNI_GLOBAL,
};

struct holder_thread {
    const char *name;
    j9t_java_stack stack;
};

struct holder {
    enum holder_kind kind;
    const char *name;        /* the same in every dump of one leak, such as "demo/Cache.sessions"; or nullptr */
    const char *description; /* "the static field demo/Cache.sessions" */
    /* The thread that owns it, or the first of those that should drain the queue. */
    LIST(struct holder_thread) threads;
    uint64_t thread_count;
};
extern const struct mapping holder_mapping;

/* Neither the JDK's, nor an array's. */
bool is_application_class(const struct graph_class *class);
/* A collection, one of its nodes, or an array of references. */
bool is_container_class(const struct graph_class *class);

/* Whether the step at `index` leaves a node of a list or tree, which is not the owner of the whole. */
bool is_recursive_step(heap_path path, size_t index);

/* The application frame that a thread's `root` belongs to, or nullptr. */
const struct j9t_java_frame *find_owning_frame(const struct reference_info *root);

/*
 * `content_class` is what is held, and tells apart the leaks of a holder that has no name of its own. Only the first
 * `step_count` steps of `path` may be blamed.
 */
struct holder find_holder(struct object_graph *graph, heap_path path, size_t step_count, const char *content_class,
                          struct arena *arena);
