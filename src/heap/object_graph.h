/*
 * The Java heap as a graph, whichever reader gave it. References are decoded from the dump each time, and not stored.
 *
 * A reference is identified by its holder and its position in the holder. Only strong references are included.
 */
#pragma once

#include "gc/heap_walk.h"

/* Dense, so that analyses can keep their state in arrays. */
typedef uint32_t object_id;
constexpr object_id NO_OBJECT = 0;
constexpr object_id ROOT_OBJECT = 1;
constexpr object_id FIRST_OBJECT = 2;
constexpr uint32_t NO_INDEX = UINT32_MAX;

/* Roots are listed in this order. From VIA_THREAD on, they last no longer than a thread. */
enum reference_kind : uint8_t {
    VIA_FIELD,
    VIA_ELEMENT,
    VIA_CLASS,    /* a root: a class that is never unloaded. From an object: a class that it uses. */
    VIA_LOADER,   /* a root: a loader that is never unloaded. From a class: its loader. */
    VIA_STATIC,   /* from a class */
    VIA_CONSTANT, /* from a class: a constant, a call site or a method type */
    VIA_MODULE,   /* from a loader */
    VIA_JNI_GLOBAL,
    VIA_FINALIZER,     /* waiting to be finalized or enqueued */
    VIA_INFERRED_ROOT, /* the dump records no roots, and nothing else refers to the object */
    VIA_THREAD,
    VIA_THREAD_STATE, /* such as a pending exception */
    VIA_JNI_LOCAL,
    VIA_MONITOR,
    VIA_STACK, /* a root, or from the continuation of an unmounted virtual thread */
};

struct graph_class {
    const char *name;        /* never nullptr */
    const char *loader_name; /* the loader's class, or "<bootstrap>"; nullptr if it is not known */
    uint64_t address;        /* of the J9Class, or in a PHD file of the Class object; 0 if it is not known */
    uint64_t loader_address; /* of the J9ClassLoader, or in a PHD file of the loader's object */
    object_id class_object, loader_object;
    uint32_t super_index; /* or NO_INDEX */
    bool is_array, holds_references;
    bool is_permanent; /* its loader is never unloaded */
    struct object_totals totals;
};

struct graph_thread {
    object_id object;
    const char *name; /* or nullptr */
    j9t_java_stack stack;
};

/* What a reference is. It holds names, and never a value. */
struct reference_info {
    enum reference_kind kind;
    bool is_certain;                   /* false for a word of unknown type that equals the object's address */
    const char *name;                  /* of a field or a static, or nullptr */
    const char *declaring_class;       /* of a field, or nullptr */
    uint32_t index;                    /* of an element, an unnamed field's offset, or a frame; or NO_INDEX */
    const struct graph_thread *thread; /* from VIA_THREAD on */
};

struct graph_root {
    object_id target;
    uint32_t position;
};

struct graph_object {
    uint64_t address, size;
    uint32_t class_index;
    uint32_t array_length;
};

constexpr size_t REFERENCE_BATCH_SIZE = 64;
constexpr size_t MAX_HOLDER_COUNT = 32;

struct reference_batch {
    uint32_t holder_class;
    uint32_t end; /* the position after the holder's last */
    uint32_t count;
    uint32_t positions[REFERENCE_BATCH_SIZE];
    object_id targets[REFERENCE_BATCH_SIZE];
};

struct graph_edge {
    object_id source, target;
};

/* A range of objects that one thread can decode without the others. */
struct graph_chunk {
    object_id first, end;
};

/* `worker` is as in util/parallel.h. The objects of a batch have consecutive ids. */
typedef void object_visitor(void *context, size_t worker, object_id first, const struct object_batch *batch);
typedef void edge_visitor(void *context, size_t worker, const struct graph_edge *edges, size_t count);

/* Either function may be nullptr. */
struct graph_visitor {
    object_visitor *visit_objects;
    edge_visitor *visit_edges;
    void *context;
    const uint32_t *target_items; /* by id, or nullptr: the reader prefetches the item of each edge's target */
};

struct object_graph;

/* All but the last two are safe on any thread. */
struct graph_reader {
    void (*visit_chunk)(const struct object_graph *graph, size_t chunk, struct graph_visitor visitor, size_t worker);
    object_id (*find_object)(const struct object_graph *graph, uint64_t address);
    struct graph_object (*read_object)(const struct object_graph *graph, object_id id);
    /*
     * Reads the references at the REFERENCE_BATCH_SIZE positions from `first` on. It takes up to MAX_HOLDER_COUNT
     * holders, so that their cache misses overlap.
     */
    void (*read_references)(const struct object_graph *graph, const object_id *holders, size_t count, uint32_t first,
                            struct reference_batch *batches_ret);
    /* `holder` may be ROOT_OBJECT. */
    struct reference_info (*describe_reference)(struct object_graph *graph, object_id holder, uint32_t position);
    void (*release)(struct object_graph *graph);
};

/* GRAPH_TOTALS fills only `classes` that have instances, `totals` and `is_complete`, and takes far less memory. */
enum graph_detail : uint8_t { GRAPH_TOTALS, GRAPH_REFERENCES };

struct object_graph {
    const struct graph_reader *reader;
    struct arena arena;
    struct diagnostics *diagnostics;
    struct vm *vm; /* for field values; nullptr for a PHD file */
    LIST(struct graph_class) classes;
    LIST(struct graph_chunk) chunks;
    LIST(struct graph_root) roots;
    LIST(struct graph_thread) threads;
    struct map class_indexes; /* by the id of the Class object */
    struct object_totals totals;
    object_id end;     /* follows the last id */
    bool infers_roots; /* `roots` is partial, and every object is taken to be alive */
    bool is_complete;  /* no part of the heap was skipped */
};

/* For SCOPED. `*graph` may be nullptr. */
void release_object_graph(struct object_graph **graph);

/* Calls `visitor` on every CPU, and shows `label` as progress. Edges from the root are not included. */
void visit_graph(const struct object_graph *graph, const char *label, struct graph_visitor visitor);
/* The same on the calling thread alone, for a visitor that fills the VM's caches. */
void visit_objects_in_order(const struct object_graph *graph, const char *label, object_visitor *visit, void *context);

/* For SORT. */
int compare_object_ids(const void *a, const void *b);

static inline struct graph_object read_graph_object(const struct object_graph *graph, object_id id)
{
    return graph->reader->read_object(graph, id);
}

static inline const struct graph_class *get_object_class(const struct object_graph *graph, object_id id)
{
    return &graph->classes.items[read_graph_object(graph, id).class_index];
}

/* Iterates over one object's references. Starts as {graph, holder}. */
struct reference_iterator {
    const struct object_graph *graph;
    object_id holder;
    object_id target;
    uint32_t position;
    uint32_t batch_index, next_position;
    struct reference_batch batch;
};

/* Sets `target` and `position`. False after the last reference. */
bool next_reference(struct reference_iterator *iterator);

/* Returns the position of the first reference from `holder` to `target`, or NO_INDEX. */
uint32_t find_reference_position(const struct object_graph *graph, object_id holder, object_id target);

/* nullptr unless `id` is a Class object. */
const struct graph_class *find_represented_class(const struct object_graph *graph, object_id id);
/* Whether `class`, or one that it extends, has the name. */
bool is_subclass_of(const struct object_graph *graph, const struct graph_class *class, const char *name);

/* Takes the address of an object, or else that of a class or loader as `heap histogram` prints it. */
[[nodiscard]] object_id resolve_object_address(struct object_graph *graph, uint64_t address, struct error *error);
