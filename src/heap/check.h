/* Corruption in a core's heap: bad headers, and references from live objects and roots that lead to no object. */
#pragma once

#include "heap/core_graph.h"
#include "heap/describe.h"

enum heap_problem_kind : uint8_t { PROBLEM_BAD_HEADER, PROBLEM_BAD_REFERENCE, PROBLEM_BAD_ROOT };

struct heap_problem {
    enum heap_problem_kind kind;
    struct j9t_number address;
    struct j9t_number skipped_bytes, header; /* of a bad header; `header` may be a secret */
    struct heap_referrer source;             /* of a bad reference or root, like the next two */
    struct j9t_number target, bad_reference_count;
    struct object_description previous;
    bool is_overrun_likely;
    LIST(struct heap_referrer) referrers;
    uint64_t referrer_count;
    j9t_texts explanation; /* sentences: what is wrong, then the previous object and the referrers */
};
typedef LIST(struct heap_problem) heap_problem_list;

struct heap_check {
    bool is_complete;
    struct checked_counts {
        uint64_t header_count, live_object_count;
    } checked;
    uint64_t problem_count, doubt_count; /* listed or not */
    heap_problem_list problems;
    heap_problem_list doubts; /* bad references that may be harmless */
};
extern const struct mapping heap_check_mapping;

struct heap_check check_heap(struct core_graph *graph, bool include_sensitive, struct arena *arena);
