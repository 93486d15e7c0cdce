#pragma once

#include "shrink/shrink.h"

#include <jansson.h>

/* Returns the members of shrink.schema.json that describe `shrunk`. `strings` is null unless `lists_strings`. */
json_t *shrunk_core_to_json(const struct shrunk_core *shrunk, bool lists_strings);
