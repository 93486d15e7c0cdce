/* The words of a core that the analysis reads, grouped by the code that reads them. */
#pragma once

#include "core/core.h"
#include "util/file.h"

struct target {
    uint64_t address, file_offset;
    uint64_t earlier_pointer; /* one that was read shortly before: putting it here closes a list into a circle */
    uint8_t size;
};

struct target_group {
    LIST(struct target) targets;
};

/* A choice among the groups reaches a field that is read once as often as one that is read for every class. */
struct targets {
    LIST(struct target_group) groups;
    LIST(struct target) heap_pieces; /* the start of each part of the heap that is in the file */
    uint64_t some_object, some_class, some_thread;
    bool big_endian;
};

bool find_targets(struct targets *targets, int descriptor, struct arena *arena, struct error *error);
