#include "render/layout.h"

#include "model/report_json.h"
#include "render/format.h"
#include "util/text.h"

#include <inttypes.h>

static void print_type(FILE *out, const char *name, const json_t *type)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    print_escaped(out, append_if_present(&arena, name, " : ", json_get_string(type, "super"), ""));
    fprintf(out, " (%s)\n", format_count(&arena, json_get_count(type, "size"), "byte"));
    const char *member;
    const json_t *value;
    json_object_foreach(json_get_path(type, "fields"), member, value)
        print_escaped_line(out, arena_printf(&arena, "  0x%04" PRIx64 "  %s %s",
                                             (uint64_t)json_integer_value(json_array_get(value, 0)),
                                             json_string_value(json_array_get(value, 1)), member));
    json_object_foreach(json_get_path(type, "constants"), member, value)
        print_escaped_line(out, arena_printf(&arena, "  %s = %s", member, json_string_value(value)));
}

void render_layout(FILE *out, const json_t *descriptor)
{
    const char *name;
    const json_t *type;
    json_object_foreach(json_get_path(descriptor, "types"), name, type)
        print_type(out, name, type);
}

void render_layout_diff(FILE *out, const json_t *result)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    JSON_EACH(change, json_get_path(result, "changes")) {
        const char *name =
            append_if_present(&arena, json_get_string(change, "type"), ".", json_get_string(change, "member"), "");
        const char *before = json_get_string(change, "before"), *after = json_get_string(change, "after");
        print_escaped_line(out, before && after
                                    ? arena_printf(&arena, "~ %s: %s -> %s", name, before, after)
                                    : arena_printf(&arena, "%c %s: %s", after ? '+' : '-', name, after ?: before));
    }
}
