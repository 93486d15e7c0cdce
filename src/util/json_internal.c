#include "util/json_internal.h"

#include "util/arena.h"
#include "util/error.h"

#include <string.h>
#include <yajl/yajl_parse.h>

static constexpr size_t MAX_DEPTH = 2048; /* as in jansson */

struct tree_builder {
    json_t *containers[MAX_DEPTH + 1]; /* the first is an array that holds the document */
    size_t depth;
    size_t key_length, key_capacity;
    char *key; /* of the next value, if that is in an object */
};

static int add_value(void *context, json_t *value)
{
    const struct tree_builder *builder = context;
    json_t *parent = builder->containers[builder->depth];
    return (json_is_array(parent)
                ? json_array_append_new(parent, value)
                : json_object_setn_new_nocheck(parent, builder->key, builder->key_length, value)) == 0;
}

static int add_null(void *context)
{
    return add_value(context, json_null());
}

static int add_boolean(void *context, int value)
{
    return add_value(context, json_boolean(value));
}

/* yajl's own conversion rejects INT64_MIN. A delimiter or a NUL follows `text`. */
static int add_number(void *context, const char *text, size_t length)
{
    char *end;
    const json_int_t integer = strtoll(text, &end, 10);
    return add_value(context, end == text + length ? json_integer(integer) : json_real(strtod(text, nullptr)));
}

static int add_string(void *context, const unsigned char *text, size_t length)
{
    return add_value(context, json_stringn_nocheck((const char *)text, length));
}

static int set_key(void *context, const unsigned char *text, size_t length)
{
    struct tree_builder *builder = context;
    if (length >= builder->key_capacity) {
        builder->key_capacity = 2 * length + 1;
        builder->key = xreallocarray(builder->key, builder->key_capacity, 1);
    }
    memcpy(builder->key, text, length);
    builder->key_length = length;
    return true;
}

static int open_container(struct tree_builder *builder, json_t *container)
{
    if (!add_value(builder, container) || builder->depth == MAX_DEPTH)
        return false;
    builder->containers[++builder->depth] = container;
    return true;
}

static int open_object(void *context)
{
    return open_container(context, json_object());
}

static int open_array(void *context)
{
    return open_container(context, json_array());
}

static int close_container(void *context)
{
    ((struct tree_builder *)context)->depth--;
    return true;
}

json_t *json_parse_internal(const char *text, size_t size)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = add_null,
        .yajl_boolean = add_boolean,
        .yajl_number = add_number,
        .yajl_string = add_string,
        .yajl_start_map = open_object,
        .yajl_map_key = set_key,
        .yajl_end_map = close_container,
        .yajl_start_array = open_array,
        .yajl_end_array = close_container,
    };
    json_auto_t *documents = json_array();
    struct tree_builder builder = {.containers = {documents}};
    yajl_handle parser = yajl_alloc(&callbacks, nullptr, &builder);
    if (!documents || !parser)
        exit_out_of_memory();
    yajl_config(parser, yajl_dont_validate_strings, 1); /* which also lets it scan them in bulk */
    const bool is_valid = yajl_parse(parser, (const unsigned char *)text, size) == yajl_status_ok &&
                          yajl_complete_parse(parser) == yajl_status_ok;
    yajl_free(parser);
    free(builder.key);
    return is_valid ? json_incref(json_array_get(documents, 0)) : nullptr;
}
