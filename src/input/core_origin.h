/* What a core handler recorded with a core: systemd-coredump's attributes, and core-dump-handler's JSON files. */
#pragma once

#include "input/walk.h"
#include "util/arena.h"
#include "util/map.h"

/* Starts with `arena` set, and the rest zero. */
struct core_origins {
    struct arena *arena;
    struct string_map by_core_path; /* indexes into `list`, plus 1 */
    LIST(struct j9t_origin) list;
};

void core_origins_deinit(struct core_origins *origins);

/* Records what the name and the extended attributes of the core `artifact` say. */
void core_origins_add_core(struct core_origins *origins, const struct artifact *artifact);
/* Returns false, having read nothing, unless `artifact` is one of the core-dump-handler's JSON files. */
bool core_origins_add_metadata(struct core_origins *origins, const struct artifact *artifact);

/* Its `handler` is nullptr if nothing is known. */
struct j9t_origin core_origins_get(const struct core_origins *origins, const char *core_path);
