/*
 * Finds the log text among the fields of an export: the columns of a CSV file, or the members and elements of a
 * document. A field is selected by its content, from its first value with JVM text on. The others are never output.
 */
#pragma once

#include "logs/prefilter.h"
#include "util/map.h"

/* Starts as {0}. */
struct byte_buffer {
    char *bytes;
    size_t size, capacity;
};

/* Makes room for `size` more bytes, and returns their address. The caller adds what it writes to `buffer->size`. */
char *byte_buffer_reserve(struct byte_buffer *buffer, size_t size) __attribute__((returns_nonnull));
void byte_buffer_append(struct byte_buffer *buffer, const char *bytes, size_t size);
void byte_buffer_deinit(struct byte_buffer *buffer);

/* Starts with `prefilter` set, and the rest zero. */
struct field_selector {
    const struct prefilter *prefilter;
    /* Receives the selected values. Each of their lines ends with CR, so that only the file's own LFs count as lines.
     */
    struct byte_buffer *output;
    struct map selected_fields;
    struct byte_buffer recent_values[2]; /* of the other fields, older and newer: the lines before the JVM's first */
    struct byte_buffer last_value;
    uint64_t last_field;
    uint64_t value_count;
};

/* `field` identifies the column, or the path of the member or element. */
void field_selector_add(struct field_selector *selector, uint64_t field, const char *value, size_t size);
void field_selector_deinit(struct field_selector *selector);
