#include "shrink/compress.h"

#include <zstd.h>

constexpr int COMPRESSION_LEVEL = 9;

bool compress_core_image(const struct core_image *image, struct arena *arena, struct span *frame_ret,
                         struct error *error)
{
    const size_t capacity = ZSTD_compressBound(image->size);
    uint8_t *frame = ARENA_NEW(arena, uint8_t, capacity);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "out of memory");
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    const size_t size = ZSTD_compress2(context, frame, capacity, image->bytes, image->size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size))
        return FAIL(error, ERROR_INTERNAL, "zstd compression failed: %s", ZSTD_getErrorName(size));
    *frame_ret = (struct span){frame, size};
    return true;
}
