/* One layer of compression or archiving, through libarchive. No external program is ever run. */
#pragma once

#include "input/recognise.h"
#include "input/stream.h"
#include "util/file.h"

/* Where an archive's bytes are. Exactly one is set; only the last two can seek, which zip and 7z need. */
struct archive_source {
    struct stream *stream;
    const struct mapped_file *mapping;
    int descriptor;
};

struct archive_stream {
    struct stream stream; /* the current entry; compressed data has just one */
    struct archive *archive;
    struct content content;
    /* The entry's current block. Offsets between `position` and `block_start` are a hole. */
    const uint8_t *block;
    uint64_t position, block_start, block_end;
    bool is_last_block;
    uint8_t buffer[STREAM_CHUNK_SIZE];
};

struct archive_stream *archive_stream_create(struct archive_source source, struct content content,
                                             struct read_limits *limits);
void archive_stream_destroy(struct archive_stream *archive);

/*
 * Steps to the next entry, and returns its name: untrusted text that is valid until the next step.
 * Returns nullptr at the end, which was early if the stream has an error.
 */
const char *archive_stream_next(struct archive_stream *archive, bool *is_file_ret);
