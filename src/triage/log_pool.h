/* A log reader for each thread, so that a series of javacores is read on every CPU. */
#pragma once

#include "input/walk.h"
#include "logs/log_reader.h"
#include "util/parallel.h"

constexpr size_t MAX_QUEUED_LOG_COUNT = 32; /* each holds a file descriptor */

struct artifact_source {
    struct byte_source source;
    const struct artifact *artifact;
};

struct artifact_source create_artifact_source(const struct artifact *artifact);

struct queued_log {
    struct artifact artifact; /* reads from `file`, and has no `file_path` or `file_descriptor` */
    struct descriptor_stream file;
    struct read_limits limits;
    struct log_result result;
};

/* Starts with `arena`, `walk` and the options set, and the rest zero. */
struct log_pool {
    struct {
        alignas(64) struct arena arena; /* in a cache line of its own */
        struct log_reader *reader;
    } workers[MAX_WORKER_COUNT];
    struct queued_log *queue;
    size_t queued_count;
    struct arena *arena; /* owns the records after log_pool_deinit */
    const struct walk *walk;
    bool include_sensitive, lists_classes;
};

void log_pool_deinit(struct log_pool *pool);

/* Between calls of read_queued_logs, the calling thread may use the reader of worker 0. */
struct log_reader *get_log_reader(struct log_pool *pool, size_t worker);

/* Returns false, and leaves `artifact` unread, unless it is a javacore in a regular file and the queue has room. */
bool enqueue_javacore(struct log_pool *pool, const struct artifact *artifact);

/* Empties the queue. Returns the number of results in `pool->queue`, which are valid until the next enqueue. */
size_t read_queued_logs(struct log_pool *pool);
