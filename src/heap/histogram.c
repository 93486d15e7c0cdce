#include "heap/histogram.h"

#include "heap/describe.h"

static int compare_rows(const void *a, const void *b)
{
    const struct histogram_row *first = a, *second = b;
    return compare_u64(second->totals.bytes + first->earlier.bytes, first->totals.bytes + second->earlier.bytes)
               ?: strcmp(first->name ?: "", second->name ?: "") ?: compare_u64(first->address, second->address);
}

struct histogram build_histogram(const struct object_graph *graph, enum histogram_key key, struct arena *arena)
{
    struct histogram histogram = {key, graph->is_complete, .total.totals = graph->totals};
    SCOPED(map_deinit) struct map row_numbers = {};
    FOR_EACH(class, graph->classes) {
        if (!class->totals.instances)
            continue;
        const bool is_by_class = key == HISTOGRAM_BY_CLASS;
        /* A PHD file has two entries for java/lang/Class, and no address for an array class. */
        uint64_t *number = map_slot(&row_numbers, is_by_class ? (uintptr_t)class->name : class->loader_address);
        if (!*number || !histogram.rows.items) {
            PUSH(arena, histogram.rows,
                 (struct histogram_row){is_by_class ? class->name : class->loader_name, class->loader_name,
                                        is_by_class ? class->address : class->loader_address,
                                        .loader_address = class->loader_address});
            *number = histogram.rows.count;
        }
        add_totals(&histogram.rows.items[*number - 1].totals, class->totals);
    }
    SORT(histogram.rows, compare_rows);
    return histogram;
}

static struct histogram_row *get_named_row(struct histogram *histogram, struct string_map *row_numbers,
                                           const char *name, struct arena *arena)
{
    name = get_stable_class_name(name, arena);
    uint64_t *number = string_map_slot(row_numbers, name ?: "");
    if (!*number || !histogram->rows.items) {
        PUSH(arena, histogram->rows, (struct histogram_row){.name = name});
        *number = histogram->rows.count;
    }
    return &histogram->rows.items[*number - 1];
}

struct histogram compare_histograms(const struct histogram *earlier, const struct histogram *later, struct arena *arena)
{
    struct histogram result = {later->key, earlier->is_complete && later->is_complete, .is_comparison = true,
                               .total = {.totals = later->total.totals, .earlier = earlier->total.totals}};
    SCOPED(string_map_deinit) struct string_map row_numbers = {};
    FOR_EACH(row, earlier->rows)
        add_totals(&get_named_row(&result, &row_numbers, row->name, arena)->earlier, row->totals);
    FOR_EACH(row, later->rows)
        add_totals(&get_named_row(&result, &row_numbers, row->name, arena)->totals, row->totals);
    size_t changed_count = 0;
    FOR_EACH(row, result.rows)
        if (row->totals.instances != row->earlier.instances || row->totals.bytes != row->earlier.bytes)
            result.rows.items[changed_count++] = *row;
    result.rows.count = changed_count;
    SORT(result.rows, compare_rows);
    return result;
}

static json_t *add_counts(json_t *object, const struct histogram *histogram, const struct histogram_row *row)
{
    json_object_set_new_nocheck(object, "instances", json_count(row->totals.instances));
    json_object_set_new_nocheck(object, "bytes", json_count(row->totals.bytes));
    if (histogram->is_comparison) {
        json_object_set_new(object, "instances_growth",
                            json_integer((int64_t)(row->totals.instances - row->earlier.instances)));
        json_object_set_new(object, "bytes_growth", json_integer((int64_t)(row->totals.bytes - row->earlier.bytes)));
    }
    return object;
}

static json_t *known_address_to_json(uint64_t address)
{
    return address ? json_address(address) : json_null();
}

static json_t *row_to_json(const struct histogram *histogram, const struct histogram_row *row, struct map *loaders)
{
    json_t *object = json_object();
    json_object_set_new_nocheck(object, "name", json_string_or_null(row->name));
    add_counts(object, histogram, row);
    if (histogram->is_comparison)
        return object;
    json_object_set_new_nocheck(object, "address", known_address_to_json(row->address));
    if (histogram->key != HISTOGRAM_BY_CLASS)
        return object;
    json_t *loader = json_incref(map_find_pointer(loaders, row->loader_address));
    if (!loader) {
        loader = json_pack("{soso}", "address", known_address_to_json(row->loader_address), "class",
                           json_string_or_null(row->loader_name));
        map_put_pointer(loaders, row->loader_address, loader);
    }
    json_object_set_new_nocheck(object, "loader", loader);
    return object;
}

json_t *histogram_to_json(const struct histogram *histogram, uint64_t max_row_count)
{
    const size_t count = min_u64(max_row_count, histogram->rows.count);
    SCOPED(map_deinit) struct map loaders = {}; /* rows share their loader's JSON */
    json_t *rows = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(rows, row_to_json(histogram, &histogram->rows.items[i], &loaders));
    return json_pack("{sbsososo}", "complete", histogram->is_complete, "total",
                     add_counts(json_object(), histogram, &histogram->total),
                     histogram->key == HISTOGRAM_BY_CLASS ? "classes" : "loaders", rows, "omitted_rows",
                     json_count(histogram->rows.count - count));
}
