/* The first pass over the inputs: reads the logs, javacores and Snap files, and finds the cores. */
#pragma once

#include "dump/dump.h"
#include "input/found_cores.h"
#include "model/record.h"

struct input_problem {
    const char *path, *cause;
    enum error_code code;
};

/* Starts as {0}. */
struct inputs {
    bool lists_classes; /* an option: whether to read the classes of javacores */
    record_list records;
    found_core_list cores;
    LIST(struct input_problem) problems;
};

/* `timeout_seconds` limits the reading of each file; 0 does not. */
void collect_inputs(struct inputs *inputs, j9t_texts paths, const struct dump_options *options,
                    uint64_t timeout_seconds, struct arena *arena);
void inputs_deinit(struct inputs *inputs);
