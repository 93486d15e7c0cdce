#include "input/apport_stream.h"

#include "util/arena.h"

#include <nettle/base64.h>
#include <string.h>

static const char core_field[] = "CoreDump: base64";

/* Returns how many bytes of the current line are buffered, with its line feed; 0 at the end of the source. */
static size_t buffer_line(struct apport_stream *apport)
{
    if (apport->size - apport->position < sizeof core_field) {
        apport->size -= apport->position;
        memmove(apport->buffer, apport->buffer + apport->position, apport->size);
        apport->position = 0;
        apport->size +=
            stream_read(apport->stream.source, apport->buffer + apport->size, STREAM_CHUNK_SIZE - apport->size);
    }
    const uint8_t *start = apport->buffer + apport->position;
    const uint8_t *line_feed = memchr(start, '\n', apport->size - apport->position);
    return line_feed ? (size_t)(line_feed + 1 - start) : apport->size - apport->position;
}

static void consume_bytes(struct apport_stream *apport, size_t count)
{
    apport->position += count;
    apport->is_line_start = apport->buffer[apport->position - 1] == '\n';
}

static size_t read_fields(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct apport_stream *apport = (struct apport_stream *)stream;
    const size_t length = buffer_line(apport);
    const uint8_t *line = apport->buffer + apport->position;
    if (!length)
        return stream_get_error(stream->source) ? stream_fail(stream, ERROR_TRUNCATED, "truncated") : 0;
    if (apport->is_line_start && length >= strlen(core_field) && memcmp(line, core_field, strlen(core_field)) == 0) {
        apport->has_core = true;
        consume_bytes(apport, length);
        return 0;
    }
    const size_t size = min_u64(length, capacity);
    memcpy(bytes_ret, line, size);
    consume_bytes(apport, size);
    return size;
}

/* Each line of the value starts with a space, and is encoded and padded by itself. */
static size_t decode_core(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct apport_stream *apport = (struct apport_stream *)stream;
    size_t decoded_size = 0;
    while (!decoded_size) {
        const size_t length = min_u64(buffer_line(apport), capacity);
        const char *text = (const char *)apport->buffer + apport->position;
        if (!length || (apport->is_line_start && *text != ' '))
            return 0;
        if (apport->is_line_start)
            base64_decode_init(apport->decoder);
        if (!base64_decode_update(apport->decoder, &decoded_size, bytes_ret, length, text))
            return stream_fail(stream, ERROR_CORRUPT, "the CoreDump field of the Apport report is not valid base64");
        consume_bytes(apport, length);
    }
    return decoded_size;
}

void apport_stream_init(struct apport_stream *apport, struct stream *source)
{
    *apport = (struct apport_stream){
        .stream = {.produce = read_fields, .source = source, .limits = source->limits},
        .buffer = xreallocarray(nullptr, STREAM_CHUNK_SIZE, 1),
        .decoder = xcalloc(1, sizeof *apport->decoder),
    };
}

void apport_stream_deinit(struct apport_stream *apport)
{
    free(apport->decoder);
    free(apport->buffer);
}

bool apport_stream_open_core(struct apport_stream *apport)
{
    struct stream *stream = &apport->stream;
    uint8_t skipped[STREAM_HEAD_SIZE];
    while (stream_read(stream, skipped, sizeof skipped))
        continue;
    *stream = (struct stream){.produce = decode_core, .source = stream->source, .limits = stream->limits};
    base64_decode_init(apport->decoder);
    return apport->has_core;
}
