/* The records of an HPROF file, written from several threads in a fixed order. Identifiers take 8 bytes. */
#pragma once

#include "core/reader.h"

#include <pthread.h>
#include <stdio.h>

enum { HPROF_ID = 8, HPROF_MAX_PIECE_SIZE = 1 << 16 };

struct hprof_file {
    FILE *stream;
    pthread_mutex_t lock;
    pthread_cond_t turn_has_passed;
    size_t turn; /* the writer with this number may write */
    uint64_t size;
    _Atomic int failure; /* an errno */
};

/* One thread's buffer. It starts as {.file = ...}, and takes a new `turn` after each hprof_end_turn. */
struct hprof_writer {
    struct hprof_file *file;
    size_t turn;
    uint8_t *buffer, *next, *end;
    uint8_t *segment; /* the header of the open segment, or nullptr */
};

void hprof_writer_deinit(struct hprof_writer *writer);
/* Waits for the writer's turn, and writes the buffer out. */
void hprof_flush(struct hprof_writer *writer);
void hprof_end_turn(struct hprof_writer *writer);

/* Each reserves space for a record of up to HPROF_MAX_PIECE_SIZE bytes. A longer one calls hprof_reserve as it goes. */
void hprof_start_record(struct hprof_writer *writer, uint8_t tag, uint64_t size);
void hprof_start_segment(struct hprof_writer *writer, uint64_t first_size);

static inline void hprof_start_heap_record(struct hprof_writer *writer, uint64_t size)
{
    if (!writer->segment || size > (uint64_t)(writer->end - writer->next))
        hprof_start_segment(writer, size);
}

static inline void hprof_reserve(struct hprof_writer *writer, size_t size)
{
    if (size > (size_t)(writer->end - writer->next))
        hprof_flush(writer);
}

/* The value's low `size` bytes, high byte first. It may write up to 8 bytes, for which the buffer has slack. */
static inline uint8_t *hprof_encode(uint8_t *next, size_t size, uint64_t value)
{
    value <<= 64 - 8 * size;
    value = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? value : __builtin_bswap64(value);
    memcpy(next, &value, sizeof value);
    return next + size;
}

static inline void hprof_put(struct hprof_writer *writer, size_t size, uint64_t value)
{
    writer->next = hprof_encode(writer->next, size, value);
}
