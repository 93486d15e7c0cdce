/* How the collector has divided the heap, and what it was doing there. */
#pragma once

#include "vm/vm.h"

/* The values of MM_HeapRegionDescriptor::RegionType. */
enum region_type {
    REGION_RESERVED,
    REGION_FREE,
    REGION_SEGREGATED_SMALL,
    REGION_SEGREGATED_LARGE,
    REGION_ARRAYLET_LEAF,
    REGION_ADDRESS_ORDERED,
    REGION_ADDRESS_ORDERED_IDLE,
    REGION_ADDRESS_ORDERED_MARKED,
    REGION_BUMP_ALLOCATED,
    REGION_BUMP_ALLOCATED_IDLE,
    REGION_BUMP_ALLOCATED_MARKED,
    REGION_TYPE_COUNT,
};

struct heap_region {
    uint64_t start, end;
    uint64_t objects_end; /* `start` if the region holds no objects */
    uint64_t descriptor, subspace;
    enum region_type type;
    bool is_nursery;
    bool is_being_collected; /* by the balanced collector, whose marks then say nothing */
    uint64_t cell_size;      /* each object takes one cell; 0 if objects follow each other */
    uint64_t marks;          /* the mark word for `start`, where only marked objects count; else 0 */
};

struct region_list {
    LIST(struct heap_region) regions; /* by address, without overlaps */
    struct reader reader;             /* READ_OK if the list is whole */
};

/* What cannot be read is reported. */
struct region_list read_heap_regions(struct vm *vm, struct arena *arena);
/* "ADDRESS_ORDERED" */
const char *get_region_type_name(enum region_type type);

enum collection {
    COLLECTION_NONE,       /* or one that leaves objects where they are */
    COLLECTION_COPYING,    /* some objects are forwarded to their copies */
    COLLECTION_COMPACTING, /* objects and references disagree */
};

enum collection get_collection_phase(struct vm *vm);

/* Memory that a thread has taken to allocate or copy objects into. It holds neither objects nor holes yet. */
struct allocation_cache {
    uint64_t start, end;
    bool is_in_use; /* its thread was running, so the last object before it may be unfinished */
};

struct cache_list {
    LIST(struct allocation_cache) caches; /* by address */
    struct reader reader;                 /* READ_OK if the list is whole */
};

struct cache_list read_allocation_caches(struct vm *vm, struct arena *arena);
bool is_in_allocation_cache(const struct cache_list *list, uint64_t address);
