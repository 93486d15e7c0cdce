/* gzip, through zlib itself: libarchive 3.6 does not verify the CRC, so it would pass corrupt data as valid. */
#pragma once

#include "input/stream.h"

#include <zlib.h>

struct gzip_stream {
    struct stream stream;
    z_stream inflater;
    uint8_t *buffer;
    bool is_inside_member;
};

void gzip_stream_init(struct gzip_stream *gzip, struct stream *source);
void gzip_stream_deinit(struct gzip_stream *gzip);
