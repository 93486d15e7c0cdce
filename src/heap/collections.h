/* The JDK's maps, lists, sets and queues in a core, read as their entries. */
#pragma once

#include "vm/objects.h"

struct collection_entry {
    uint64_t key; /* 0 unless the collection is a map */
    uint64_t value;
};

struct java_collection {
    bool is_map;
    struct j9t_number size;                /* as the collection records it, or as counted */
    LIST(struct collection_entry) entries; /* in the order of iteration */
};

/* Reads up to `max_count` entries. False if `object` is no collection whose layout is known. */
bool read_collection(struct vm *vm, uint64_t object, uint64_t max_count, struct java_collection *collection_ret,
                     struct arena *arena);
/* Whether read_collection knows the layout of the class's instances, which hold their entries themselves. */
bool is_collection_class(struct vm *vm, const struct java_class *class);

/* 0 if the element is null or cannot be read. */
uint64_t read_array_element(const struct vm *vm, uint64_t array, uint64_t index);
