#include "model/mapping.h"

#include <inttypes.h>
#include <string.h>

/* The depth of both recursions in this file is that of the constant tables. */
// NOLINTBEGIN(misc-no-recursion)

static json_t *number_to_json(enum value_type type, const struct j9t_number *number)
{
    if (!number->known)
        return json_null();
    if (type == VALUE_VM_STATE)
        return json_sprintf("0x%08" PRIx64, number->value);
    if (type == VALUE_SIGNED)
        return json_integer((int32_t)number->value);
    return type == VALUE_ADDRESS ? json_address(number->value) : json_count(number->value);
}

static json_t *enum_to_json(const struct mapping *mapping, const void *value)
{
    const uint32_t index = mapping->size == 1 ? *(const uint8_t *)value : *(const uint32_t *)value;
    return json_string_or_null(index < mapping->name_count ? mapping->names[index] : nullptr);
}

static json_t *object_to_json(const struct mapping *mapping, const uint8_t *value)
{
    if (mapping->is_absent && mapping->is_absent(value))
        return json_null();
    json_t *object = json_object();
    for (const struct member *member = mapping->members; member->name; member++) {
        json_t *json = mapping_to_json(member->mapping, value + member->offset);
        if (!member->is_omitted_if_null || !json_is_null(json))
            json_object_set_new_nocheck(object, member->name, json);
    }
    return object;
}

static json_t *list_to_json(const struct mapping *mapping, const void *value)
{
    struct any_list list;
    memcpy(&list, value, sizeof list);
    json_t *array = json_array();
    for (size_t i = 0; i < list.count; i++)
        json_array_append_new(array, mapping_to_json(mapping->item, (const uint8_t *)list.items + i * mapping->size));
    return array;
}

json_t *mapping_to_json(const struct mapping *mapping, const void *value)
{
    switch (mapping->type) {
    case VALUE_STRING:
        return json_string_or_null(*(const char *const *)value);
    case VALUE_BOOLEAN:
        return json_boolean(*(const bool *)value);
    case VALUE_ANSWER: {
        const enum j9t_answer answer = *(const enum j9t_answer *)value;
        return answer == J9T_UNKNOWN ? json_null() : json_boolean(answer == J9T_YES);
    }
    case VALUE_UINT32:
        return json_count(*(const uint32_t *)value);
    case VALUE_UINT64:
        return json_count(*(const uint64_t *)value);
    case VALUE_RAW_ADDRESS:
        return json_address(*(const uint64_t *)value);
    case VALUE_ENUM:
        return enum_to_json(mapping, value);
    case VALUE_OBJECT:
        return object_to_json(mapping, value);
    case VALUE_LIST:
        return list_to_json(mapping, value);
    case VALUE_CUSTOM:
        return mapping->to_json(value);
    default:
        return number_to_json(mapping->type, value);
    }
}

static void copy_list(size_t item_size, void *target, const void *source, struct arena *arena)
{
    struct any_list from, to;
    memcpy(&from, source, sizeof from);
    memcpy(&to, target, sizeof to);
    if (to.count)
        return;
    for (; to.count < from.count; to.count++) {
        to.items = arena_grow_list(arena, to.items, to.count, item_size);
        memcpy((uint8_t *)to.items + to.count * item_size, (const uint8_t *)from.items + to.count * item_size,
               item_size);
    }
    memcpy(target, &to, sizeof to);
}

static bool is_unknown(const struct mapping *mapping, const uint8_t *value)
{
    if (mapping->type >= VALUE_COUNT && mapping->type <= VALUE_VM_STATE)
        return !((const struct j9t_number *)value)->known;
    for (size_t i = 0; i < mapping->size; i++)
        if (value[i])
            return false;
    return true;
}

void mapping_fill_unknown(const struct mapping *mapping, void *target, const void *source, struct arena *arena)
{
    if (mapping->type == VALUE_OBJECT) {
        for (const struct member *member = mapping->members; member->name; member++)
            mapping_fill_unknown(member->mapping, (uint8_t *)target + member->offset,
                                 (const uint8_t *)source + member->offset, arena);
    } else if (mapping->type == VALUE_LIST) {
        copy_list(mapping->size, target, source, arena);
    } else if (is_unknown(mapping, target)) {
        memcpy(target, source, mapping->size);
    }
}

// NOLINTEND(misc-no-recursion)
