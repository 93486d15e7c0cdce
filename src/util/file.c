#include "util/file.h"

#include "util/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

constexpr long RELEASE_CHUNK_SIZE = 32 << 20;

static bool fail_with_errno(struct error *error)
{
    return FAIL(error, ERROR_IO, "%s", strerror(errno));
}

int open_regular_file(const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode)) {
        error_set(error, ERROR_WRONG_FORMAT,
                  S_ISDIR(status.st_mode) ? "is a directory, not a file" : "not a regular file");
        return -1;
    }
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        fail_with_errno(error);
    return descriptor;
}

bool mapped_file_from_descriptor(struct mapped_file *file, int descriptor, struct error *error)
{
    *file = (struct mapped_file){0};
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return fail_with_errno(error);
    if (!S_ISREG(status.st_mode))
        return FAIL(error, ERROR_WRONG_FORMAT, "not a regular file");
    if (status.st_size == 0)
        return true;
    const uint8_t *bytes = mmap(nullptr, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return FAIL(error, ERROR_IO, "cannot map the file: %s", strerror(errno));
    *file = (struct mapped_file){bytes, (size_t)status.st_size};
    return true;
}

bool mapped_file_open(struct mapped_file *file, const char *path, struct error *error)
{
    *file = (struct mapped_file){0};
    const int descriptor = open_regular_file(path, error);
    if (descriptor < 0)
        return false;
    const bool mapped = mapped_file_from_descriptor(file, descriptor, error);
    close(descriptor);
    return mapped;
}

static void release_chunk(void *context, size_t chunk, size_t)
{
    const struct mapped_file *file = context;
    const size_t start = chunk * RELEASE_CHUNK_SIZE;
    madvise((void *)(file->bytes + start), min_u64(RELEASE_CHUNK_SIZE, file->size - start), MADV_DONTNEED);
}

void mapped_file_close(struct mapped_file *file)
{
    /* munmap alone would release the pages on one CPU, which takes a tenth of a heap walk's time. */
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0 && usage.ru_maxrss > 2 * RELEASE_CHUNK_SIZE / 1024)
        run_in_parallel(round_up(file->size, RELEASE_CHUNK_SIZE) / RELEASE_CHUNK_SIZE, release_chunk, file);
    if (file->bytes)
        munmap((void *)file->bytes, file->size);
    *file = (struct mapped_file){0};
}

bool is_same_regular_file(const char *path, const char *other)
{
    struct stat a, b;
    return path && other && stat(path, &a) == 0 && S_ISREG(a.st_mode) && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}
