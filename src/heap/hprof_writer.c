#include "heap/hprof_writer.h"

#include <errno.h>

enum { BUFFER_SIZE = 4 << 20, RECORD_HEADER = 9, TAG_HEAP_DUMP_SEGMENT = 0x1c };

void hprof_writer_deinit(struct hprof_writer *writer)
{
    free(writer->buffer);
}

static void close_segment(struct hprof_writer *writer)
{
    if (!writer->segment)
        return;
    uint8_t length[sizeof(uint64_t)];
    hprof_encode(length, 4, (uint64_t)(writer->next - writer->segment) - RECORD_HEADER);
    memcpy(writer->segment + RECORD_HEADER - 4, length, 4);
    writer->segment = nullptr;
}

static void write_buffer(struct hprof_writer *writer)
{
    struct hprof_file *file = writer->file;
    close_segment(writer);
    pthread_mutex_lock(&file->lock);
    while (file->turn != writer->turn)
        pthread_cond_wait(&file->turn_has_passed, &file->lock);
    pthread_mutex_unlock(&file->lock);
    const size_t size = writer->buffer ? (size_t)(writer->next - writer->buffer) : 0;
    if (size && !file->failure && fwrite(writer->buffer, 1, size, file->stream) != size)
        file->failure = errno ?: EIO;
    file->size += size;
    writer->next = writer->buffer;
}

void hprof_flush(struct hprof_writer *writer)
{
    if (writer->buffer) {
        write_buffer(writer);
        return;
    }
    writer->next = writer->buffer = xcalloc(BUFFER_SIZE + sizeof(uint64_t), 1);
    writer->end = writer->buffer + BUFFER_SIZE;
}

void hprof_end_turn(struct hprof_writer *writer)
{
    write_buffer(writer);
    pthread_mutex_lock(&writer->file->lock);
    writer->file->turn++;
    pthread_cond_broadcast(&writer->file->turn_has_passed);
    pthread_mutex_unlock(&writer->file->lock);
}

void hprof_start_record(struct hprof_writer *writer, uint8_t tag, uint64_t size)
{
    close_segment(writer);
    hprof_reserve(writer, RECORD_HEADER + min_u64(size, HPROF_MAX_PIECE_SIZE));
    hprof_put(writer, 1, tag);
    hprof_put(writer, 4, 0); /* its time */
    hprof_put(writer, 4, size);
}

/* A long record gets a segment of its own, whose length is then known before the buffer has to be written. */
void hprof_start_segment(struct hprof_writer *writer, uint64_t first_size)
{
    hprof_start_record(writer, TAG_HEAP_DUMP_SEGMENT, first_size);
    if (first_size <= HPROF_MAX_PIECE_SIZE)
        writer->segment = writer->next - RECORD_HEADER;
}
