/* What each accumulation retains, by class, and a sample of those objects. */
#pragma once

#include "heap/accumulation.h"

struct class_counts {
    struct object_totals retained; /* shallow sizes of the whole retained set */
    struct object_totals children; /* retained sizes of the direct children */
};

/* An object that stands for `weight` bytes of the accumulations. */
struct heap_sample {
    object_id id;
    uint64_t weight;
};
typedef LIST(struct heap_sample) sample_list;
/* How many of a sample's dominators are inspected. */
constexpr size_t MAX_CLIMB_LENGTH = 64;

struct retained_counts {
    struct class_counts *classes; /* by accumulation, and then by class */
    sample_list samples;          /* by id */
    uint64_t live_count;
};

/* `labels` has FIRST_LABEL plus the index of the accumulation that retains each object, as propagate_labels leaves it.
 */
struct retained_counts count_retained_objects(const struct accumulation_search *search, const uint32_t *labels,
                                              struct arena *arena);
