/* Instances and bytes by class or by loader, and their growth from one dump to another. */
#pragma once

#include "heap/object_graph.h"
#include "util/json.h"

enum histogram_key : uint8_t { HISTOGRAM_BY_CLASS, HISTOGRAM_BY_LOADER };

struct histogram_row {
    const char *name; /* of the class, or of the loader's class; nullptr if that is not known */
    const char *loader_name;
    uint64_t address, loader_address; /* as in a graph_class; 0 in a comparison */
    struct object_totals totals, earlier;
};

struct histogram {
    enum histogram_key key;
    bool is_complete, is_comparison;
    LIST(struct histogram_row) rows;
    struct histogram_row total;
};

/* Largest first. The names live as long as `graph`. */
struct histogram build_histogram(const struct object_graph *graph, enum histogram_key key, struct arena *arena);
/* Addresses differ from run to run, so rows are joined by name. Largest growth first, without unchanged rows. */
struct histogram compare_histograms(const struct histogram *earlier, const struct histogram *later,
                                    struct arena *arena);
json_t *histogram_to_json(const struct histogram *histogram, uint64_t max_row_count);
