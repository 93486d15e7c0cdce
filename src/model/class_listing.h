/* The loaded classes of a core or a javacore, and the selection that `classes` reports. */
#pragma once

#include "util/arena.h"
#include "util/json.h"

struct listed_loader {
    uint64_t address; /* of the J9ClassLoader in a core, and of the Java object in a javacore */
    const char *class_name;
    uint64_t class_count;
};

struct loaded_class {
    const char *name; /* nullptr if it cannot be read */
    uint64_t address;
    const char *state, *source; /* only a core has them */
    struct listed_loader loader;
    uint64_t copy_count; /* the loaders that define a class of this name */
};
typedef LIST(struct loaded_class) loaded_classes;

struct class_listing {
    loaded_classes classes;
    LIST(struct listed_loader) loaders;
};

/* Sorts `classes` by name and counts them by loader. With `only_duplicates`, drops names that one loader defines. */
struct class_listing create_class_listing(loaded_classes classes, bool only_duplicates, struct arena *arena);

/* Returns an object with the members `classes` and `loaders` of docs/schemas/classes.schema.json. */
json_t *class_listing_to_json(const struct class_listing *listing);
