#include "vm/fields.h"

static const struct {
    const char *type, *name;
} wanted_fields[] = {
#define TYPE(type)
#define FIELD(type, field) {#type, #field},
#define FIELD_AS(type, id, name) {#type, name},
#define CONSTANT(name, value)
#include "vm/fields/expand.def"
};

static const char *const wanted_types[] = {
#define TYPE(type) #type,
#define FIELD(type, field)
#define FIELD_AS(type, id, name)
#define CONSTANT(name, value)
#include "vm/fields/expand.def"
};

static const struct layout_constant required_constants[] = {
#define TYPE(type)
#define FIELD(type, field)
#define FIELD_AS(type, id, name)
#define CONSTANT(name, value) {#name, value},
#include "vm/fields/expand.def"
};

static struct string_map constants_by_name(void)
{
    struct string_map map = {0};
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        *string_map_slot(&map, required_constants[i].name) = i;
    return map;
}

void fields_resolve(struct fields *fields, const struct layout *layout)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields->field[i] = layout_find(layout, layout_type(layout, wanted_fields[i].type), wanted_fields[i].name, 8);
    for (size_t i = 0; i < TYPE_COUNT; i++) {
        const struct layout_type *type = layout_type(layout, wanted_types[i]);
        fields->size[i] = type ? type->size : 0;
    }
    for (size_t i = 0; i < CONSTANT_COUNT; i++)
        fields->constant[i] = required_constants[i].value;
    SCOPED(string_map_deinit) struct string_map required = constants_by_name();
    FOR_EACH(type, layout->types) {
        FOR_EACH(constant, type->constants) {
            const uint64_t *index = string_map_find(&required, constant->name);
            if (index)
                fields->constant[*index] = constant->value;
        }
    }
}

static void select_type(struct string_map *types, const struct layout *layout, const char *name)
{
    for (const struct layout_type *type = layout_type(layout, name); type; type = layout_super(layout, type))
        string_map_slot(types, type->name);
}

void fields_select_from(struct layout_selection *selection, const struct layout *layout)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        select_type(&selection->types, layout, wanted_fields[i].type);
    for (size_t i = 0; i < TYPE_COUNT; i++)
        select_type(&selection->types, layout, wanted_types[i]);
}

struct layout_selection fields_selection(const struct layout *layout)
{
    struct layout_selection selection = {.constants = constants_by_name()};
    fields_select_from(&selection, layout);
    return selection;
}
