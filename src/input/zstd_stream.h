/* zstd, through libzstd itself: libarchive refuses the long windows that cores are compressed with. */
#pragma once

#include "input/stream.h"

#include <zstd.h>

struct zstd_stream {
    struct stream stream;
    ZSTD_DCtx *context;
    uint8_t *buffer;
    ZSTD_inBuffer input;
    bool is_inside_frame;
};

/* The source's head must have been peeked at. */
void zstd_stream_init(struct zstd_stream *zstd, struct stream *source);
void zstd_stream_deinit(struct zstd_stream *zstd);
