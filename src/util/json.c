#include "util/json.h"

#include "util/encoding.h"
#include "util/file.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

json_t *json_string_or_null(const char *text)
{
    if (!text)
        return json_null();
    json_t *valid = json_string(text);
    if (valid)
        return valid;
    SCOPED(arena_deinit) struct arena scratch = {0};
    return json_string(convert_to_utf8(&scratch, text, strlen(text)));
}

json_t *json_address(uint64_t address)
{
    char text[sizeof "0xffffffffffffffff"];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    return json_string_nocheck(text);
}

json_t *json_count(uint64_t count)
{
    return json_integer((json_int_t)min_u64(count, INT64_MAX));
}

json_t *json_get_path(const json_t *root, const char *path)
{
    for (;;) {
        const size_t length = strcspn(path, ".");
        json_t *value = json_object_getn(root, path, length);
        if (!path[length])
            return json_is_null(value) ? nullptr : value;
        root = value;
        path += length + 1;
    }
}

const char *json_get_string(const json_t *root, const char *path)
{
    return json_string_value(json_get_path(root, path));
}

uint64_t json_get_count(const json_t *root, const char *path)
{
    const json_int_t value = json_integer_value(json_get_path(root, path));
    return value > 0 ? (uint64_t)value : 0;
}

uint64_t json_get_address(const json_t *root, const char *path)
{
    return strtoull(json_get_string_or(root, path, ""), nullptr, 16);
}

bool json_get_boolean(const json_t *root, const char *path)
{
    const json_t *value = json_get_path(root, path);
    return json_is_true(value);
}

bool json_string_equals(const json_t *root, const char *path, const char *text)
{
    return string_equals(json_get_string(root, path), text);
}

const char *json_get_string_or(const json_t *root, const char *path, const char *fallback)
{
    const char *text = json_get_string(root, path);
    return text ? text : fallback;
}

void json_print(FILE *out, const json_t *value)
{
    json_dumpf(value, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}

json_t *json_read_bytes(const char *bytes, size_t size, struct error *error)
{
    if (size == 0) {
        error_set(error, ERROR_WRONG_FORMAT, "the file is empty");
        return nullptr;
    }
    SCOPED(arena_deinit) struct arena arena = {0};
    if (!decode_text(&arena, &bytes, &size, error))
        return nullptr;
    json_error_t problem;
    json_t *value = json_loadb(bytes, size, JSON_REJECT_DUPLICATES, &problem);
    if (!value)
        error_set(error, ERROR_WRONG_FORMAT, "not valid JSON at line %d, column %d: %s", problem.line, problem.column,
                  problem.text);
    return value;
}

json_t *json_read_file(const char *path, struct error *error)
{
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    return mapped_file_open(&file, path, error) ? json_read_bytes((const char *)file.bytes, file.size, error) : nullptr;
}
