/* Whether the memory of the suspects belongs to many class loaders that should have been collected. */
#pragma once

#include "heap/retained_counts.h"
#include "heap/suspects.h"

struct loader_candidates {
    struct loader_leak leak; /* without its holder and path */
    object_list loaders;     /* a few of them */
};

/* `labels` come from propagate_labels, and those from FIRST_LABEL on are suspects. */
struct loader_candidates find_leaked_loaders(const struct dominator_tree *tree, const uint32_t *labels,
                                             sample_list samples, struct arena *arena);

/* Completes `candidates->leak` with what pins most of the loaders. */
[[nodiscard]] bool find_loader_holder(const struct dominator_tree *tree, struct loader_candidates *candidates,
                                      struct arena *arena, struct error *error);
