/* One object, with its values: secrets included. */
#pragma once

#include "heap/describe.h"

struct inspected_value {
    struct object_description object; /* absent for a primitive and for null */
    const char *text; /* a primitive, "null", or what a String, box or enum constant holds; or nullptr */
};

struct inspected_field {
    const char *name;
    const char *type; /* a signature */
    bool is_static;
    struct inspected_value value;
};

struct inspected_entry {
    uint64_t index;
    struct inspected_value key; /* absent unless the object is a map */
    struct inspected_value value;
};

struct inspection {
    bool is_complete, has_values;
    struct object_description object;
    const char *text; /* of a String, box or enum constant, or of a char or byte array that holds text */
    const char *hex;  /* of any other byte array */
    LIST(struct inspected_field) fields;
    struct j9t_number entry_count; /* of an array or a collection; in a PHD file, of its non-null references */
    uint64_t first_index, omitted_entry_count; /* those after the last that is shown */
    LIST(struct inspected_entry) entries;
    uint64_t referrer_count; /* strong references from other objects, dead ones too, and from roots */
    LIST(struct heap_referrer) referrers;
};
extern const struct mapping inspection_mapping;

struct inspect_options {
    uint64_t first_index;
    uint64_t max_count; /* of entries; 0 selects a default that suits the object */
};

struct inspection inspect_object(struct object_graph *graph, object_id id, struct inspect_options options,
                                 struct arena *arena);
