/* From paths to the files that they stand for: through directories, compression and archives, in a fixed order. */
#pragma once

#include "input/recognise.h"
#include "input/stream.h"
#include "util/arena.h"
#include "util/file.h"

#include <j9triage/incident.h>

/* Valid only while it is being visited. */
struct artifact {
    const char *path;      /* for display: an entry is "ARCHIVE!ENTRY" */
    const char *file_path; /* of the file that is or contains it; nullptr if that cannot be read twice */
    struct content content;
    struct stream *stream;
    int descriptor;         /* of a regular file that holds exactly these bytes; otherwise -1 */
    int file_descriptor;    /* of the file or pipe that is or contains it */
    uint64_t file_number;   /* the same for all the artifacts of one file or pipe; never 0 */
    unsigned archive_depth; /* how many archives contain it */
    bool is_decompressed;
    bool is_named; /* by the user, not found in a directory or archive */
};

/* Starts with its callbacks and options set, and the rest zero. */
struct walk {
    /* Returns whether it has dealt with the stream's error, if there is one. */
    bool (*visit)(struct walk *walk, const struct artifact *artifact);
    /* For whatever could hold a crash and was not read. */
    void (*report_error)(struct walk *walk, const char *path, const struct error *error);
    uint64_t timeout_seconds;  /* for each file, and anew after each core in it; 0 for none; a pipe has none */
    struct progress *progress; /* or nullptr */
    uint64_t memory_budget;    /* for artifact_map; see map_stream */
    bool skips_inner_archives; /* but for those in the outermost archive, as the layers of an image are */
    bool is_stopped;           /* `visit` may set it to end the walk */
    uint64_t file_count;
};

/* "-" is standard input, and "ARCHIVE!ENTRY" one entry. A file that several paths or links lead to is visited once. */
void walk_paths(struct walk *walk, j9t_texts paths);
void walk_path(struct walk *walk, const char *path);

[[nodiscard]] bool artifact_map(struct walk *walk, const struct artifact *artifact, struct mapped_file *file,
                                struct error *error);

/* For walk.c: visits everything in one open file or pipe, or only `entry_path` and the libraries after it. */
void walk_descriptor(struct walk *walk, int descriptor, const char *path, const char *entry_path, bool is_named);

/* For "ARCHIVE!ENTRY", returns ARCHIVE. For the path of a file, returns `path` itself. */
const char *get_file_path(struct arena *arena, const char *path);
