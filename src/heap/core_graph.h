/*
 * A core's heap as a graph of addresses, whose edges may be weak or lead to no object. core_reader.h builds on it.
 *
 * An object's edges have positions: its fields or elements come first, then its class, then its VM references.
 * The roots are the edges of the object ROOT.
 */
#pragma once

#include "heap/roots.h"

enum { ROOT = 0, EDGE_BATCH_SIZE = 64, INLINE_OFFSET_COUNT = 4 };

struct class_edges {
    offset_list offsets;                         /* the referent of a Reference comes last */
    uint64_t first_offsets[INLINE_OFFSET_COUNT]; /* a copy of the first `offsets`, padded with zeros */
    uint64_t class_object;                       /* 0 if that is a root anyway */
    bool has_referent;
    bool holds_references;  /* an array */
    bool has_vm_references; /* some instance has */
};

/* Starts as {0}, and must not be moved. */
struct core_graph {
    struct heap heap;
    struct vm_references vm_references; /* `all` is sorted by owner */
    /* From an owner to the index of its first VM reference, with their count in the high half. */
    struct map reference_ranges;
    struct class_edges *classes; /* by class index */
};

/* Scans the heap first. `options` may be nullptr. */
[[nodiscard]] bool core_graph_init(struct core_graph *graph, struct vm *vm, const struct scan_options *options,
                                   struct error *error);
void core_graph_deinit(struct core_graph *graph);

enum strength { STRONG_EDGES, ALL_EDGES };

struct edge_batch {
    uint32_t class_index;             /* of the object; NO_INDEX for ROOT */
    uint32_t first_vm_reference, end; /* positions: `end` follows the object's last edge */
    uint32_t count;
    uint32_t positions[EDGE_BATCH_SIZE];
    uint64_t targets[EDGE_BATCH_SIZE]; /* never null, but they may lead to no object */
};

/* The edges at the EDGE_BATCH_SIZE positions from `first` on. Safe on any thread, with a reader of the heap's core. */
void read_edges(const struct core_graph *graph, struct reader *reader, uint64_t object, uint32_t first,
                enum strength strength, struct edge_batch *batch);

struct edge {
    enum { EDGE_FIELD, EDGE_ELEMENT, EDGE_CLASS, EDGE_VM_REFERENCE } kind;
    uint32_t offset;                      /* of a field */
    const struct vm_reference *reference; /* or nullptr */
};

struct edge get_edge(const struct core_graph *graph, uint64_t object, uint32_t position);

struct vm_reference_range {
    const struct vm_reference *items;
    size_t count;
};

struct vm_reference_range get_vm_references(const struct core_graph *graph, uint64_t owner);

/* read_integer for hot loops. */
static inline uint64_t load_integer(struct reader *reader, uint64_t address, size_t size)
{
    const struct extent *extent = reader->recent;
    if (__builtin_expect(extent && address >= extent->address && address - extent->address + size <= extent->size, 1))
        return decode_integer(extent->bytes + (address - extent->address), size, reader->core->big_endian);
    return read_integer(reader, address, size);
}

static inline uint64_t load_reference(const struct object_model *model, struct reader *reader, uint64_t slot)
{
    return model->compressed ? load_integer(reader, slot, 4) << model->shift : load_integer(reader, slot, 8);
}

static inline uint32_t load_array_length(const struct object_model *model, struct reader *reader, uint64_t array)
{
    return (uint32_t)(load_integer(reader, array + model->reference_size, 4)
                          ?: load_integer(reader, array + model->reference_size + 4, 4));
}

/* The length, limited so that the positions after the elements fit 32 bits. */
static inline uint32_t count_elements(const struct object_model *model, struct reader *reader, uint64_t array)
{
    return (uint32_t)min_u64(load_array_length(model, reader, array), INT32_MAX);
}

/* `object` must be one that the walk met. */
static inline uint32_t read_class_index(const struct heap *heap, struct reader *reader, uint64_t object)
{
    reader->recent = get_likely_extent(heap, object);
    const uint64_t header =
        heap->vm->objects.compressed ? load_integer(reader, object, 4) : load_integer(reader, object, 8);
    return find_object_shape(&heap->shapes, header)->index;
}

ALWAYS_INLINE uint32_t count_fields(const struct class_edges *class, enum strength strength)
{
    return (uint32_t)class->offsets.count - (class->has_referent && strength == STRONG_EDGES);
}
