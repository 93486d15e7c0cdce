/* A session with one dump, which runs jdmpview's commands a line at a time. It shows secrets like any other data. */
#pragma once

#include "dump/dump.h"
#include "vm/crash.h"

/* What `+` and `-` go on from. */
struct shown_memory {
    uint64_t address, size;
};

enum { LONGEST_PATTERN = 256 };

/* What `findnext` goes on with. */
struct memory_search {
    uint8_t pattern[LONGEST_PATTERN];
    size_t size; /* 0 before the first search */
    uint64_t next, last, alignment, shown_bytes, most_matches;
};

/* Set the first four, and leave the rest zero. */
struct shell {
    struct dump *dump;
    struct vm *vm;
    j9t_texts input_paths; /* no output may replace these */
    bool may_write_files;

    /* The command that is running. */
    struct arena *arena;
    const char *name;
    j9t_texts words; /* after its name */
    FILE *out;
    struct error error;
    uint32_t checks;
    bool is_interrupted;

    bool has_quit;
    const struct crash *crash;
    struct shown_memory shown;
    struct memory_search search;
};

enum { MAX_LINE_LENGTH = 1 << 16 };

/* False if the command failed, with the cause in `shell->error`. */
bool shell_run_line(struct shell *shell, const char *line, FILE *out);
/* Without a pasted prompt. nullptr if the line is blank or a comment. */
const char *command_in_line(const char *line);
