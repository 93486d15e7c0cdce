/*
 * A walk of the whole heap, on every CPU. It meets dead objects too, but not those of unloaded classes, and in the
 * middle of a collection it meets only the copy of a forwarded object.
 *
 * What it has to skip goes to the VM's diagnostics. A core's observer is not told of objects that are walked over.
 */
#pragma once

#include "gc/object_iterator.h"
#include "gc/regions.h"
#include "util/progress.h"

struct instance_list {
    address_list objects; /* by address */
    bool is_complete;
};

struct class_filter {
    address_list classes; /* J9Classes */
    bool with_subclasses;
};

struct instance_list find_instances(struct vm *vm, struct class_filter filter, struct arena *arena);

struct object_totals {
    uint64_t instances, bytes;
};

static inline void add_totals(struct object_totals *sum, struct object_totals added)
{
    sum->instances += added.instances;
    sum->bytes += added.bytes;
}

/* One for each 256 bytes of the heap. */
struct start_block {
    uint32_t bits; /* where objects start */
    union {
        uint32_t first_number; /* how many objects lie before the block */
        uint32_t marks;        /* or else, which of them are alive */
    };
};
enum { START_BLOCK_BYTES = 32 * SLOT, EXTENT_TABLE_SIZE = 4096 };

struct scan_options {
    bool index_starts; /* fill `starts` */
    bool skip_totals;
    struct class_filter selected; /* whose instances to list */
    uint64_t chunk_size;          /* 0 for the default */
};

/* Starts as {0}, and must not be moved. */
struct heap {
    struct vm *vm;
    struct core core; /* without its observer, so that any thread can read it */
    struct arena arena;
    struct shape_table shapes;
    struct region_list regions;
    struct cache_list caches;
    enum collection collection;
    LIST(struct heap_chunk) chunks; /* by address, like the next two */
    gap_list gaps;
    address_list selected_objects;
    struct object_totals *class_totals; /* by class index */
    struct object_totals total;
    uint64_t forwarded_count;
    bool has_uncounted_classes, is_complete;
    struct start_block *starts;
    uint64_t low, size;       /* what `starts` covers */
    uint64_t *sampled_blocks; /* see number_objects */
    /* For each of EXTENT_TABLE_SIZE equal intervals, an extent that overlaps it, or nullptr. */
    const struct extent **extents;
    unsigned extent_shift;
};

/* Walks the heap once, and counts. It fails if no object can be read, or when memory runs out. */
[[nodiscard]] bool scan_heap(struct heap *heap, struct vm *vm, const struct scan_options *options, struct error *error);
void heap_deinit(struct heap *heap);

/* For walking one of a scanned heap's chunks again with read_objects, on any thread. */
static inline struct heap_cursor create_chunk_cursor(const struct heap *heap, const struct heap_chunk *chunk)
{
    return create_heap_cursor(&heap->shapes, &heap->core, chunk, chunk->first);
}

/* References jump between the heap's extents, so a reader's `recent` is a poor guess. This one is nearly always right.
 */
static inline const struct extent *get_likely_extent(const struct heap *heap, uint64_t address)
{
    return heap->extents[((address - heap->low) >> heap->extent_shift) % EXTENT_TABLE_SIZE];
}

ALWAYS_INLINE void prefetch_object(const struct heap *heap, uint64_t object)
{
    prefetch_in_extent(get_likely_extent(heap, object), object);
}

/* Never nullptr. Like class_at, it belongs to the main thread. */
static inline const struct java_class *get_class_by_index(const struct heap *heap, size_t index)
{
    return class_at(heap->vm, heap->shapes.classes.items[index].address);
}

struct object_totals get_class_totals(const struct heap *heap, uint64_t class);

/* nullptr if the address was not skipped. */
const struct heap_gap *find_gap(const struct heap *heap, uint64_t address);

/* Fails with a message for the user unless `needed` bytes are available. */
[[nodiscard]] bool check_memory(uint64_t needed, const char *purpose, struct error *error);
