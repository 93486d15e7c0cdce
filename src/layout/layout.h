/* The layouts of one build's C structures, and its constants. They come from a DDR blob or from a descriptor. */
#pragma once

#include "util/arena.h"
#include "util/map.h"

struct layout_field {
    const char *name;
    const char *type; /* C-like: "struct J9ROMClass*", "J9SRP(J9UTF8)", "I32:13" */
    uint32_t offset;
};

struct layout_constant {
    const char *name;
    uint64_t value;
};

struct layout_type {
    const char *name;
    const char *super; /* or nullptr */
    uint32_t size;
    LIST(struct layout_field) fields; /* its own only */
    LIST(struct layout_constant) constants;
};

/* Starts as {0}. */
struct layout {
    struct arena arena;
    LIST(struct layout_type) types;
    struct string_map by_name;
    bool bits_from_high_end;
    const char *release; /* of a descriptor that names one */
};

enum scalar_kind { SCALAR_UNSIGNED, SCALAR_SIGNED, SCALAR_POINTER, SCALAR_SELF_RELATIVE, NOT_SCALAR };

/* How to read one field. */
struct field_access {
    uint32_t offset;
    uint8_t size; /* 0 if the layout lacks the field */
    uint8_t bit_shift, bit_count;
    enum scalar_kind kind : 8;
};

void layout_deinit(struct layout *layout);
/* Call when all types are in the list. */
void layout_index(struct layout *layout);

/* Each gives nullptr if there is none. */
const struct layout_type *layout_type(const struct layout *layout, const char *name);
const struct layout_type *layout_super(const struct layout *layout, const struct layout_type *type);
/* `owner` is searched first, and may be nullptr: constants move between owners from release to release. */
const struct layout_constant *layout_constant(const struct layout *layout, const char *owner, const char *name);

/* `field` is one of the type's own. A reference-sized field, such as an fj9object_t, takes `reference_size`. */
struct field_access layout_access(const struct layout *layout, const struct layout_type *type,
                                  const struct layout_field *field, uint8_t reference_size);
/* The same by name, superclasses included. `type` may be nullptr. */
struct field_access layout_find(const struct layout *layout, const struct layout_type *type, const char *field,
                                uint8_t reference_size);
