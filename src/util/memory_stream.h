/* Printing into memory, for text that is measured or escaped before it goes out. */
#pragma once

#include "util/arena.h"

#include <stdio.h>

/* Must not move while it is open. */
struct memory_stream {
    FILE *stream;
    char *bytes;
    size_t size;
};

void memory_stream_init(struct memory_stream *buffer);
void memory_stream_deinit(struct memory_stream *buffer);
/* All that was printed so far. It holds until the next printing, and sets `size`. */
const char *memory_stream_get_text(struct memory_stream *buffer);

/* The text as print_escaped shows it: valid UTF-8 on one line. */
const char *escape_text(struct arena *arena, const char *text);
