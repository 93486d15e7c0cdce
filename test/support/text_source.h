/* Reads a log that lies in memory. */
#pragma once

#include "logs/log_reader.h"

#include <string.h>

struct text_source {
    struct byte_source source;
    const char *text;
    size_t size;
};

static inline size_t read_text_source(struct byte_source *source, char *bytes_ret, size_t size)
{
    struct text_source *text = (struct text_source *)source;
    size = min_u64(size, text->size);
    if (size)
        memcpy(bytes_ret, text->text, size);
    text->text += size;
    text->size -= size;
    return size;
}

static inline record_list read_text(struct arena *arena, const char *text, size_t size)
{
    struct log_reader *reader = ARENA_NEW(arena, struct log_reader, 1);
    log_reader_init(reader, arena, false);
    const record_list records =
        read_log(reader, &(struct text_source){{.read = read_text_source}, text, size}.source, "log").records;
    log_reader_deinit(reader);
    return records;
}
