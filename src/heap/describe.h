/* Objects and references as results show them. They hold names, and never a value. */
#pragma once

#include "heap/object_graph.h"
#include "model/mapping.h"

struct object_description {
    uint64_t address; /* 0 if there is no object */
    const char *class_name;
    const char *label; /* "java/util/HashMap@0xfff2a310", "[B@0xfff2a310 (64 elements)", "class demo/Shop@0xfc0303c8" */
    struct j9t_number size;
};

struct reference_description {
    enum reference_kind kind;
    bool is_certain;
    const char *name, *thread, *frame;
    const char *label; /* ".table", "static sessions", "[3]"; nullptr if there is no reference */
};

struct heap_referrer {
    struct object_description object; /* absent for a root */
    struct reference_description via;
};

extern const struct mapping object_description_mapping, reference_description_mapping, heap_referrer_mapping,
    object_totals_mapping;

struct object_description describe_object(const struct object_graph *graph, object_id id, struct arena *arena);
/* For an `address` that may be 0, or hold a corrupt object. */
struct object_description describe_core_object(struct vm *vm, uint64_t address, struct arena *arena);
struct reference_description format_reference(const struct reference_info *info, bool is_root, struct arena *arena);

/* "demo/Shop.tax:66" */
const char *format_frame(const struct j9t_java_frame *frame, struct arena *arena);
/* "3,542", or "3.5 million" */
const char *format_quantity(uint64_t count, struct arena *arena);
/* Removes the addresses and serial numbers that make the names of hidden classes differ between runs. */
const char *get_stable_class_name(const char *name, struct arena *arena);
uint32_t compute_percent(uint64_t part, uint64_t whole);
