/* Describes how a struct maps to JSON. One table serves to write it, to read it back and to fill in its gaps. */
#pragma once

#include "util/arena.h"
#include "util/json.h"

#include <j9triage/incident.h>

enum value_type : uint8_t {
    VALUE_STRING,      /* const char * */
    VALUE_BOOLEAN,     /* bool */
    VALUE_ANSWER,      /* enum j9t_answer */
    VALUE_COUNT,       /* struct j9t_number */
    VALUE_SIGNED,      /* struct j9t_number that holds an int32_t */
    VALUE_ADDRESS,     /* struct j9t_number, as "0x1f" */
    VALUE_VM_STATE,    /* struct j9t_number, as "0x0002000f" */
    VALUE_UINT32,      /* uint32_t */
    VALUE_UINT64,      /* uint64_t */
    VALUE_RAW_ADDRESS, /* uint64_t, as "0x1f" */
    VALUE_ENUM,
    VALUE_OBJECT,
    VALUE_LIST,
    VALUE_CUSTOM, /* written by `to_json`, and not read back */
};

struct mapping {
    enum value_type type;
    size_t size;                          /* of an object, an enum or a list's item */
    const struct member *members;         /* of an object; the last has no name */
    bool (*is_absent)(const void *value); /* an object for which this holds is null */
    const struct mapping *item;           /* of a list */
    const char *const *names;             /* of an enum, by value; nullptr is null */
    uint32_t name_count, fallback;        /* `fallback` is read for a name that a later release added */
    json_t *(*to_json)(const void *value);
};

struct member {
    const char *name;
    size_t offset;
    const struct mapping *mapping;
    bool is_required, is_omitted_if_null;
};

/* The layout of every LIST. */
struct any_list {
    void *items;
    size_t count;
};

/* Table rows. `owner` is the struct's tag. A scalar row does not compile if `field` has another type. */
#define MAP_SCALAR(json_name, owner, field, c_type, value_type, ...)                              \
    {.name = json_name,                                                                           \
     .offset = _Generic(((struct owner *)nullptr)->field, c_type: offsetof(struct owner, field)), \
     .mapping = &(const struct mapping){.type = value_type, .size = sizeof(c_type)},              \
     __VA_ARGS__}
#define MAP_STRING(name, owner, field, ...) MAP_SCALAR(name, owner, field, const char *, VALUE_STRING, __VA_ARGS__)
#define MAP_BOOLEAN(name, owner, field) MAP_SCALAR(name, owner, field, bool, VALUE_BOOLEAN)
#define MAP_ANSWER(name, owner, field) MAP_SCALAR(name, owner, field, enum j9t_answer, VALUE_ANSWER)
#define MAP_COUNT(name, owner, field) MAP_SCALAR(name, owner, field, struct j9t_number, VALUE_COUNT)
#define MAP_SIGNED(name, owner, field) MAP_SCALAR(name, owner, field, struct j9t_number, VALUE_SIGNED)
#define MAP_ADDRESS(name, owner, field) MAP_SCALAR(name, owner, field, struct j9t_number, VALUE_ADDRESS)
#define MAP_VM_STATE(name, owner, field) MAP_SCALAR(name, owner, field, struct j9t_number, VALUE_VM_STATE)
#define MAP_UINT32(name, owner, field) MAP_SCALAR(name, owner, field, uint32_t, VALUE_UINT32)
#define MAP_UINT64(name, owner, field) MAP_SCALAR(name, owner, field, uint64_t, VALUE_UINT64)
#define MAP_RAW_ADDRESS(name, owner, field) MAP_SCALAR(name, owner, field, uint64_t, VALUE_RAW_ADDRESS)
/* An object or an enum. */
#define MAP_VALUE(json_name, owner, field, value_mapping, ...) \
    {.name = json_name, .offset = offsetof(struct owner, field), .mapping = value_mapping, __VA_ARGS__}
#define MAP_LIST(name, owner, field, item_mapping, ...)                                                               \
    MAP_VALUE(name, owner, field,                                                                                     \
              (&(const struct mapping){                                                                               \
                  .type = VALUE_LIST, .size = sizeof *((struct owner *)nullptr)->field.items, .item = item_mapping}), \
              __VA_ARGS__)
#define MAP_STRINGS(name, owner, field) MAP_LIST(name, owner, field, &(const struct mapping){.type = VALUE_STRING})
/* `function` gets the address of `field`. */
#define MAP_CUSTOM(name, owner, field, function, ...)                                                          \
    MAP_VALUE(name, owner, field,                                                                              \
              (&(const struct mapping){                                                                        \
                  .type = VALUE_CUSTOM, .size = sizeof((struct owner *)nullptr)->field, .to_json = function}), \
              __VA_ARGS__)

/* Designators for the initializer of a mapping. */
#define OBJECT_MAPPING(owner, table) .type = VALUE_OBJECT, .size = sizeof(struct owner), .members = table
#define ENUM_MAPPING(tag, ...)                                                                 \
    .type = VALUE_ENUM, .size = sizeof(enum tag), .names = (const char *const[]){__VA_ARGS__}, \
    .name_count = COUNT_OF(((const char *const[]){__VA_ARGS__}))

json_t *mapping_to_json(const struct mapping *mapping, const void *value);

/* Sets each member of `target` that is unknown from `source`. Lists are copied into `arena`, and strings are shared. */
void mapping_fill_unknown(const struct mapping *mapping, void *target, const void *source, struct arena *arena);
