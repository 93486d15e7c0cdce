/* The files that --output names. No command replaces or appends to one of its own inputs. */
#pragma once

#include "cli/command.h"
#include "util/output_file.h"

/* Returns every path that the command may read: its operands and the values of its options that name files. */
j9t_texts list_input_paths(const struct arguments *arguments);

/*
 * Whether `path` is one of `inputs`, or a file inside one, by device and inode. "-" is standard input. An empty file
 * and a report of an earlier run do not count inside a directory, since a directory search skips them.
 */
bool is_input_file(j9t_texts inputs, const char *path);

/*
 * Opens `path`, which must not exist, with mode 0600 if the command's output is sensitive. Prints a message unless it
 * returns STATUS_OK.
 */
enum exit_status create_output_file(const struct arguments *arguments, const char *path, struct output_file *file_ret);
