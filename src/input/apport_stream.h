/* An Apport report (/var/crash) as two streams in turn: its text fields, and then its base64-encoded CoreDump. */
#pragma once

#include "input/stream.h"

struct apport_stream {
    struct stream stream;
    uint8_t *buffer;
    size_t position, size;
    bool has_core; /* known once the text fields have been read */
    bool is_line_start;
    struct base64_decode_ctx *decoder;
};

/* Starts with the text fields. */
void apport_stream_init(struct apport_stream *apport, struct stream *source);
void apport_stream_deinit(struct apport_stream *apport);

/* Skips the remaining text fields, and switches to the core, which is compressed. False if there is none. */
bool apport_stream_open_core(struct apport_stream *apport);
