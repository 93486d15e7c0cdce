#include "triage/log_pool.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const struct artifact *get_artifact(const struct byte_source *source)
{
    return ((const struct artifact_source *)source)->artifact;
}

static size_t read_stream(struct byte_source *source, char *bytes_ret, size_t size)
{
    return stream_read(get_artifact(source)->stream, (uint8_t *)bytes_ret, size);
}

static size_t read_ahead(struct byte_source *source, int64_t distance, char *bytes_ret, size_t size)
{
    const int descriptor = get_artifact(source)->descriptor;
    const ssize_t read_size = pread(descriptor, bytes_ret, size, lseek(descriptor, 0, SEEK_CUR) + distance);
    return read_size > 0 ? (size_t)read_size : 0;
}

static void skip_bytes(struct byte_source *source, uint64_t count)
{
    lseek(get_artifact(source)->descriptor, (off_t)count, SEEK_CUR);
}

struct artifact_source create_artifact_source(const struct artifact *artifact)
{
    struct artifact_source source = {{.read = read_stream}, artifact};
    if (artifact->descriptor >= 0) {
        source.source.look_ahead = read_ahead;
        source.source.skip = skip_bytes;
    }
    return source;
}

void log_pool_deinit(struct log_pool *pool)
{
    for (size_t worker = 0; worker < MAX_WORKER_COUNT; worker++) {
        if (pool->workers[worker].reader)
            log_reader_deinit(pool->workers[worker].reader);
        arena_merge(pool->arena, &pool->workers[worker].arena);
    }
    free(pool->queue);
}

struct log_reader *get_log_reader(struct log_pool *pool, size_t worker)
{
    if (!pool->workers[worker].reader) {
        pool->workers[worker].reader = ARENA_NEW(&pool->workers[worker].arena, struct log_reader, 1);
        log_reader_init(pool->workers[worker].reader, &pool->workers[worker].arena, pool->include_sensitive);
        pool->workers[worker].reader->lists_classes = pool->lists_classes;
    }
    return pool->workers[worker].reader;
}

bool enqueue_javacore(struct log_pool *pool, const struct artifact *artifact)
{
    static const char first_tag[] = "0SECTION ";
    const struct stream *stream = artifact->stream;
    if (artifact->descriptor < 0 || pool->queued_count == MAX_QUEUED_LOG_COUNT ||
        stream->head_size < strlen(first_tag) || memcmp(stream->head, first_tag, strlen(first_tag)) != 0)
        return false;
    const int descriptor = fcntl(artifact->descriptor, F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0)
        return false;
    if (!pool->queue)
        pool->queue = xreallocarray(nullptr, MAX_QUEUED_LOG_COUNT, sizeof *pool->queue);
    struct queued_log *log = &pool->queue[pool->queued_count++];
    *log = (struct queued_log){.artifact = *artifact, .limits = {.progress = pool->walk->progress}};
    log->artifact.path = arena_strdup(pool->arena, artifact->path);
    log->artifact.file_path = nullptr;
    log->artifact.stream = &log->file.stream;
    log->artifact.descriptor = descriptor;
    log->artifact.file_descriptor = -1;
    lseek(descriptor, 0, SEEK_SET);
    descriptor_stream_init(&log->file, descriptor, &log->limits);
    return true;
}

static void read_queued_log(void *context, size_t index, size_t worker)
{
    struct log_pool *pool = context;
    struct queued_log *log = &pool->queue[index];
    if (pool->walk->timeout_seconds)
        log->limits.deadline_ms = get_monotonic_ms() + pool->walk->timeout_seconds * 1000;
    struct artifact_source source = create_artifact_source(&log->artifact);
    log->result = read_log(get_log_reader(pool, worker), &source.source, log->artifact.path);
    close(log->artifact.descriptor);
    log->artifact.descriptor = -1;
}

size_t read_queued_logs(struct log_pool *pool)
{
    const size_t count = pool->queued_count;
    if (count)
        run_in_parallel(count, read_queued_log, pool);
    pool->queued_count = 0;
    return count;
}
