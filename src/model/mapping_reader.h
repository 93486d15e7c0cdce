/* Reads JSON into structs. Unknown members are skipped; an error gives the path of the value that is wrong. */
#pragma once

#include "model/mapping.h"
#include "util/encoding.h"

/* Receives the items of one list as they are read, so that they need not all be in memory. */
struct item_visitor {
    const struct mapping *mapping;                           /* of the items */
    void (*visit)(struct item_visitor *visitor, void *item); /* `item` and its strings last only for the call */
};

/* In both, `value` starts zeroed, and its strings and lists are allocated in `arena`. */
[[nodiscard]] bool mapping_read_tree(const struct mapping *mapping, void *value, const json_t *json,
                                     struct arena *arena, struct error *error);
[[nodiscard]] bool mapping_read_stream(const struct mapping *mapping, void *value, struct byte_source *source,
                                       struct item_visitor *visitor, struct arena *arena, struct error *error);
