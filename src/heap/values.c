#include "heap/values.h"

#include "util/text.h"

#include <inttypes.h>

const char *format_primitive(char type, uint64_t bits, struct arena *arena)
{
    const uint16_t unit = (uint16_t)bits;
    const union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    const union {
        uint64_t bits;
        double value;
    } wide = {bits};
    switch (type) {
    case 'Z':
        return (uint8_t)bits ? "true" : "false";
    case 'C':
        return arena_printf(arena, "'%s'", utf16_to_utf8(arena, &unit, 1));
    case 'F':
        return arena_printf(arena, "%.9g", (double)single.value);
    case 'D':
        return arena_printf(arena, "%.17g", wide.value);
    case 'B':
        return arena_printf(arena, "%d", (int8_t)bits);
    case 'S':
        return arena_printf(arena, "%d", (int16_t)bits);
    case 'I':
        return arena_printf(arena, "%" PRId32, (int32_t)bits);
    default:
        return arena_printf(arena, "%" PRId64, (int64_t)bits);
    }
}

bool is_box_class(const char *class_name)
{
    static const char *const names[] = {"Boolean", "Byte", "Character", "Short", "Integer", "Long", "Float", "Double"};
    for (size_t i = 0; starts_with(class_name, "java/lang/") && i < COUNT_OF(names); i++)
        if (string_equals(class_name + strlen("java/lang/"), names[i]))
            return true;
    return false;
}

const char *format_simple_object(struct vm *vm, uint64_t object, size_t max_length, struct arena *arena)
{
    const struct java_class *class = object_class(vm, object);
    if (!class || class->is_array)
        return nullptr;
    const struct java_field *field =
        is_box_class(class->name) ? find_field(instance_fields(vm, class), "value") : nullptr;
    if (field)
        return format_primitive(field->signature[0], object_value(vm, object, "value").value, arena);
    if (class_extends(vm, class, "java/lang/Enum"))
        return java_string(vm, object_reference(vm, object, "name"));
    const char *text = java_string(vm, object);
    if (!text)
        return nullptr;
    size_t length = strnlen(text, max_length);
    while (((unsigned char)text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(arena, "\"%.*s\"%s", (int)length, text, text[length] ? "..." : "");
}
