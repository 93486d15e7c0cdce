#include "input/gzip_stream.h"

#include "util/arena.h"

static constexpr int GZIP_WINDOW_BITS = 16 + MAX_WBITS;

static size_t decompress_gzip(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct gzip_stream *gzip = (struct gzip_stream *)stream;
    z_stream *inflater = &gzip->inflater;
    inflater->next_out = bytes_ret;
    inflater->avail_out = (uInt)min_u64(capacity, UINT32_MAX);
    while (inflater->next_out == bytes_ret) {
        if (!inflater->avail_in) {
            inflater->next_in = gzip->buffer;
            inflater->avail_in = (uInt)stream_read(stream->source, gzip->buffer, STREAM_CHUNK_SIZE);
        }
        if (!gzip->is_inside_member && !inflater->avail_in && !stream_get_error(stream->source))
            return 0;
        if (!gzip->is_inside_member && inflater->avail_in && *inflater->next_in == 0) { /* tar pads its output */
            inflater->next_in++;
            inflater->avail_in--;
            continue;
        }
        const int result = inflate(inflater, Z_NO_FLUSH);
        gzip->is_inside_member = result != Z_STREAM_END;
        if (result == Z_STREAM_END) {
            inflateReset(inflater);
        } else if (result == Z_BUF_ERROR) {
            return stream_fail(stream, ERROR_TRUNCATED, "the gzip data is truncated");
        } else if (result != Z_OK) {
            stream_fail(stream, ERROR_CORRUPT, "the gzip data is corrupt (%s)", inflater->msg ?: zError(result));
            break;
        }
    }
    return (size_t)(inflater->next_out - bytes_ret);
}

void gzip_stream_init(struct gzip_stream *gzip, struct stream *source)
{
    *gzip = (struct gzip_stream){
        .stream = {.produce = decompress_gzip, .source = source, .limits = source->limits},
        .buffer = xreallocarray(nullptr, STREAM_CHUNK_SIZE, 1),
    };
    if (inflateInit2(&gzip->inflater, GZIP_WINDOW_BITS) != Z_OK)
        stream_fail(&gzip->stream, ERROR_LIMIT_EXCEEDED, "out of memory");
}

void gzip_stream_deinit(struct gzip_stream *gzip)
{
    inflateEnd(&gzip->inflater);
    free(gzip->buffer);
}
