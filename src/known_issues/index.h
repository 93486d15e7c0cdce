/*
 * The index files in memory. Loading only hashes the strings of each line, since parsing them all would take longer
 * than a verdict. A lookup selects lines by those hashes, and parses only these.
 */
#pragma once

#include "known_issues/entry.h"
#include "util/file.h"

#include <stdio.h>

struct index_file {
    const char *path; /* nullptr if it is built in */
    const char *date;
    struct mapped_file contents;
};

struct index_line {
    const char *text;
    uint32_t length, file_index;
    size_t end_key; /* its keys follow those of the line before, and end here */
};

/* Starts with `arena` set, and the rest zero. */
struct issue_index {
    struct arena *arena;
    LIST(struct index_file) files;
    LIST(struct index_line) lines;
    uint32_t *keys;
    size_t key_count;
    const char *date; /* that of the newest file */
};

void issue_index_deinit(struct issue_index *index);

/* Call it before any file is added. */
void add_built_in_issues(struct issue_index *index);
/* An error names the line, but not `path`. `bytes` must outlive the index. */
[[nodiscard]] bool add_index_bytes(struct issue_index *index, const char *path, const char *bytes, size_t size,
                                   struct error *error);
[[nodiscard]] bool add_index_file(struct issue_index *index, const char *path, struct error *error);

/*
 * A line has a key for each string value and assertion line number. Texts that vary from report to report have the key
 * of their longest word instead, and a message also has that of its first word.
 */
uint32_t hash_index_key(const char *text, size_t length);

/* Fails only for a file that was changed and given a matching checksum. */
[[nodiscard]] bool parse_index_line(const struct index_line *line, struct arena *arena, struct issue_entry *entry_ret);

/* Whether a value on the line contains `word`, in any case. */
bool line_contains_word(const struct index_line *line, const char *word);

/* Prints the line of an entry whose sites are normalized. */
void print_index_line(FILE *out, const struct issue_entry *entry);
/* Prints a whole file. `lines` is what print_index_line printed. */
void print_index_file(FILE *out, const char *date, const char *lines, size_t size);
