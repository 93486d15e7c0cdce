/* How the size that each field retains has changed between two dumps. */
#pragma once

#include "heap/describe.h"
#include "heap/dominator_tree.h"

struct field_size {
    const char *holder; /* as in owners.h */
    uint64_t instances, retained_bytes;
    struct object_description largest;
};

struct field_sizes {
    uint64_t live_bytes;
    LIST(struct field_size) fields;
};

/* Leaves the tree's `scratch` zeroed. The result does not refer to the graph. */
struct field_sizes measure_fields(const struct dominator_tree *tree, bool uses_field_names, struct arena *arena);

/* Returns {live_bytes_growth, holders}, with the holders that grew, largest growth first. */
json_t *growth_to_json(const struct field_sizes *earlier, const struct field_sizes *later, struct arena *arena);
