/* The bytes that a shrunk core will hold, each with the reason why. */
#pragma once

#include "core/shrunk.h"
#include "util/map.h"

enum part {
    PART_NONE,
    PART_NOTES, /* the file's own headers and notes, which are no memory */
    PART_CRASH,
    PART_OPTIONS,
    PART_THREADS,
    PART_OBJECTS,
    PART_TRACE,
    PART_LIBRARIES,
    PART_VM,
    PART_CLASSES,
    PART_LAYOUTS,
    PART_COUNT,
};

/* Starts as {0}. */
struct selection {
    struct arena arena;
    struct map chunks;
    uint64_t part_sizes[PART_COUNT];
};

void selection_deinit(struct selection *selection);
/* A byte that was added before stays as it is. */
void selection_add(struct selection *selection, enum part part, uint64_t address, const uint8_t *bytes, size_t size);
bool selection_has(const struct selection *selection, uint64_t address);
/* Sorted, and as long as they can be. */
byte_ranges selection_get_ranges(struct selection *selection);
/* The bytes of one such range, and each one's part. */
void selection_copy(const struct selection *selection, struct byte_range range, uint8_t *bytes_ret, uint8_t *parts_ret);
