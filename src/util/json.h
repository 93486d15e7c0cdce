/* The report's conventions on top of jansson. What is not known is null. */
#pragma once

#include "util/error.h"

#include <jansson.h>
#include <stdio.h>

/* Any bytes as a string; nullptr as null. */
json_t *json_string_or_null(const char *text);
json_t *json_address(uint64_t address);
json_t *json_count(uint64_t count);

/* The value at a dotted path such as "failure.thread.name". nullptr if a step is absent or null. */
json_t *json_get_path(const json_t *root, const char *path);
/* nullptr if there is no string at the path. */
const char *json_get_string(const json_t *root, const char *path);

/* `item` is each member of the array in turn. Anything but an array is empty. */
#define JSON_EACH(item, array)                                                                                     \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                                   \
        for (json_t *item##_all = (json_t *)(array), *(item); ((item) = json_array_get(item##_all, item##_index)); \
             item##_index++)

/* Returns 0 if there is no positive integer at the path. */
uint64_t json_get_count(const json_t *root, const char *path);
/* The value of a string such as "0x1f"; 0 if there is none. */
uint64_t json_get_address(const json_t *root, const char *path);
bool json_get_boolean(const json_t *root, const char *path);
bool json_string_equals(const json_t *root, const char *path, const char *text);
const char *json_get_string_or(const json_t *root, const char *path, const char *fallback);

/* Indented, with a final newline. */
void json_print(FILE *out, const json_t *value);
/* Reads a file that a user wrote or saved, in any encoding that decode_text knows. Errors give the line and column. */
[[nodiscard]] json_t *json_read_file(const char *path, struct error *error);
[[nodiscard]] json_t *json_read_bytes(const char *bytes, size_t size, struct error *error);
