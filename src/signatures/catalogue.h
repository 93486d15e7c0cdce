/* Every signature that can be recognised, built in or loaded. */
#pragma once

#include "dump/dump.h"
#include "util/json.h"
#include "util/map.h"
#include "util/regex.h"

#include <j9triage/plugin.h>

struct catalogue_entry {
    struct j9t_signature signature;
    const json_t *rule; /* nullptr for a signature in C */
    const char *source; /* the user's file, or nullptr if it is built in */
};

struct catalogue {
    struct arena arena;
    LIST(struct catalogue_entry) entries;
    struct string_map ids; /* each entry's index, plus 1 */
    LIST(json_t *) rule_files;
    LIST(void *) libraries;        /* from dlopen */
    struct regex_matcher *matcher; /* caches the rules' compiled patterns */
};

/* One for each plugins/NAME.c, then nullptr. The build generates it. */
extern const struct j9t_plugin *const built_in_plugins[];

/* A rule path may be a directory of .json files. An error starts with the path of the invalid file. */
[[nodiscard]] struct catalogue *catalogue_create(j9t_texts rule_paths, j9t_texts plugin_paths, struct error *error);
void catalogue_destroy(struct catalogue *catalogue);

/* Adds the findings, the cause first, and the next steps. `dump` and `piped_phd` may be nullptr. */
void evaluate_signatures(const struct catalogue *catalogue, struct j9t_incident *incident, struct dump *dump,
                         const struct mapped_file *piped_phd, struct arena *arena);
