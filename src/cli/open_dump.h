/* What every command that reads one core has in common. */
#pragma once

#include "cli/command.h"
#include "dump/dump.h"
#include "util/json.h"

/* --layout, --sysroot and --jdk */
extern const struct command_option core_options[];

/* Extracts the archives of --sysroot and --jdk into `files`, which must outlive `options`. Prints the error if it
 * fails. */
[[nodiscard]] bool load_dump_options(struct dump_options *options, struct archived_files *files,
                                     const struct arguments *arguments);

/* Starts as {0}. */
struct opened_dump {
    struct archived_files libraries;
    bool may_lack_vm; /* set it before opening, or else the dump's `vm` is never nullptr */
    struct dump *dump;
};

/* Prints the error if it fails. */
bool open_dump(struct opened_dump *opened, const struct arguments *arguments, const char *path);
void close_dump(struct opened_dump *opened);
