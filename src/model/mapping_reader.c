#include "model/mapping_reader.h"

#include "util/text.h"

#include <string.h>
#include <yajl/yajl_parse.h>

static constexpr size_t MAX_MAPPING_DEPTH = 16;
static constexpr size_t MAX_SKIPPED_DEPTH = 2048; /* the same as jansson's limit */
static constexpr size_t CHUNK_SIZE = 256 << 10;

/* An object or a list that is being read. */
struct container {
    const struct mapping *mapping;
    uint8_t *value;
    const struct member *member; /* that of the last key; nullptr if it is unknown */
    size_t item_count;
    uint64_t required_seen; /* a bit for each required member, in the table's order */
};

struct mapping_reader {
    struct container root, stack[MAX_MAPPING_DEPTH];
    size_t depth, skipped_depth;
    struct item_visitor *visitor;
    struct arena *arena, *result_arena, item_arena;
    struct error *error;
};

static bool fail_at_path(const struct mapping_reader *reader, const char *suffix, const char *problem)
{
    const char *path = "";
    for (const struct container *container = reader->stack; container < reader->stack + reader->depth; container++)
        path = container->mapping->type == VALUE_LIST
                   ? arena_printf(reader->arena, "%s[%zu]", path, container->item_count - 1)
                   : arena_printf(reader->arena, "%s.%s", path, container->member->name);
    return FAIL(reader->error, ERROR_CORRUPT, "%s%s %s", *path || *suffix ? path : "the document", suffix, problem);
}

static bool fail_with_wrong_type(const struct mapping_reader *reader, const struct mapping *expected)
{
    static const char *const problems[] = {
        [VALUE_STRING] = "is not a string",   [VALUE_BOOLEAN] = "is not a boolean",
        [VALUE_ANSWER] = "is not a boolean",  [VALUE_COUNT] = "is not an integer",
        [VALUE_SIGNED] = "is not an integer", [VALUE_ADDRESS] = "is not a string",
        [VALUE_VM_STATE] = "is not a string", [VALUE_UINT32] = "is not an integer",
        [VALUE_UINT64] = "is not an integer", [VALUE_RAW_ADDRESS] = "is not a string",
        [VALUE_ENUM] = "is not a string",     [VALUE_OBJECT] = "is not an object",
        [VALUE_LIST] = "is not a list",
    };
    return fail_at_path(reader, "", problems[expected->type]);
}

static uint64_t get_required_bit(const struct mapping *object, const struct member *member)
{
    return member->is_required ? UINT64_C(1) << ((member - object->members) % 64) : 0;
}

static struct container append_item(struct mapping_reader *reader, struct container *list)
{
    const struct mapping *mapping = list->mapping;
    list->item_count++;
    if (reader->visitor && reader->visitor->mapping == mapping->item) {
        arena_deinit(&reader->item_arena);
        reader->item_arena = (struct arena){};
        reader->arena = &reader->item_arena;
        return (struct container){.mapping = mapping->item, .value = arena_alloc(reader->arena, 1, mapping->size)};
    }
    struct any_list items;
    memcpy(&items, list->value, sizeof items);
    items.items = arena_grow_list(reader->arena, items.items, items.count, mapping->size);
    uint8_t *item = memset((uint8_t *)items.items + items.count++ * mapping->size, 0, mapping->size);
    memcpy(list->value, &items, sizeof items);
    return (struct container){.mapping = mapping->item, .value = item};
}

/* Returns where the next value goes. It has no mapping if the value is to be skipped. */
static struct container find_target(struct mapping_reader *reader)
{
    if (reader->skipped_depth)
        return (struct container){};
    if (!reader->depth)
        return reader->root;
    struct container *parent = &reader->stack[reader->depth - 1];
    if (parent->mapping->type == VALUE_LIST)
        return append_item(reader, parent);
    const struct member *member = parent->member;
    if (!member || member->mapping->type == VALUE_CUSTOM)
        return (struct container){};
    parent->required_seen |= get_required_bit(parent->mapping, member);
    return (struct container){.mapping = member->mapping, .value = parent->value + member->offset};
}

/* The callbacks have YAJL's signatures, and return whether to go on. */

static int read_null(void *context)
{
    struct mapping_reader *reader = context;
    if (!reader->skipped_depth && reader->depth && reader->stack[reader->depth - 1].mapping->type == VALUE_OBJECT)
        return true;
    const struct container target = find_target(reader);
    return !target.mapping || fail_with_wrong_type(reader, target.mapping);
}

static int read_boolean(void *context, int boolean)
{
    const struct container target = find_target(context);
    if (!target.mapping)
        return true;
    if (target.mapping->type == VALUE_BOOLEAN)
        *(bool *)target.value = boolean;
    else if (target.mapping->type == VALUE_ANSWER)
        *(enum j9t_answer *)target.value = boolean ? J9T_YES : J9T_NO;
    else
        return fail_with_wrong_type(context, target.mapping);
    return true;
}

static int read_integer(void *context, long long integer)
{
    const struct container target = find_target(context);
    if (!target.mapping)
        return true;
    switch (target.mapping->type) {
    case VALUE_COUNT:
        *(struct j9t_number *)target.value = (struct j9t_number){integer >= 0, integer >= 0 ? (uint64_t)integer : 0};
        return true;
    case VALUE_SIGNED:
        *(struct j9t_number *)target.value = J9T_KNOWN((uint32_t)integer);
        return true;
    case VALUE_UINT32:
        *(uint32_t *)target.value = (uint32_t)integer;
        return true;
    case VALUE_UINT64:
        *(uint64_t *)target.value = (uint64_t)integer;
        return true;
    default:
        return fail_with_wrong_type(context, target.mapping);
    }
}

static int read_real(void *context, double)
{
    const struct container target = find_target(context);
    return !target.mapping || fail_with_wrong_type(context, target.mapping);
}

static bool is_name(const char *name, const uint8_t *bytes, size_t length)
{
    return name && strlen(name) == length && memcmp(name, bytes, length) == 0;
}

static void read_enum(struct container target, const uint8_t *bytes, size_t length)
{
    uint32_t value = target.mapping->fallback;
    for (uint32_t i = 0; i < target.mapping->name_count; i++)
        value = is_name(target.mapping->names[i], bytes, length) ? i : value;
    if (target.mapping->size == 1)
        *target.value = (uint8_t)value;
    else
        *(uint32_t *)target.value = value;
}

static int read_string(void *context, const uint8_t *bytes, size_t length)
{
    struct mapping_reader *reader = context;
    const struct container target = find_target(reader);
    if (!target.mapping)
        return true;
    if (target.mapping->type == VALUE_ENUM) {
        read_enum(target, bytes, length);
        return true;
    }
    const char *text = arena_strndup(reader->arena, (const char *)bytes, length);
    switch (target.mapping->type) {
    case VALUE_STRING:
        *(const char **)target.value = text;
        return true;
    case VALUE_ADDRESS:
    case VALUE_VM_STATE:
        *(struct j9t_number *)target.value = J9T_KNOWN(strtoull(text, nullptr, 16));
        return true;
    case VALUE_RAW_ADDRESS:
        *(uint64_t *)target.value = strtoull(text, nullptr, 16);
        return true;
    default:
        return fail_with_wrong_type(reader, target.mapping);
    }
}

static int read_key(void *context, const uint8_t *bytes, size_t length)
{
    struct mapping_reader *reader = context;
    if (reader->skipped_depth)
        return true;
    struct container *object = &reader->stack[reader->depth - 1];
    /* Members usually come in the table's order. */
    if (object->member && is_name(object->member[1].name, bytes, length)) {
        object->member++;
        return true;
    }
    const struct member *member = object->mapping->members;
    while (member->name && !is_name(member->name, bytes, length))
        member++;
    object->member = member->name ? member : nullptr;
    return true;
}

static int open_container(struct mapping_reader *reader, enum value_type type)
{
    const struct container target = find_target(reader);
    if (!target.mapping || reader->depth == MAX_MAPPING_DEPTH)
        return ++reader->skipped_depth <= MAX_SKIPPED_DEPTH ||
               FAIL(reader->error, ERROR_LIMIT_EXCEEDED, "the nesting depth exceeds %zu", MAX_SKIPPED_DEPTH);
    if (target.mapping->type != type)
        return fail_with_wrong_type(reader, target.mapping);
    reader->stack[reader->depth++] = target;
    return true;
}

static int open_object(void *context)
{
    return open_container(context, VALUE_OBJECT);
}

static int open_list(void *context)
{
    return open_container(context, VALUE_LIST);
}

static int close_container(void *context)
{
    struct mapping_reader *reader = context;
    if (reader->skipped_depth) {
        reader->skipped_depth--;
        return true;
    }
    const struct container *closed = &reader->stack[--reader->depth];
    for (const struct member *member = closed->mapping->members; member && member->name; member++)
        if (get_required_bit(closed->mapping, member) & ~closed->required_seen)
            return fail_at_path(reader, arena_printf(reader->arena, ".%s", member->name), "is missing");
    if (reader->visitor && reader->visitor->mapping == closed->mapping) {
        reader->visitor->visit(reader->visitor, closed->value);
        reader->arena = reader->result_arena;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): jansson limits the depth of a tree.
static bool read_node(struct mapping_reader *reader, json_t *node)
{
    const char *key;
    size_t index;
    json_t *child;
    switch (json_typeof(node)) {
    case JSON_OBJECT:
        if (!open_object(reader))
            return false;
        json_object_foreach(reader->skipped_depth ? nullptr : node, key, child)
            if (!read_key(reader, (const uint8_t *)key, strlen(key)) || !read_node(reader, child))
                return false;
        return close_container(reader);
    case JSON_ARRAY:
        if (!open_list(reader))
            return false;
        json_array_foreach(reader->skipped_depth ? nullptr : node, index, child)
            if (!read_node(reader, child))
                return false;
        return close_container(reader);
    case JSON_STRING:
        return read_string(reader, (const uint8_t *)json_string_value(node), json_string_length(node));
    case JSON_INTEGER:
        return read_integer(reader, json_integer_value(node));
    case JSON_REAL:
        return read_real(reader, json_real_value(node));
    case JSON_NULL:
        return read_null(reader);
    default:
        return read_boolean(reader, json_is_true(node));
    }
}

bool mapping_read_tree(const struct mapping *mapping, void *value, const json_t *json, struct arena *arena,
                       struct error *error)
{
    struct mapping_reader reader = {.root = {.mapping = mapping, .value = value}, .arena = arena, .error = error};
    return read_node(&reader, (json_t *)json);
}

static size_t count_lines(const char *text, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += text[i] == '\n';
    return count;
}

static bool parse_chunks(yajl_handle parser, struct decoder *decoder, char *chunk, struct error *error)
{
    size_t line = 1, size = decoder_read(decoder, chunk, CHUNK_SIZE);
    if (!size)
        return FAIL(error, ERROR_WRONG_FORMAT, "the file is empty");
    size_t start = size >= 3 && memcmp(chunk, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    yajl_status status = yajl_status_ok;
    for (; size && status == yajl_status_ok; size = decoder_read(decoder, chunk, CHUNK_SIZE), start = 0) {
        status = yajl_parse(parser, (const uint8_t *)chunk + start, size - start);
        line += count_lines(chunk + start, min_u64(yajl_get_bytes_consumed(parser), size - start));
    }
    status = status == yajl_status_ok ? yajl_complete_parse(parser) : status;
    if (status == yajl_status_error) {
        char *message = (char *)yajl_get_error(parser, false, nullptr, 0);
        error_set(error, ERROR_WRONG_FORMAT, "not valid JSON at line %zu: %.*s", line, (int)strcspn(message, "\n"),
                  message);
        yajl_free_error(parser, (uint8_t *)message);
    }
    return status == yajl_status_ok;
}

bool mapping_read_stream(const struct mapping *mapping, void *value, struct byte_source *source,
                         struct item_visitor *visitor, struct arena *arena, struct error *error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = read_null,
        .yajl_boolean = read_boolean,
        .yajl_integer = read_integer,
        .yajl_double = read_real,
        .yajl_string = read_string,
        .yajl_start_map = open_object,
        .yajl_map_key = read_key,
        .yajl_end_map = close_container,
        .yajl_start_array = open_list,
        .yajl_end_array = close_container,
    };
    struct mapping_reader reader = {.root = {.mapping = mapping, .value = value},
                                    .visitor = visitor,
                                    .arena = arena,
                                    .result_arena = arena,
                                    .error = error};
    SCOPED(decoder_deinit) struct decoder decoder = {.source = source};
    yajl_handle parser = yajl_alloc(&callbacks, nullptr, &reader);
    const bool is_read = parse_chunks(parser, &decoder, ARENA_NEW(arena, char, CHUNK_SIZE), error);
    yajl_free(parser);
    arena_deinit(&reader.item_arena);
    return is_read;
}
