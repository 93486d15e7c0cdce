#include "input/zstd_stream.h"

#include "util/arena.h"

static size_t decompress_zstd(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct zstd_stream *zstd = (struct zstd_stream *)stream;
    for (;;) {
        ZSTD_outBuffer output = {.size = capacity};
        output.dst = bytes_ret;
        if (zstd->is_inside_frame || zstd->input.pos < zstd->input.size) {
            const size_t result = ZSTD_decompressStream(zstd->context, &output, &zstd->input);
            if (ZSTD_isError(result))
                return stream_fail(stream, ERROR_CORRUPT, "the zstd data is corrupt (%s)", ZSTD_getErrorName(result));
            zstd->is_inside_frame = result != 0;
        }
        if (output.pos)
            return output.pos;
        if (zstd->input.pos < zstd->input.size)
            continue;
        zstd->input = (ZSTD_inBuffer){zstd->buffer, stream_read(stream->source, zstd->buffer, STREAM_CHUNK_SIZE), 0};
        if (!zstd->input.size && (zstd->is_inside_frame || stream_get_error(stream->source)))
            return stream_fail(stream, ERROR_TRUNCATED, "the zstd data is truncated");
        if (!zstd->input.size)
            return 0;
    }
}

void zstd_stream_init(struct zstd_stream *zstd, struct stream *source)
{
    *zstd = (struct zstd_stream){
        .stream = {.produce = decompress_zstd, .source = source, .limits = source->limits},
        .context = ZSTD_createDCtx(),
        .buffer = xreallocarray(nullptr, STREAM_CHUNK_SIZE, 1),
    };
    const unsigned long long declared = ZSTD_getFrameContentSize(source->head, source->head_size);
    if (declared > MAX_DECOMPRESSED_SIZE && declared < ZSTD_CONTENTSIZE_ERROR)
        source->limits->byte_count = declared; /* so that the first read is refused */
    if (zstd->context)
        ZSTD_DCtx_setParameter(zstd->context, ZSTD_d_windowLogMax,
                               ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    else
        stream_fail(&zstd->stream, ERROR_LIMIT_EXCEEDED, "out of memory");
}

void zstd_stream_deinit(struct zstd_stream *zstd)
{
    ZSTD_freeDCtx(zstd->context);
    free(zstd->buffer);
}
