/* The part of an HPROF file before the objects: names, classes, stack traces and roots. */
#pragma once

#include "heap/core_graph.h"
#include "heap/hprof_writer.h"

enum hprof_type { HPROF_OBJECT = 2, HPROF_BOOLEAN = 4 /* and the other primitives */ };
enum { HPROF_NO_TRACE = 1 }; /* the serial number of an empty stack trace */

struct hprof_field {
    const char *name;
    uint32_t offset;
    uint8_t type;
    uint8_t slot_size, size; /* in the core, and in the file */
};
typedef LIST(struct hprof_field) hprof_fields;

struct hprof_class {
    uint64_t id;         /* its Class object, or else its J9Class; 0 if it is left out */
    hprof_fields fields; /* its own, then its superclass's */
    size_t own_count;
    uint32_t value_bytes;
    uint8_t element_type, element_size; /* of an array; the size is that in the core */
    bool is_class_class;
};

struct hprof_classes {
    struct hprof_class *by_index;
    struct map class_objects; /* a set of those that are written as classes, and not as instances */
};

/* The caller releases `class_objects`. */
struct hprof_classes write_hprof_classes(struct core_graph *graph, struct hprof_writer *writer);
