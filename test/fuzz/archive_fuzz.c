/* Compression, archives and Apport reports: every artifact is read to its end. */
#include "input/walk.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static constexpr uint64_t MAX_READ_SIZE = 4 << 20;

static bool read_artifact(struct walk *walk, const struct artifact *artifact)
{
    uint8_t bytes[STREAM_HEAD_SIZE];
    while (!walk->is_stopped && stream_read(artifact->stream, bytes, sizeof bytes))
        walk->is_stopped = artifact->stream->limits->byte_count > MAX_READ_SIZE;
    return false;
}

static void check_error(struct walk *, const char *, const struct error *error)
{
    if (error->code == ERROR_NONE || !*error->message)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const int descriptor = memfd_create("archive", MFD_CLOEXEC);
    if (pwrite(descriptor, bytes, size, 0) != (ssize_t)size)
        abort();
    struct walk walk = {read_artifact, check_error, .timeout_seconds = 5, .memory_budget = MAX_READ_SIZE};
    walk_descriptor(&walk, descriptor, "archive", nullptr, true);
    close(descriptor);
    return 0;
}
