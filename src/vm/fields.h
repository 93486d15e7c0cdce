/* The fields, sizes and constants of fields.def, looked up in a layout once. vm.h has the macros that use them. */
#pragma once

#include "layout/descriptor.h"

enum field_id {
#define TYPE(type)
#define FIELD(type, field) FIELD_##type##_##field,
#define FIELD_AS(type, id, name) FIELD_##type##_##id,
#define CONSTANT(name, value)
#include "vm/fields/expand.def"
    FIELD_COUNT
};

enum type_id {
#define TYPE(type) TYPE_##type,
#define FIELD(type, field)
#define FIELD_AS(type, id, name)
#define CONSTANT(name, value)
#include "vm/fields/expand.def"
    TYPE_COUNT
};

enum constant_id {
#define TYPE(type)
#define FIELD(type, field)
#define FIELD_AS(type, id, name)
#define CONSTANT(name, value) CONSTANT_##name,
#include "vm/fields/expand.def"
    CONSTANT_COUNT
};

struct fields {
    struct field_access field[FIELD_COUNT];
    uint32_t size[TYPE_COUNT]; /* 0 if the layout lacks the type */
    uint64_t constant[CONSTANT_COUNT];
};

/* Reference-sized fields come out as 8 bytes: take their address, and use read_reference. */
void fields_resolve(struct fields *fields, const struct layout *layout);
/* What a descriptor needs to hold. The caller releases both maps. */
struct layout_selection fields_selection(const struct layout *layout);
/* Adds the types that only this other layout has. */
void fields_select_from(struct layout_selection *selection, const struct layout *layout);
