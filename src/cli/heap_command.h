/* What the `heap` commands have in common. */
#pragma once

#include "cli/open_dump.h"
#include "cli/result.h"
#include "dump/heap_dump.h"

/* Opens a core or a PHD file. If that fails, it prints why. */
bool open_heap_dump(struct heap_dump *dump, const struct arguments *arguments, const char *path,
                    enum graph_detail detail);

/* Prints the diagnostics, which may be nullptr, and then the error. */
enum exit_status report_heap_error(const struct diagnostics *diagnostics, const char *path, const struct error *error);

/* Takes over `members`, and prints them as the command's result. */
enum exit_status print_heap_result(const struct arguments *arguments, json_t *members,
                                   const struct diagnostics *diagnostics, text_renderer *render);

/* For a comparison: adds the diagnostics of the first dump to `target`. */
void copy_earlier_diagnostics(struct diagnostics *target, const struct diagnostics *earlier);
