/* Parses JSON that j9triage wrote or has built in, with yajl's tokenizer, which is much faster than jansson's. */
#pragma once

#include <jansson.h>

/* Returns nullptr for invalid JSON. A user's file needs json_read_bytes, which decodes it and locates errors. */
[[nodiscard]] json_t *json_parse_internal(const char *text, size_t size);
