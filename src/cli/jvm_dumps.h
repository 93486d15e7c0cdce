/* The operands of `threads` and `classes`: cores and javacores of one JVM. */
#pragma once

#include "cli/command.h"
#include "dump/dump.h"
#include "model/record.h"

struct opened_core {
    struct dump *dump; /* it has a VM */
    struct record *record;
};

/* Starts as {}. */
struct jvm_dumps {
    record_list records; /* of the cores, the javacores and the output of `top` */
    LIST(struct opened_core) cores;
    struct diagnostics diagnostics;
    struct dump_options options;
    struct archived_files libraries;
};

/* Prints an error and returns false if one of `paths` cannot be read, or if they hold dumps of several JVMs. */
[[nodiscard]] bool open_jvm_dumps(struct jvm_dumps *dumps, const struct arguments *arguments, j9t_texts paths,
                                  bool lists_classes);
void close_jvm_dumps(struct jvm_dumps *dumps);

/* Returns the diagnostics of every record and core. */
const struct diagnostics *collect_diagnostics(struct jvm_dumps *dumps);
