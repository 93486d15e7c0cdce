/*
 * The class and size of every object in about one byte each, so that an analysis need not walk the dump again.
 *
 * Nearby objects have few distinct pairs of class and size, so each object has an index into a palette of them.
 */
#pragma once

#include "heap/object_graph.h"

/* Every JVM aligns objects to a multiple of this. */
constexpr uint64_t SIZE_UNIT = 8;
constexpr size_t PALETTE_SIZE = UINT8_MAX + 1;
constexpr unsigned PALETTE_CLASS_BITS = 28;
constexpr uint64_t MAX_CLASS_COUNT = UINT64_C(1) << PALETTE_CLASS_BITS;

/* At most OBJECT_BATCH_SIZE objects with consecutive ids. */
struct object_run {
    object_id first;
    uint32_t count;
    uint64_t address; /* of the first, if its batch had no holes */
    uint64_t size;    /* of all */
    const uint8_t *codes;
    const uint64_t *palette;
};

struct object_table;

struct object_table *object_table_create(object_id end);
void object_table_destroy(struct object_table *table);
/* The arguments are those of an object_visitor. */
void add_table_objects(struct object_table *table, size_t worker, object_id first, const struct object_batch *batch);

typedef void run_visitor(void *context, size_t worker, struct object_run run);
/* Calls `visit` on every CPU, in no particular order. */
void visit_object_runs(const struct object_table *table, run_visitor *visit, void *context);

ALWAYS_INLINE uint32_t get_entry_class(uint64_t palette_entry)
{
    return palette_entry % MAX_CLASS_COUNT;
}

ALWAYS_INLINE uint64_t get_entry_size(uint64_t palette_entry)
{
    return (palette_entry >> PALETTE_CLASS_BITS) * SIZE_UNIT;
}

ALWAYS_INLINE uint32_t get_run_class(struct object_run run, uint32_t index)
{
    return get_entry_class(run.palette[run.codes[index]]);
}

ALWAYS_INLINE uint64_t get_run_size(struct object_run run, uint32_t index)
{
    return get_entry_size(run.palette[run.codes[index]]);
}
