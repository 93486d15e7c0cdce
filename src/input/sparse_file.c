#include "input/sparse_file.h"

#include "util/arena.h"
#include "util/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr size_t PAGE_BYTES = 4096;
static constexpr size_t BATCH_SIZE = 2 << 20;

/* Both files keep bytes at their own offsets. What does not fit in memory is on disk, from `disk_start` on. */
struct sparse_file {
    int memory_descriptor, disk_descriptor;
    uint64_t size, disk_start;
    uint64_t memory_used, memory_budget;
    const char *directory; /* nullptr while all is in memory */
};

static int open_temporary_file(const char *directory)
{
    const int descriptor = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (descriptor >= 0)
        return descriptor;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/j9triage-XXXXXX", directory);
    const int named = mkostemp(path, O_CLOEXEC);
    if (named >= 0)
        unlink(path);
    return named;
}

/* /tmp is the last choice, as it is often memory too. */
static bool spill_to_disk(struct sparse_file *file)
{
    file->directory = getenv("TMPDIR");
    if (!file->directory || !*file->directory)
        file->directory = access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp";
    file->disk_descriptor = open_temporary_file(file->directory);
    file->disk_start = file->size;
    return file->disk_descriptor >= 0;
}

static bool write_run(struct sparse_file *file, const uint8_t *bytes, size_t size, uint64_t offset)
{
    const int descriptor = file->directory ? file->disk_descriptor : file->memory_descriptor;
    if (!file->directory)
        file->memory_used += size;
    for (size_t done = 0; done < size;) {
        const ssize_t written = pwrite(descriptor, bytes + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static bool append_nonzero_pages(struct sparse_file *file, const uint8_t *bytes, size_t size)
{
    static const uint8_t zeros[PAGE_BYTES];
    if (!file->directory && file->memory_used + size > file->memory_budget && !spill_to_disk(file))
        return false;
    size_t run_start = 0;
    for (size_t offset = 0; offset < size; offset += PAGE_BYTES) {
        if (memcmp(bytes + offset, zeros, min_u64(PAGE_BYTES, size - offset)) != 0)
            continue;
        if (run_start < offset && !write_run(file, bytes + run_start, offset - run_start, file->size + run_start))
            return false;
        run_start = offset + PAGE_BYTES;
    }
    if (run_start < size && !write_run(file, bytes + run_start, size - run_start, file->size + run_start))
        return false;
    file->size += size;
    return true;
}

/* Storing the pages costs half as much as decompressing them, so a batch is stored while the next is read. */
struct double_buffer {
    struct sparse_file *file;
    struct stream *stream;
    uint8_t *read_buffer, *write_buffer;
    size_t read_size, write_size;
    int write_errno; /* 0 until a write fails */
};

static void run_pipeline_stage(void *context, size_t task, size_t)
{
    struct double_buffer *state = context;
    if (task == 0)
        state->read_size = stream_read(state->stream, state->read_buffer, BATCH_SIZE);
    else if (!append_nonzero_pages(state->file, state->write_buffer, state->write_size))
        state->write_errno = errno ?: EIO;
}

static bool copy_stream(struct sparse_file *file, struct stream *stream)
{
    uint8_t *buffers = xreallocarray(nullptr, 2, BATCH_SIZE);
    struct double_buffer state = {file, stream, buffers, buffers + BATCH_SIZE, 0, 0, 0};
    do {
        run_in_parallel(state.write_size ? 2 : 1, run_pipeline_stage, &state);
        uint8_t *spare = state.write_buffer;
        state.write_buffer = state.read_buffer;
        state.write_size = state.read_size;
        state.read_buffer = spare;
    } while (state.write_size && !state.write_errno);
    free(buffers);
    errno = state.write_errno;
    return !state.write_errno && ftruncate(file->memory_descriptor, (off_t)file->size) == 0 &&
           (!file->directory || ftruncate(file->disk_descriptor, (off_t)file->size) == 0);
}

static bool map_sparse_file(struct mapped_file *file, const struct sparse_file *sparse, struct error *error)
{
    if (!mapped_file_from_descriptor(file, sparse->memory_descriptor, error))
        return false;
    if (!sparse->directory ||
        mmap((void *)(file->bytes + sparse->disk_start), sparse->size - sparse->disk_start, PROT_READ,
             MAP_PRIVATE | MAP_FIXED, sparse->disk_descriptor, (off_t)sparse->disk_start) != MAP_FAILED)
        return true;
    error_set(error, ERROR_IO, "cannot map the file: %s", strerror(errno));
    mapped_file_close(file);
    return false;
}

bool map_stream(struct mapped_file *file, struct stream *stream, uint64_t *memory_budget, struct error *error)
{
    struct sparse_file sparse = {memfd_create("decompressed", MFD_CLOEXEC), -1, .memory_budget = *memory_budget};
    bool is_mapped = false;
    if (sparse.memory_descriptor < 0 || !copy_stream(&sparse, stream))
        error_set(error, ERROR_IO, "cannot decompress into %s: %s%s", sparse.directory ? sparse.directory : "memory",
                  strerror(errno), sparse.directory ? "; set TMPDIR to a directory with enough free space" : "");
    else if (stream->limits->is_exceeded)
        *error = stream->error;
    else
        is_mapped = map_sparse_file(file, &sparse, error);
    if (is_mapped)
        *memory_budget -= sparse.memory_used;
    if (sparse.memory_descriptor >= 0)
        close(sparse.memory_descriptor);
    if (sparse.disk_descriptor >= 0)
        close(sparse.disk_descriptor);
    return is_mapped;
}
