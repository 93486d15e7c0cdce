/* Finds the files under the operands. Whatever is skipped without an error cannot hold a crash. */
#include "input/walk.h"

#include "util/map.h"
#include "util/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

static constexpr unsigned MAX_DIRECTORY_DEPTH = 128;

struct directory_link {
    const char *path;
    uint64_t target_id;
};

struct traversal {
    struct walk *walk;
    struct arena arena;
    struct map named_ids, visited_ids;
    LIST(struct directory_link) links;
};

static uint64_t get_file_id(const struct stat *status)
{
    return XXH3_64bits_withSeed(&status->st_ino, sizeof status->st_ino, status->st_dev);
}

static void report_cause(struct walk *walk, const char *path, enum error_code code, const char *cause)
{
    struct error error;
    error_set(&error, code, "%s", cause);
    walk->report_error(walk, path, &error);
}

static void walk_file(struct traversal *traversal, const char *path, const struct stat *status)
{
    if (!map_add(&traversal->visited_ids, get_file_id(status)))
        return;
    const int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | (S_ISFIFO(status->st_mode) ? 0 : O_NONBLOCK));
    if (descriptor < 0) {
        report_cause(traversal->walk, path, ERROR_IO, strerror(errno));
        return;
    }
    walk_descriptor(traversal->walk, descriptor, path, nullptr, map_find(&traversal->named_ids, get_file_id(status)));
    close(descriptor);
}

static int compare_names(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

static int is_walked_entry(const struct dirent *entry)
{
    const char *name = entry->d_name;
    return !string_equals(name, ".") && !string_equals(name, "..") && !string_equals(name, ".git");
}

/* NOLINTBEGIN(misc-no-recursion): bounded by MAX_DIRECTORY_DEPTH */
static void walk_directory(struct traversal *traversal, const char *path, const struct stat *status, unsigned depth);

static void walk_directory_entry(struct traversal *traversal, const char *path, unsigned depth)
{
    struct stat status;
    const bool is_link = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    if (stat(path, &status) != 0) {
        const int cause = errno;
        const bool is_absent = cause == ENOENT || cause == ENOTDIR || cause == ELOOP;
        if (!is_absent || has_dump_name(path) || has_core_name(path))
            report_cause(traversal->walk, path, ERROR_IO, strerror(cause));
    } else if (S_ISDIR(status.st_mode) && is_link) {
        PUSH(&traversal->arena, traversal->links,
             (struct directory_link){arena_strdup(&traversal->arena, path), get_file_id(&status)});
    } else if (S_ISDIR(status.st_mode)) {
        walk_directory(traversal, path, &status, depth + 1);
    } else if (S_ISREG(status.st_mode)) {
        walk_file(traversal, path, &status);
    } else if (has_dump_name(path) || has_core_name(path)) {
        report_cause(traversal->walk, path, ERROR_WRONG_FORMAT, "not a regular file");
    }
}

static void walk_directory(struct traversal *traversal, const char *path, const struct stat *status, unsigned depth)
{
    if (!map_add(&traversal->visited_ids, get_file_id(status)))
        return;
    SCOPED(arena_deinit) struct arena arena = {0};
    if (depth > MAX_DIRECTORY_DEPTH) {
        report_cause(traversal->walk, path, ERROR_LIMIT_EXCEEDED,
                     arena_printf(&arena, "the directory depth exceeds the limit of %u", MAX_DIRECTORY_DEPTH));
        return;
    }
    struct dirent **entries;
    const int count = scandir(path, &entries, is_walked_entry, compare_names);
    if (count < 0) {
        /* Every ext4 volume has one that only root can read, and only fsck writes to. */
        if (depth == 0 || !ends_with(path, "/lost+found"))
            report_cause(traversal->walk, path, ERROR_IO, strerror(errno));
        return;
    }
    const char *separator = ends_with(path, "/") ? "" : "/";
    for (int i = 0; i < count; i++) {
        if (!traversal->walk->is_stopped)
            walk_directory_entry(traversal, arena_printf(&arena, "%s%s%s", path, separator, entries[i]->d_name), depth);
        free(entries[i]);
    }
    free(entries);
}
/* NOLINTEND(misc-no-recursion) */

const char *get_file_path(struct arena *arena, const char *path)
{
    const char *end = access(path, F_OK) == 0 ? nullptr : strchr(path, '!');
    for (; end; end = strchr(end + 1, '!')) {
        const char *prefix = arena_strndup(arena, path, (size_t)(end - path));
        if (access(prefix, F_OK) == 0)
            return prefix;
    }
    return path;
}

static void walk_archive_entry(struct traversal *traversal, const char *archive_path, const char *path)
{
    struct error error;
    const int descriptor = open_regular_file(archive_path, &error);
    if (descriptor < 0) {
        traversal->walk->report_error(traversal->walk, path, &error);
        return;
    }
    if (map_add(&traversal->visited_ids, XXH3_64bits(path, strlen(path))))
        walk_descriptor(traversal->walk, descriptor, archive_path, path, false);
    close(descriptor);
}

static void walk_operand(struct traversal *traversal, const char *path)
{
    struct stat status;
    const bool is_stdin = string_equals(path, "-");
    const char *file_path = get_file_path(&traversal->arena, path);
    if (file_path != path) {
        walk_archive_entry(traversal, file_path, path);
    } else if ((is_stdin ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0) {
        report_cause(traversal->walk, path, ERROR_IO, strerror(errno));
    } else if (is_stdin) {
        if (map_add(&traversal->visited_ids, get_file_id(&status)))
            walk_descriptor(traversal->walk, STDIN_FILENO, path, nullptr, true);
    } else if (S_ISDIR(status.st_mode)) {
        walk_directory(traversal, path, &status, 0);
    } else if (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode)) {
        walk_file(traversal, path, &status);
    } else {
        report_cause(traversal->walk, path, ERROR_WRONG_FORMAT, "a device or socket, not a file");
    }
}

void walk_paths(struct walk *walk, j9t_texts paths)
{
    struct traversal traversal = {.walk = walk};
    FOR_EACH(path, paths) {
        struct stat status;
        if (stat(*path, &status) == 0)
            map_add(&traversal.named_ids, get_file_id(&status));
    }
    FOR_EACH(path, paths) {
        walk_operand(&traversal, *path);
    }
    /* A link to a directory is not followed, as it may lead anywhere, up to the whole file system. */
    FOR_EACH(link, traversal.links) {
        if (!walk->is_stopped && map_add(&traversal.visited_ids, link->target_id))
            report_cause(walk, link->path, ERROR_UNSUPPORTED,
                         "a symbolic link to a directory outside the inputs; name it too, to have it read");
    }
    map_deinit(&traversal.named_ids);
    map_deinit(&traversal.visited_ids);
    arena_deinit(&traversal.arena);
}

void walk_path(struct walk *walk, const char *path)
{
    walk_paths(walk, (j9t_texts){&path, 1});
}
