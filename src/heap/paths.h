/* The shortest chains of strong references from the roots. */
#pragma once

#include "heap/describe.h"
#include "heap/dominator_tree.h"

/* A step that repeats stands for the same field of the same class, several times in a row. `target` is the last. */
struct path_step {
    object_id holder, target;
    struct reference_info reference;
    struct reference_description via;
    struct object_description object;
    uint64_t repeats, omitted_before;
};
/* From the root on. Empty if no strong reference leads to the object. */
typedef LIST(struct path_step) heap_path;
typedef LIST(object_id) object_list;

struct path_step create_path_step(struct object_graph *graph, object_id holder, uint32_t position, object_id target,
                                  struct arena *arena);
/* Gives null for an empty path. */
json_t *heap_path_to_json(const void *path);

enum root_order : uint8_t {
    ANY_ROOT,
    /* Statics and JNI references, then Thread objects, then the application's frames, and only then other roots. */
    PREFER_GLOBAL_ROOTS,
};

/* A breadth-first search that can be resumed. Starts as {}. */
struct path_search {
    struct object_graph *graph;
    const uint32_t *inferred_roots;
    enum root_order order;
    uint32_t phase;
    struct queue_entry {
        object_id object; /* NO_OBJECT for the rest of the holder's references, from `position` on */
        uint32_t holder_index, position;
    } *queue;
    uint32_t length, reported_count, expanded_count, next_position;
    struct reference_batch lookahead[MAX_HOLDER_COUNT]; /* the first batches of the next entries to expand */
    uint32_t lookahead_first, lookahead_end;            /* indexes in the queue */
    /* The caller may set it: each eighth of a huge array then counts as a step further away than the one before. */
    bool splits_arrays;
    uint32_t split_count;
    uint32_t cleanable_class; /* whose instances are expanded just before the other roots; or NO_INDEX */
    uint32_t *deferred_indexes, deferred_count; /* of those in the queue */
    uint32_t *is_queued, *is_pruned;            /* bit sets */
};

/* `tree` may be nullptr unless the graph infers its roots. */
[[nodiscard]] bool path_search_init(struct path_search *search, struct object_graph *graph,
                                    const struct dominator_tree *tree, enum root_order order, struct error *error);
void path_search_deinit(struct path_search *search);
/* Returns the next reachable object, or NO_OBJECT after the last. */
object_id reach_next_object(struct path_search *search);
/* Returns the object that will be reached after `distance` others, if that is known yet; else NO_OBJECT. */
static inline object_id peek_next_object(const struct path_search *search, uint32_t distance)
{
    return search->length - search->reported_count > distance ? search->queue[search->reported_count + distance].object
                                                              : NO_OBJECT;
}
/* Returns the path to the object that was reached last. */
heap_path build_path(struct path_search *search, struct arena *arena);

/* Returns a path for each of `targets`, or nullptr on failure. `tree` is as above. */
[[nodiscard]] heap_path *find_paths(struct object_graph *graph, const struct dominator_tree *tree, object_list targets,
                                    enum root_order order, struct arena *arena, struct error *error);

/* "class demo/Shop -> static sessions -> .table" */
const char *format_path(const struct object_graph *graph, heap_path path, struct arena *arena);
