#include "logs/exports/parser.h"
#include "util/arena.h"

#include <string.h>
#include <xxhash.h>
#include <yajl/yajl_parse.h>

static constexpr size_t MAX_JSON_DEPTH = 256;
static constexpr size_t MAX_PREFIX_LENGTH = 512;

struct json_parser {
    struct export_parser parser;
    yajl_handle handle;
    size_t depth;
    bool is_complete;
    struct json_level {
        uint64_t path;  /* the hash of the member names that lead here */
        uint64_t field; /* the same for the next value */
        bool is_array;
        bool is_row; /* an array in an array, as Loki and Azure write: each index is a field */
    } levels[MAX_JSON_DEPTH + 1];
};

static uint64_t advance_field(struct json_parser *json)
{
    struct json_level *level = &json->levels[json->depth];
    return level->is_row ? level->field++ : level->field;
}

static int skip_null(void *context)
{
    advance_field(context);
    return true;
}

static int skip_boolean(void *context, int)
{
    return skip_null(context);
}

static int skip_number(void *context, const char *, size_t)
{
    return skip_null(context);
}

static int add_string(void *context, const unsigned char *text, size_t size)
{
    struct json_parser *json = context;
    add_value(&json->parser, advance_field(json), (const char *)text, size);
    return true;
}

static int set_member(void *context, const unsigned char *name, size_t size)
{
    struct json_parser *json = context;
    struct json_level *level = &json->levels[json->depth];
    level->field = XXH3_64bits_withSeed(name, size, level->path);
    return true;
}

static bool enter_level(struct json_parser *json, bool is_array)
{
    if (json->depth == MAX_JSON_DEPTH)
        return false;
    const bool is_row = is_array && json->levels[json->depth].is_array;
    const uint64_t path = advance_field(json);
    json->levels[++json->depth] = (struct json_level){path, path, is_array, is_row};
    return true;
}

static int enter_object(void *context)
{
    return enter_level(context, false);
}

static int enter_array(void *context)
{
    return enter_level(context, true);
}

/* Cancels the parse at the end of the outermost value, so that the text after it is left unread. */
static int leave_level(void *context)
{
    struct json_parser *json = context;
    json->is_complete = --json->depth == 0;
    return !json->is_complete;
}

static enum parse_status parse_json(struct export_parser *parser, const char *bytes, size_t *size)
{
    struct json_parser *json = (struct json_parser *)parser;
    if (!*size) {
        yajl_parse(json->handle, (const unsigned char *)"\"", 1); /* delivers a string that is truncated */
        return PARSE_FAILED;
    }
    if (yajl_parse(json->handle, (const unsigned char *)bytes, *size) == yajl_status_ok)
        return PARSE_INCOMPLETE;
    *size = min_u64(*size, yajl_get_bytes_consumed(json->handle));
    return json->is_complete ? PARSE_COMPLETE : PARSE_FAILED;
}

static void destroy_json_parser(struct export_parser *parser)
{
    yajl_free(((struct json_parser *)parser)->handle);
    free(parser);
}

struct export_parser *create_json_parser(struct field_selector *selector)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = skip_null,
        .yajl_boolean = skip_boolean,
        .yajl_number = skip_number,
        .yajl_string = add_string,
        .yajl_start_map = enter_object,
        .yajl_map_key = set_member,
        .yajl_end_map = leave_level,
        .yajl_start_array = enter_array,
        .yajl_end_array = leave_level,
    };
    struct json_parser *json = xcalloc(1, sizeof *json);
    json->parser = (struct export_parser){"JSON", parse_json, destroy_json_parser, selector};
    json->handle = yajl_alloc(&callbacks, nullptr, json);
    yajl_config(json->handle, yajl_dont_validate_strings, 1);
    return &json->parser;
}

const char *find_json_object(const struct prefilter *prefilter, const char *line, size_t length)
{
    const char *start = memchr(line, '{', min_u64(length, MAX_PREFIX_LENGTH));
    if (!start)
        return nullptr;
    const char *next = start + 1;
    while (next < line + length && *next == ' ')
        next++;
    if (next == line + length || *next != '"' || prefilter_find(prefilter, line, start))
        return nullptr;
    return start > line && start[-1] == '[' ? start - 1 : start;
}
