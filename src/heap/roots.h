/* References that the VM keeps outside the heap: roots, and those that it holds on an object's behalf. */
#pragma once

#include "gc/object_index.h"
#include "heap/object_graph.h"
#include "vm/methods.h"

struct vm_reference {
    uint64_t owner; /* 0 for a root */
    uint64_t target;
    enum reference_kind kind;
    bool is_certain; /* else it is a word of unknown type that equals an object's address */
    uint32_t stack;  /* from VIA_THREAD on: an index into `stacks` */
    uint32_t index;  /* of a static's slot, or of a frame */
};

/* What the HPROF writer needs besides a graph_thread. */
struct root_stack {
    uint64_t thread;                               /* the Thread object, or 0 */
    LIST(const struct java_class *) frame_classes; /* each may be nullptr */
};

struct vm_references {
    struct heap *heap;
    LIST(struct vm_reference) all;
    LIST(struct root_stack) stacks;
    LIST(struct graph_thread) threads; /* parallel to `stacks`, without their `object` */
    struct map permanent_classes;      /* a set of J9Classes */
};

/* A VM reference that is not certain is dropped unless it leads to an object. */
void add_vm_reference(struct vm_references *vm_references, struct vm_reference reference);
/* Statics, constants, classes and loaders. It comes first, as it fills `permanent_classes`. */
void add_class_references(struct vm_references *vm_references);
void add_global_roots(struct vm_references *vm_references);
/* `continuations` are all instances of Continuation. */
void add_thread_roots(struct vm_references *vm_references, address_list continuations);

bool is_permanent_loader(const struct vm *vm, uint64_t loader);
/* The Class object, or 0. */
uint64_t get_class_object(const struct heap *heap, const struct java_class *class);

typedef LIST(uint32_t) offset_list;
/* Where an instance has references, by the collector's own map. */
offset_list read_reference_offsets(const struct vm *vm, const struct java_class *class, struct arena *arena);
