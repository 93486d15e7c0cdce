#include "layout/layout.h"

#include "util/text.h"

#include <string.h>

enum { DEEPEST_INHERITANCE = 32, LONGEST_TYPE_NAME = 120 };

void layout_deinit(struct layout *layout)
{
    string_map_deinit(&layout->by_name);
    arena_deinit(&layout->arena);
    *layout = (struct layout){0};
}

void layout_index(struct layout *layout)
{
    for (size_t i = layout->types.count; i-- > 0;)
        *string_map_slot(&layout->by_name, layout->types.items[i].name) = i;
    /* A damaged layout may inherit in a circle. Cutting it here lets every caller simply loop. */
    FOR_EACH(type, layout->types) {
        const struct layout_type *ancestor = type;
        for (int depth = 0; ancestor && depth < DEEPEST_INHERITANCE; depth++)
            ancestor = layout_super(layout, ancestor);
        if (ancestor)
            type->super = nullptr;
    }
}

const struct layout_type *layout_type(const struct layout *layout, const char *name)
{
    const uint64_t *index = string_map_find(&layout->by_name, name);
    return index ? &layout->types.items[*index] : nullptr;
}

const struct layout_type *layout_super(const struct layout *layout, const struct layout_type *type)
{
    return type->super ? layout_type(layout, type->super) : nullptr;
}

static const struct layout_constant *own_constant(const struct layout_type *type, const char *name)
{
    FOR_EACH(constant, type->constants)
        if (strcmp(constant->name, name) == 0)
            return constant;
    return nullptr;
}

const struct layout_constant *layout_constant(const struct layout *layout, const char *owner, const char *name)
{
    const struct layout_type *preferred = owner ? layout_type(layout, owner) : nullptr;
    const struct layout_constant *constant = preferred ? own_constant(preferred, name) : nullptr;
    for (size_t i = 0; !constant && i < layout->types.count; i++)
        constant = own_constant(&layout->types.items[i], name);
    return constant;
}

/* Both generators' spellings. A size of 0 stands for that of a reference. */
static const struct {
    const char *names;
    uint8_t size;
    enum scalar_kind kind;
} scalars[] = {
    {"|UDATA|U64|U_64|uintptr_t|uint64_t|size_t|long unsigned int|unsigned long|double|jdouble|", 8, SCALAR_UNSIGNED},
    {"|U32|U_32|uint32_t|unsigned int|BOOLEAN|float|jfloat|", 4, SCALAR_UNSIGNED},
    {"|IDATA|I64|I_64|intptr_t|int64_t|long|long int|jlong|", 8, SCALAR_SIGNED},
    {"|I32|I_32|int32_t|int|jint|", 4, SCALAR_SIGNED},
    {"|U16|U_16|uint16_t|unsigned short|short unsigned int|jchar|", 2, SCALAR_UNSIGNED},
    {"|I16|I_16|int16_t|short|short int|jshort|", 2, SCALAR_SIGNED},
    {"|U8|U_8|uint8_t|bool|char|unsigned char|jboolean|", 1, SCALAR_UNSIGNED},
    {"|I8|I_8|int8_t|signed char|jbyte|", 1, SCALAR_SIGNED},
    {"|fj9object_t|j9objectclass_t|j9objectmonitor_t|fomrobject_t|", 0, SCALAR_UNSIGNED},
};

static const char *without_qualifiers(const char *type)
{
    while (starts_with(type, "const ") || starts_with(type, "volatile "))
        type = strchr(type, ' ') + 1;
    return type;
}

static struct field_access classify(const struct layout *layout, const char *type, size_t length,
                                    uint8_t reference_size)
{
    if (memchr(type, '[', length))
        return (struct field_access){.size = 1, .kind = NOT_SCALAR};
    if (memchr(type, '*', length))
        return (struct field_access){.size = 8, .kind = SCALAR_POINTER};
    if (starts_with(type, "J9SRP") || starts_with(type, "J9WSRP"))
        return (struct field_access){.size = type[2] == 'W' ? 8 : 4, .kind = SCALAR_SELF_RELATIVE};
    if (starts_with(type, "enum "))
        return (struct field_access){.size = 4, .kind = SCALAR_SIGNED};
    char bounded[LONGEST_TYPE_NAME + sizeof "||"] = "|";
    length = min_u64(length, LONGEST_TYPE_NAME);
    memcpy(bounded + 1, type, length);
    bounded[length + 1] = '|';
    for (size_t i = 0; i < COUNT_OF(scalars); i++)
        if (strstr(scalars[i].names, bounded))
            return (struct field_access){.size = scalars[i].size ?: reference_size, .kind = scalars[i].kind};
    if (strchr(type, ' ') || layout_type(layout, type))
        return (struct field_access){.size = 1, .kind = NOT_SCALAR};
    /* What remains are typedefs of pointers, such as j9object_t. */
    return (struct field_access){.size = 8, .kind = SCALAR_POINTER};
}

/* The width after the colon of "U32:13", or 0. */
static unsigned bit_width(const char *type)
{
    const char *colon = strrchr(type, ':');
    return colon ? (unsigned)min_u64(strtoul(colon + 1, nullptr, 10), 64) : 0;
}

/* The blob gives no bit offset: a bit field starts where the one before it ended. */
static uint64_t first_bit(const struct layout_type *type, const struct layout_field *field)
{
    uint64_t position = 0;
    for (const struct layout_field *earlier = type->fields.items;; earlier++) {
        const unsigned width = bit_width(earlier->type);
        if (width)
            position = max_u64(position, (uint64_t)earlier->offset * 8);
        if (earlier == field)
            return position;
        position += width;
    }
}

struct field_access layout_access(const struct layout *layout, const struct layout_type *type,
                                  const struct layout_field *field, uint8_t reference_size)
{
    const char *name = without_qualifiers(field->type);
    const unsigned width = bit_width(name);
    struct field_access access = classify(layout, name, width ? strcspn(name, ":") : strlen(name), reference_size);
    access.offset = field->offset;
    if (!width)
        return access;
    const uint64_t position = first_bit(type, field);
    const unsigned cell_bits = access.size * 8U;
    const unsigned shift = (unsigned)(position % cell_bits);
    if (shift + width > cell_bits)
        return (struct field_access){0};
    access.offset = (uint32_t)(position / cell_bits * access.size);
    access.bit_shift = (uint8_t)(layout->bits_from_high_end ? cell_bits - shift - width : shift);
    access.bit_count = (uint8_t)width;
    return access;
}

struct field_access layout_find(const struct layout *layout, const struct layout_type *type, const char *field,
                                uint8_t reference_size)
{
    for (; type; type = layout_super(layout, type))
        FOR_EACH(candidate, type->fields)
            if (candidate->name[0] == field[0] && strcmp(candidate->name, field) == 0)
                return layout_access(layout, type, candidate, reference_size);
    return (struct field_access){0};
}
