#include "heap/growth.h"

#include "heap/owners.h"

constexpr size_t MAX_ROW_COUNT = 20;

struct field_sizes measure_fields(const struct dominator_tree *tree, bool uses_field_names, struct arena *arena)
{
    const struct field_owners owners = find_field_owners(tree, uses_field_names, arena);
    for (object_id id = NO_OBJECT; id < tree->graph->end; id++)
        owners.labels[id] = owners.labels[id] >= FIRST_LABEL ? owners.labels[id] - FIRST_LABEL : NO_INDEX;
    struct group_totals *totals = ARENA_NEW(arena, struct group_totals, owners.names.count + 1);
    sum_retained_by_group(tree, ROOT_OBJECT, owners.labels, totals, owners.names.count);
    memset(owners.labels, 0, tree->graph->end * sizeof *owners.labels);
    struct field_sizes sizes = {.live_bytes = get_retained_size(tree, ROOT_OBJECT)};
    for (size_t i = 0; i < owners.names.count; i++)
        if (totals[i].instances)
            PUSH(arena, sizes.fields,
                 (struct field_size){owners.names.items[i], totals[i].instances, totals[i].retained_bytes,
                                     describe_object(tree->graph, totals[i].largest, arena)});
    return sizes;
}

struct growth_row {
    struct field_size later;
    uint64_t growth;
};

static const struct member row_members[] = {
    MAP_STRING("holder", growth_row, later.holder),
    MAP_UINT64("retained_bytes_growth", growth_row, growth),
    MAP_UINT64("retained_bytes", growth_row, later.retained_bytes),
    MAP_UINT64("instances", growth_row, later.instances),
    MAP_VALUE("largest", growth_row, later.largest, &object_description_mapping),
    {},
};
static const struct mapping row_mapping = {OBJECT_MAPPING(growth_row, row_members)};

static int compare_rows(const void *a, const void *b)
{
    const struct growth_row *first = a, *second = b;
    return compare_u64(second->growth, first->growth) ?: strcmp(first->later.holder, second->later.holder);
}

json_t *growth_to_json(const struct field_sizes *earlier, const struct field_sizes *later, struct arena *arena)
{
    SCOPED(string_map_deinit) struct string_map earlier_sizes = {};
    FOR_EACH(field, earlier->fields)
        *string_map_slot(&earlier_sizes, field->holder) = field->retained_bytes;
    LIST(struct growth_row) rows = {};
    FOR_EACH(field, later->fields) {
        const uint64_t earlier_size = *string_map_slot(&earlier_sizes, field->holder);
        if (field->retained_bytes > earlier_size)
            PUSH(arena, rows, (struct growth_row){*field, field->retained_bytes - earlier_size});
    }
    SORT(rows, compare_rows);
    json_t *holders = json_array();
    for (size_t i = 0; i < min_u64(rows.count, MAX_ROW_COUNT); i++)
        json_array_append_new(holders, mapping_to_json(&row_mapping, &rows.items[i]));
    return json_pack("{sIso}", "live_bytes_growth", (json_int_t)(later->live_bytes - earlier->live_bytes), "holders",
                     holders);
}
