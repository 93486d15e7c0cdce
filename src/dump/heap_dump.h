/* An open core or PHD file, with its object graph. */
#pragma once

#include "dump/dump.h"
#include "heap/object_graph.h"

/* Starts as {}, and must not be moved. */
struct heap_dump {
    struct object_graph *graph;
    struct diagnostics *diagnostics;    /* nullptr until the file is open */
    struct archived_files option_files; /* for the caller: what the options refer to. It is released with the dump. */
    struct dump *core;                  /* nullptr for a PHD file, which has the rest */
    struct dump_input phd;
    struct arena arena;
    struct diagnostics phd_diagnostics;
};

/* `kinds` is a set of CONTENT_MASKs. Close the dump even if this fails: its diagnostics may say more. */
[[nodiscard]] bool heap_dump_open(struct heap_dump *dump, const char *path, uint32_t kinds,
                                  const struct dump_options *options, enum graph_detail detail, struct error *error);
/* The same for a PHD file that is already mapped. `file` must outlive the dump. */
[[nodiscard]] bool heap_dump_read_phd(struct heap_dump *dump, const struct mapped_file *file, struct error *error);
void heap_dump_close(struct heap_dump *dump);
