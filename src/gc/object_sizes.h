/* How large objects are. Once built, a shape table is safe on any thread. */
#pragma once

#include "vm/objects.h"

enum { MIN_OBJECT_SIZE = 16, NO_HEADER = HEADER_FLAGS };

struct object_shape {
    uint64_t class;         /* the J9Class; 0 in an unused slot of the table */
    uint64_t plain_header;  /* that of its instances, without age and hash flags; NO_HEADER if it is dying */
    uint32_t fixed_size;    /* an instance's whole size, or a contiguous array's header */
    uint32_t rounding_size; /* the same, plus all but one byte of the alignment */
    uint32_t index;         /* in the table's `classes` */
    uint8_t element_size;
    bool grows_when_moved; /* an instance with no spare slot for its hash */
    bool is_dying;
};
static_assert(sizeof(struct object_shape) == 32, "slots are found by a shift");

struct array_rules {
    uint64_t max_spine_size;
    uint64_t max_inline_size; /* more than this is outside the heap */
    bool is_double_mapped;
    bool has_spare_leaf; /* old releases count leaves for one byte more than there is */
};

struct shaped_class {
    uint64_t address, super;
    uint32_t depth;
};

struct shape_table {
    const struct vm *vm;
    struct array_rules arrays;
    uint32_t empty_array_length; /* a contiguous array of this length is as large; UINT32_MAX if there is none */
    LIST(struct shaped_class) classes;
    struct object_shape *slots;
    uint64_t offset_mask; /* of a first slot, in bytes; colliding classes follow it */
};

struct object_extent {
    uint64_t in_place; /* from its header to the next object */
    uint64_t outside;  /* in arraylet leaves, or off the heap */
};

/* Of every listed class and the `extra` ones. The table lives in the arena. */
struct shape_table build_shape_table(struct vm *vm, address_list extra, struct arena *arena);
/* For a class that is in no table. False if there is no class at the address. */
bool read_class_shape(const struct vm *vm, struct reader *reader, uint64_t class, struct object_shape *shape_ret);

/*
 * Each step of a walk waits for this, so it is kept to a shift and a mask. The table is large and sparse enough that
 * neighbouring classes never collide. A header's flags make no difference.
 */
static inline struct object_shape *get_first_slot(const struct shape_table *table, uint64_t class)
{
    const uint64_t offset = class / (CLASS_ALIGNMENT / sizeof(struct object_shape)) & table->offset_mask;
    return (void *)((char *)table->slots + offset);
}

/* `class` may be a whole header. nullptr if the class is not in the table. */
static inline const struct object_shape *find_object_shape(const struct shape_table *table, uint64_t class)
{
    for (const struct object_shape *slot = get_first_slot(table, class); slot->class; slot++)
        if (__builtin_expect(slot->class == (class & ~(uint64_t)HEADER_FLAGS), 1))
            return slot;
    return nullptr;
}

/* Both lengths are an array's: one of them is 0, and tells which form its header has. */
struct object_extent measure_object(const struct shape_table *table, const struct object_shape *shape, bool is_moved,
                                    uint32_t contiguous_length, uint32_t discontiguous_length);

/* The size of one object, with its hash slot and its elements outside the heap. 0 if there is none at the address. */
uint64_t get_object_size(struct vm *vm, uint64_t object);
