/* The one walker of objects. It steps through one part of the heap; heap_walk.h makes the chunks and shares them out.
 */
#pragma once

#include "gc/object_sizes.h"
#include "gc/regions.h"

enum { OBJECT_BATCH_SIZE = 256, MAX_CURSOR_COUNT = 2 };

struct heap_object {
    uint64_t address;
    uint64_t size;        /* with its hash slot, and with its elements outside the heap */
    uint32_t class_index; /* in the shape table's `classes` */
};

struct object_batch {
    size_t count;
    struct heap_object items[OBJECT_BATCH_SIZE];
};

enum gap_kind {
    GAP_CORRUPT,   /* it starts with something that is neither an object nor a hole */
    GAP_MISSING,   /* it is not in the core */
    GAP_UNCERTAIN, /* it was being written, or what would explain it is not in the core */
};

/* Memory that the walk skipped. */
struct heap_gap {
    uint64_t start, end;
    enum gap_kind kind;
    enum read_status status; /* why it is missing */
    uint64_t previous;       /* the object before it, or 0; it may be a forwarded one */
};
typedef LIST(struct heap_gap) gap_list;

/* The objects that start from `low` up to `stop`. The last one may reach as far as `top`. */
struct heap_chunk {
    uint64_t low, stop, top;
    uint64_t cell_size;
    const struct cache_list *caches; /* of the whole heap */
    const uint8_t *marks;            /* the mark word for `low`, where only marked objects count */
    bool continues;                  /* the chunk before it may end beyond `low` */
    bool top_is_in_use;              /* a running thread allocates at `top` */
    bool is_being_copied;            /* a collection was forwarding objects */
    bool is_uncertain;               /* nothing in it can be called corruption */
    /* What the scan finds. */
    uint64_t first; /* where the first object or hole starts */
    uint64_t object_count;
    uint64_t first_number; /* how many objects lie before it */
};

/* What is worth keeping of a walk, besides its objects. */
struct walk_log {
    struct arena *arena;
    gap_list gaps;
    address_list unlisted_classes; /* whose instances were skipped, as the shape table lacks them */
    uint64_t forwarded_count;
};

struct heap_cursor {
    const struct shape_table *shapes;
    const struct heap_chunk *chunk;
    struct reader reader;
    uint64_t address;
    uint64_t previous;
    struct walk_log *log; /* or nullptr */
};

/* `core` must have no observer, unless the cursor runs on the main thread. */
struct heap_cursor create_heap_cursor(const struct shape_table *shapes, const struct core *core,
                                      const struct heap_chunk *chunk, uint64_t address);

static inline bool is_at_end(const struct heap_cursor *cursor)
{
    return cursor->address >= cursor->chunk->stop;
}

/*
 * Fills a batch for each of up to MAX_CURSOR_COUNT cursors, until one is full or at its end. Each step of a walk waits
 * for the size of the object before, so two walks on one CPU take little longer than one.
 */
void read_objects_interleaved(struct heap_cursor *cursors, struct object_batch *batches, size_t count);

/* False at the end of the chunk. */
static inline bool read_objects(struct heap_cursor *cursor, struct object_batch *batch)
{
    read_objects_interleaved(cursor, batch, 1);
    return batch->count;
}

/* The first address from `address` on where a run of objects starts, or else the chunk's `stop`. */
uint64_t resynchronize_cursor(struct heap_cursor *cursor, uint64_t address);
