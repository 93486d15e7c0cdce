/* Memory that live objects could do without, by the field that owns it. */
#pragma once

#include "heap/describe.h"
#include "heap/dominator_tree.h"

enum waste_kind : uint8_t {
    WASTE_DUPLICATE_STRINGS,
    WASTE_DUPLICATE_ARRAYS, /* of primitives */
    WASTE_EMPTY_COLLECTIONS,
    WASTE_SPARSE_COLLECTIONS, /* arrays of references that are mostly null */
    WASTE_BOXING,
    WASTE_KIND_COUNT,
};

struct waste_row {
    const char *owner; /* as in owners.h; nullptr if no field dominates the objects */
    uint64_t instances, wasted_bytes;
    struct object_description example;
    const char *value; /* of a duplicated string; only with `include_sensitive` */
};

struct waste_category {
    enum waste_kind kind;
    uint64_t instances, wasted_bytes;
    LIST(struct waste_row) owners; /* largest first */
    LIST(struct waste_row) values; /* the most duplicated, with the owner of one copy */
};

struct heap_waste {
    bool is_complete, has_values;
    uint64_t live_bytes, wasted_bytes;
    LIST(struct waste_category) categories; /* without values, only the kinds that need none */
};
extern const struct mapping heap_waste_mapping;

struct waste_options {
    uint64_t max_row_count;
    bool include_sensitive;
};

/* Uses the tree's `scratch`. */
struct heap_waste find_waste(const struct dominator_tree *tree, struct waste_options options, struct arena *arena);
