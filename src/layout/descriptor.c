#include "layout/descriptor.h"

#include "layout/blob.h"
#include "util/json.h"
#include "util/text.h"

#include <errno.h>
#include <inttypes.h>

#define DESCRIPTOR_FORMAT "j9triage-layout"
enum { DESCRIPTOR_VERSION = 1 };

static bool is_u32(const json_t *value)
{
    return json_is_integer(value) && json_integer_value(value) >= 0 && json_integer_value(value) <= UINT32_MAX;
}

static bool read_members(struct arena *arena, struct layout_type *type, const json_t *source, struct error *error)
{
    json_t *fields = json_get_path(source, "fields"), *constants = json_get_path(source, "constants"), *value;
    if ((fields && !json_is_object(fields)) || (constants && !json_is_object(constants)))
        return FAIL(error, ERROR_CORRUPT, "type %s: \"fields\" and \"constants\" must be objects", type->name);
    const char *name;
    json_object_foreach(fields, name, value) {
        const json_t *offset = json_array_get(value, 0);
        const char *type_name = json_string_value(json_array_get(value, 1));
        if (!is_u32(offset) || !type_name)
            return FAIL(error, ERROR_CORRUPT, "field %s.%s must be [OFFSET, \"TYPE\"]", type->name, name);
        PUSH(arena, type->fields,
             (struct layout_field){arena_strdup(arena, name), arena_strdup(arena, type_name),
                                   (uint32_t)json_integer_value(offset)});
    }
    json_object_foreach(constants, name, value) {
        const char *digits = json_string_value(value);
        char *end = nullptr;
        errno = 0;
        const uint64_t number = starts_with(digits, "0x") ? strtoull(digits, &end, 16) : 0;
        if (!end || *end || errno)
            return FAIL(error, ERROR_CORRUPT, "constant %s.%s must be a string such as \"0x10\"", type->name, name);
        PUSH(arena, type->constants, (struct layout_constant){arena_strdup(arena, name), number});
    }
    return true;
}

static bool read_descriptor(struct layout *layout, const json_t *root, struct error *error)
{
    if (!string_equals(json_get_string(root, "format"), DESCRIPTOR_FORMAT))
        return FAIL(error, ERROR_WRONG_FORMAT, "not a layout descriptor: \"format\" is not \"" DESCRIPTOR_FORMAT "\"");
    if (json_integer_value(json_get_path(root, "format_version")) != DESCRIPTOR_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED, "this j9triage reads descriptors whose \"format_version\" is %d",
                    DESCRIPTOR_VERSION);
    json_t *types = json_get_path(root, "types"), *source;
    if (!json_is_object(types))
        return FAIL(error, ERROR_CORRUPT, "the descriptor has no \"types\" object");
    struct arena *arena = &layout->arena;
    layout->release = arena_strdup(arena, json_get_string(root, "release"));
    layout->bits_from_high_end = json_is_true(json_get_path(root, "bits_from_high_end"));
    const char *name;
    json_object_foreach(types, name, source) {
        if (!is_u32(json_get_path(source, "size")))
            return FAIL(error, ERROR_CORRUPT, "type %s has no \"size\"", name);
        struct layout_type type = {
            .name = arena_strdup(arena, name),
            .super = arena_strdup(arena, json_get_string(source, "super")),
            .size = (uint32_t)json_integer_value(json_get_path(source, "size")),
        };
        if (!read_members(arena, &type, source, error))
            return false;
        PUSH(arena, layout->types, type);
    }
    layout_index(layout);
    return true;
}

bool layout_from_descriptor(struct layout *layout, const char *text, size_t size, struct error *error)
{
    json_auto_t *root = json_read_bytes(text, size, error);
    if (root && read_descriptor(layout, root, error))
        return true;
    layout_deinit(layout);
    return false;
}

bool layout_from_bytes(struct layout *layout, const uint8_t *bytes, size_t size, struct error *error)
{
    if (size > 0 && bytes[0] <= 1)
        return layout_from_blob(layout, bytes, size, error);
    return layout_from_descriptor(layout, (const char *)bytes, size, error);
}

static void print_string(FILE *out, const char *before, const char *text, const char *after)
{
    json_auto_t *string = json_string_or_null(text);
    fputs(before, out);
    json_dumpf(string, out, JSON_ENCODE_ANY | JSON_ENSURE_ASCII);
    fputs(after, out);
}

static bool is_selected(const struct string_map *names, const char *name)
{
    return !names || string_map_find(names, name);
}

/* Members of anonymous unions can share a name, which JSON does not allow. The reader only ever uses the first. */
static bool is_first_use(struct string_map *seen, const char *name)
{
    return (*string_map_slot(seen, name))++ == 0;
}

static void print_fields(FILE *out, const struct layout_type *type)
{
    SCOPED(string_map_deinit) struct string_map seen = {0};
    FOR_EACH(field, type->fields) {
        if (!is_first_use(&seen, field->name))
            continue;
        print_string(out, seen.count == 1 ? ", \"fields\": {\n   " : ",\n   ", field->name, ": ");
        fprintf(out, "[%" PRIu32, field->offset);
        print_string(out, ", ", field->type, "]");
    }
    fputs(seen.count ? "}" : "", out);
}

static void print_constants(FILE *out, const struct layout_type *type, const struct string_map *selected)
{
    SCOPED(string_map_deinit) struct string_map seen = {0};
    FOR_EACH(constant, type->constants) {
        if (!is_selected(selected, constant->name) || !is_first_use(&seen, constant->name))
            continue;
        print_string(out, seen.count == 1 ? ", \"constants\": {\n   " : ",\n   ", constant->name, ": ");
        fprintf(out, "\"0x%" PRIx64 "\"", constant->value);
    }
    fputs(seen.count ? "}" : "", out);
}

static bool has_selected_constant(const struct layout_type *type, const struct string_map *selected)
{
    FOR_EACH(constant, type->constants)
        if (is_selected(selected, constant->name))
            return true;
    return false;
}

void print_descriptor(FILE *out, const struct layout *layout, const struct layout_selection *selection,
                      const char *release)
{
    fprintf(out, "{\"format\": \"" DESCRIPTOR_FORMAT "\", \"format_version\": %d,\n", DESCRIPTOR_VERSION);
    print_string(out, " \"release\": ", release, ",");
    fprintf(out, " \"bits_from_high_end\": %s,\n \"types\": {", layout->bits_from_high_end ? "true" : "false");
    const char *separator = "\n  ";
    FOR_EACH(type, layout->types) {
        const bool is_whole = !selection || is_selected(&selection->types, type->name);
        const struct string_map *constants = is_whole ? nullptr : &selection->constants;
        if (layout_type(layout, type->name) != type || (!is_whole && !has_selected_constant(type, constants)))
            continue;
        print_string(out, separator, type->name, ": ");
        separator = ",\n  ";
        fprintf(out, "{\"size\": %" PRIu32, type->size);
        if (is_whole && type->super)
            print_string(out, ", \"super\": ", type->super, "");
        if (is_whole)
            print_fields(out, type);
        print_constants(out, type, constants);
        fputc('}', out);
    }
    fputs("}}\n", out);
}
