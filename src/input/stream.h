/* Bytes that are read once, from the start: a file, a pipe, or the decoded content of another stream. */
#pragma once

#include "util/error.h"
#include "util/progress.h"

#include <stddef.h>

constexpr size_t STREAM_HEAD_SIZE = 4096;
constexpr size_t STREAM_CHUNK_SIZE = 128 << 10;
constexpr unsigned MAX_DECOMPRESSED_TIB = 1;
constexpr uint64_t MAX_DECOMPRESSED_SIZE = (uint64_t)MAX_DECOMPRESSED_TIB << 40;

/* Shared by all the streams of one file. */
struct read_limits {
    uint64_t byte_count;
    uint64_t deadline_ms; /* by get_monotonic_ms; 0 for none */
    bool is_exceeded;
    struct progress *progress;
};

struct stream {
    /* Returns at least 1, or 0 at the end and after stream_fail. */
    size_t (*produce)(struct stream *stream, uint8_t *bytes_ret, size_t capacity);
    struct stream *source; /* nullptr if it reads a file or pipe directly */
    struct read_limits *limits;
    bool has_ended;
    struct error error; /* ERROR_NONE unless it ended early; the bytes before the error are valid */
    size_t head_size, head_position;
    uint8_t head[STREAM_HEAD_SIZE];
};

/* Fills `head`, whose bytes stream_read still returns. Call it before the first read; further calls do nothing. */
void stream_peek(struct stream *stream);
/* Returns less than `size` only at the end. */
size_t stream_read(struct stream *stream, uint8_t *bytes_ret, size_t size);
/* Ends the stream. An error of its source takes precedence, as the cause. Returns 0. */
size_t stream_fail(struct stream *stream, enum error_code code, const char *format, ...) PRINTF_LIKE(3);
/* Returns why the stream ended early, or nullptr. */
const struct error *stream_get_error(const struct stream *stream);

struct descriptor_stream {
    struct stream stream;
    int descriptor;
};

void descriptor_stream_init(struct descriptor_stream *file, int descriptor, struct read_limits *limits);
