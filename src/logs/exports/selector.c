#include "logs/exports/selector.h"

#include "util/arena.h"

#include <string.h>

static constexpr size_t MAX_RECENT_VALUE_SIZE = 4096;
static constexpr size_t RECENT_VALUES_SIZE = 64 << 10;

char *byte_buffer_reserve(struct byte_buffer *buffer, size_t size)
{
    if (!buffer->bytes || buffer->capacity - buffer->size < size) {
        buffer->capacity = max_u64(2 * buffer->capacity, buffer->size + size + 1);
        buffer->bytes = xreallocarray(buffer->bytes, buffer->capacity, 1);
    }
    return buffer->bytes + buffer->size;
}

void byte_buffer_append(struct byte_buffer *buffer, const char *bytes, size_t size)
{
    if (size)
        memcpy(byte_buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

void byte_buffer_deinit(struct byte_buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct byte_buffer){0};
}

static void write_value(struct field_selector *selector, const char *value, size_t size)
{
    char *copy = memcpy(byte_buffer_reserve(selector->output, size + 1), value, size);
    for (size_t i = 0; i < size; i++)
        copy[i] = copy[i] == '\n' ? '\r' : copy[i];
    copy[size] = '\r';
    selector->output->size += size + (copy[size - 1] != '\r');
}

struct value_header {
    uint64_t field;
    size_t size;
};

static void save_recent_value(struct field_selector *selector, uint64_t field, const char *value, size_t size)
{
    struct byte_buffer *older = &selector->recent_values[0], *newer = &selector->recent_values[1];
    if (newer->size > RECENT_VALUES_SIZE) {
        const struct byte_buffer reused = {older->bytes, 0, older->capacity};
        *older = *newer;
        *newer = reused;
    }
    const struct value_header header = {field, min_u64(size, MAX_RECENT_VALUE_SIZE)};
    byte_buffer_append(newer, (const char *)&header, sizeof header);
    byte_buffer_append(newer, value + size - header.size, header.size);
}

static void write_recent_values(struct field_selector *selector, uint64_t field)
{
    for (size_t i = 0; i < COUNT_OF(selector->recent_values); i++) {
        const struct byte_buffer *values = &selector->recent_values[i];
        struct value_header header;
        for (size_t offset = 0; offset < values->size; offset += sizeof header + header.size) {
            memcpy(&header, values->bytes + offset, sizeof header);
            if (header.field == field)
                write_value(selector, values->bytes + offset + sizeof header, header.size);
        }
    }
}

/* Log stores repeat a message in a second field, such as event.original, with or without the line's prefix. */
static bool repeats_last_value(const struct field_selector *selector, uint64_t field, const char *value, size_t size)
{
    const struct byte_buffer *last = &selector->last_value;
    if (field == selector->last_field || !last->size)
        return false;
    if (size <= last->size)
        return memmem(last->bytes, last->size, value, size) != nullptr;
    return !memchr(value, '\n', size - 1) && memmem(value, size, last->bytes, last->size);
}

void field_selector_add(struct field_selector *selector, uint64_t field, const char *value, size_t size)
{
    selector->value_count++;
    if (!size)
        return;
    if (!map_find(&selector->selected_fields, field)) {
        if (!prefilter_find(selector->prefilter, value, value + size)) {
            save_recent_value(selector, field, value, size);
            return;
        }
        if (repeats_last_value(selector, field, value, size))
            return;
        map_add(&selector->selected_fields, field);
        write_recent_values(selector, field);
    } else if (repeats_last_value(selector, field, value, size)) {
        return;
    }
    write_value(selector, value, size);
    selector->last_field = field;
    selector->last_value.size = 0;
    byte_buffer_append(&selector->last_value, value, size);
}

void field_selector_deinit(struct field_selector *selector)
{
    map_deinit(&selector->selected_fields);
    byte_buffer_deinit(&selector->recent_values[0]);
    byte_buffer_deinit(&selector->recent_values[1]);
    byte_buffer_deinit(&selector->last_value);
}
