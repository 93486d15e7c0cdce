#include "input/stream.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct error *stream_get_error(const struct stream *stream)
{
    return stream->error.code != ERROR_NONE ? &stream->error : nullptr;
}

size_t stream_fail(struct stream *stream, enum error_code code, const char *format, ...)
{
    stream->has_ended = true;
    if (stream->source && stream_get_error(stream->source)) {
        stream->error = stream->source->error;
        return 0;
    }
    stream->error.code = code;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(stream->error.message, sizeof stream->error.message, format, arguments);
    va_end(arguments);
    return 0;
}

static size_t produce_within_limits(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct read_limits *limits = stream->limits;
    if (limits->deadline_ms && get_monotonic_ms() > limits->deadline_ms) {
        limits->is_exceeded = true;
        return stream_fail(stream, ERROR_TIMEOUT, "timed out while reading; see --timeout");
    }
    if (limits->byte_count > MAX_DECOMPRESSED_SIZE) {
        limits->is_exceeded = true;
        return stream_fail(stream, ERROR_LIMIT_EXCEEDED, "the decompressed size exceeds the limit of %u TiB",
                           MAX_DECOMPRESSED_TIB);
    }
    const size_t size = stream->produce(stream, bytes_ret, capacity);
    limits->byte_count += size;
    if (limits->progress)
        progress_add(limits->progress, stream->source ? 0 : size);
    return size;
}

size_t stream_read(struct stream *stream, uint8_t *bytes_ret, size_t size)
{
    size_t filled = min_u64(size, stream->head_size - stream->head_position);
    memmove(bytes_ret, stream->head + stream->head_position, filled);
    stream->head_position += filled;
    while (filled < size && !stream->has_ended) {
        const size_t produced = produce_within_limits(stream, bytes_ret + filled, size - filled);
        stream->has_ended |= produced == 0;
        filled += produced;
    }
    return filled;
}

void stream_peek(struct stream *stream)
{
    if (!stream->head_size)
        stream->head_size = stream_read(stream, stream->head, sizeof stream->head);
}

static size_t read_descriptor(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    const struct descriptor_stream *file = (const struct descriptor_stream *)stream;
    const ssize_t size = TEMP_FAILURE_RETRY(read(file->descriptor, bytes_ret, capacity));
    return size >= 0 ? (size_t)size : stream_fail(stream, ERROR_IO, "%s", strerror(errno));
}

void descriptor_stream_init(struct descriptor_stream *file, int descriptor, struct read_limits *limits)
{
    *file = (struct descriptor_stream){{.produce = read_descriptor, .limits = limits}, descriptor};
}
