/* The one text decoder. PowerShell saves files as UTF-16, and z/OS as EBCDIC; anything else is taken as UTF-8. */
#pragma once

#include "util/arena.h"
#include "util/error.h"

#include <iconv.h>
#include <stddef.h>
#include <stdint.h>

struct byte_source {
    /* Returns less than `size` only at the end. */
    size_t (*read)(struct byte_source *source, char *bytes_ret, size_t size);
    /* Only for a regular file. Any thread may call `look_ahead`; `distance` is relative to the read position. */
    size_t (*look_ahead)(struct byte_source *source, int64_t distance, char *bytes_ret, size_t size);
    void (*skip)(struct byte_source *source, uint64_t count);
};

struct memory_source {
    struct byte_source source;
    const char *bytes;
    size_t size;
};

struct memory_source create_memory_source(const char *bytes, size_t size);

/* Starts with its source set, and the rest zero. */
struct decoder {
    struct byte_source *source;
    bool has_started;
    iconv_t converter;
    char *raw; /* nullptr if nothing is converted */
    size_t raw_size, unit;
    const char *unsupported_encoding; /* set if iconv lacks the detected encoding: the bytes come unconverted */
};

void decoder_deinit(struct decoder *decoder);

/* Returns 0 at the end. `size` is at least 64 KiB. */
size_t decoder_read(struct decoder *decoder, char *text_ret, size_t size);

/* Decodes a whole file in memory, and drops its byte-order mark. `*bytes` and `*size` are replaced by the result. */
[[nodiscard]] bool decode_text(struct arena *arena, const char **bytes, size_t *size, struct error *error);
