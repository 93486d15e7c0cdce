/* The few objects, or classes of objects, that keep a large share of the heap alive: who holds them, and what they
 * hold. */
#pragma once

#include "heap/accumulation.h"
#include "heap/holders.h"

struct class_usage {
    const char *class_name;
    uint64_t instances, bytes;
};
typedef LIST(struct class_usage) class_usage_list;

struct suspect {
    struct object_description object; /* the accumulation point, or one member of a group */
    uint64_t instances, retained_bytes;
    uint32_t percent;
    const char *summary; /* "demo/Session@0x10 retains 1.0 MiB, 91% of the live heap" */
    struct holder holder;
    class_usage_list children; /* what it dominates directly, with retained sizes */
    class_usage_list contents; /* all that it retains, with shallow sizes */
    const char *element_class; /* the outermost class, preferably an application's, that most of its bytes lie under */
    const char *contents_summary; /* "3,542 demo/Session with 3.5 million demo/Order$Line" */
    heap_path path;
    const char *path_line;
};

/* Many loaders of one class that should have been collected. */
struct loader_leak {
    const char *loader_class; /* nullptr if there is no such leak */
    uint64_t loader_count;
    uint32_t percent;            /* of the live heap, estimated from a sample */
    const char *duplicate_class; /* one that several of them define, or nullptr */
    const char *pinned_class;    /* theirs, which `holder` leads to; nullptr if it leads to the loader itself */
    struct holder holder;        /* what pins them */
    heap_path path;              /* to one of them */
    const char *path_line;
};

struct heap_suspects {
    bool is_complete, has_inferred_roots;
    struct object_totals live;
    LIST(struct suspect) suspects; /* largest first */
    struct loader_leak loader_leak;
    retainer_list retainers;
};
extern const struct mapping heap_suspects_mapping;

/* Uses up the tree's `scratch`. The result lives in `arena`, but its stacks live as long as the graph. */
[[nodiscard]] bool find_suspects(struct dominator_tree *tree, struct heap_suspects *result, struct arena *arena,
                                 struct error *error);
