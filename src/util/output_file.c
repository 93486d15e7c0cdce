#include "util/output_file.h"

#include "util/arena.h"
#include "util/text.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct temporary_name {
    struct temporary_name *next;
    atomic_bool is_linked;
    char path[];
};

/* A signal handler walks this list, so it is global and its nodes are never freed. */
static struct temporary_name *_Atomic temporary_names;

static const char *register_temporary_name(struct output_file *file)
{
    const size_t size = strlen(file->path) + sizeof ".4294967295.part";
    struct temporary_name *name = xcalloc(sizeof *name + size, 1);
    snprintf(name->path, size, "%s.%u.part", file->path, (unsigned)getpid());
    name->is_linked = true;
    name->next = temporary_names;
    temporary_names = file->temporary = name;
    return name->path;
}

static void remove_temporary_name(struct temporary_name *name)
{
    if (name && atomic_exchange(&name->is_linked, false))
        unlink(name->path);
}

void remove_temporary_output_files(void)
{
    for (struct temporary_name *name = temporary_names; name; name = name->next)
        remove_temporary_name(name);
}

static bool fail_output(struct error *error)
{
    return FAIL(error, ERROR_IO, "%s", errno == EEXIST ? "the file already exists" : strerror(errno));
}

static int open_temporary_file(struct output_file *file, mode_t mode)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s", file->path);
    const int descriptor = open(dirname(directory), O_TMPFILE | O_RDWR | O_CLOEXEC, mode);
    if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR))
        return descriptor;
    return open(register_temporary_name(file), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode);
}

/* The same mode with another group would let other users read the file. */
static void inherit_group(int descriptor, const struct stat *replaced)
{
    struct stat status;
    if (fchown(descriptor, (uid_t)-1, replaced->st_gid) != 0 && fstat(descriptor, &status) == 0)
        fchmod(descriptor, status.st_mode & (S_IRWXU | S_IRWXO | (status.st_mode & S_IRWXO) << 3));
}

bool output_file_open(struct output_file *file, const char *path, unsigned flags, struct error *error)
{
    struct stat existing;
    const bool exists = stat(path, &existing) == 0;
    *file = (struct output_file){
        .path = path,
        .replaces_existing = flags & REPLACE_EXISTING,
        .is_direct =
            starts_with(path, "/dev/std") || starts_with(path, "/dev/fd/") || (exists && !S_ISREG(existing.st_mode)),
    };
    if (!file->is_direct && !file->replaces_existing && lstat(path, &(struct stat){0}) == 0) {
        errno = EEXIST;
        return fail_output(error);
    }
    const mode_t mode = (flags & OWNER_ONLY ? 0600 : 0666) & (exists ? existing.st_mode : 0666);
    const int descriptor =
        file->is_direct ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : open_temporary_file(file, mode);
    if (descriptor >= 0 && exists && !file->is_direct)
        inherit_group(descriptor, &existing);
    file->stream = descriptor < 0 ? nullptr : fdopen(descriptor, "w");
    return file->stream || fail_output(error);
}

bool output_file_restrict(struct output_file *file, struct error *error)
{
    struct stat status;
    const int descriptor = fileno(file->stream);
    return file->is_direct || (fstat(descriptor, &status) == 0 && fchmod(descriptor, status.st_mode & 0600) == 0) ||
           fail_output(error);
}

static bool link_descriptor(const struct output_file *file, const char *name)
{
    char source[sizeof "/proc/self/fd/-2147483648"];
    snprintf(source, sizeof source, "/proc/self/fd/%d", fileno(file->stream));
    return linkat(AT_FDCWD, source, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool link_output_file(struct output_file *file)
{
    if (!file->temporary) {
        if (link_descriptor(file, file->path))
            return true;
        /* Only rename replaces a file atomically. */
        if (errno != EEXIST || !file->replaces_existing || !link_descriptor(file, register_temporary_name(file)))
            return false;
    }
    if (!file->replaces_existing && access(file->path, F_OK) == 0) {
        errno = EEXIST;
        return false;
    }
    return rename(file->temporary->path, file->path) == 0;
}

bool output_file_commit(struct output_file *file, struct error *error)
{
    const bool is_written =
        (fflush(file->stream) == 0 && !ferror(file->stream) && (file->is_direct || link_output_file(file))) ||
        fail_output(error);
    output_file_close(file);
    return is_written;
}

void output_file_close(struct output_file *file)
{
    if (file->stream)
        fclose(file->stream);
    remove_temporary_name(file->temporary);
    *file = (struct output_file){0};
}
