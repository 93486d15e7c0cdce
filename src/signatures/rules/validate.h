#pragma once

#include "util/json.h"

enum { RULES_FORMAT_VERSION = 1 };

/* The error message starts with the JSON path, such as "rules[2].when.signal". */
[[nodiscard]] bool validate_rules(json_t *file, struct error *error);
