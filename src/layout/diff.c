#include "layout/diff.h"

#include "util/text.h"

#include <inttypes.h>
#include <string.h>

struct comparison {
    struct arena *arena;
    const struct layout_selection *selection;
    struct string_map by_name; /* to one more than the index */
    layout_changes rows;
};

static void note(struct comparison *comparison, bool is_new, const char *type, const char *member, const char *value)
{
    uint64_t *number =
        string_map_slot(&comparison->by_name, arena_printf(comparison->arena, "%s %s", type, member ?: ""));
    if (!*number) {
        PUSH(comparison->arena, comparison->rows, (struct layout_change){type, member, nullptr, nullptr});
        *number = comparison->rows.count;
    }
    struct layout_change *row = &comparison->rows.items[*number - 1];
    *(is_new ? &row->after : &row->before) = value;
}

/* `other` tells which types both sides have: the fields of the rest are not listed one by one. */
static void note_layout(struct comparison *comparison, bool is_new, const struct layout *layout,
                        const struct layout *other)
{
    struct arena *arena = comparison->arena;
    const struct layout_selection *selection = comparison->selection;
    FOR_EACH(type, layout->types) {
        FOR_EACH(constant, type->constants)
            if (!selection || string_map_find(&selection->constants, constant->name))
                note(comparison, is_new, "constant", constant->name,
                     arena_printf(arena, "0x%" PRIx64, constant->value));
        if (selection && !string_map_find(&selection->types, type->name))
            continue;
        note(comparison, is_new, type->name, nullptr, arena_printf(arena, "%" PRIu32 " bytes", type->size));
        if (layout_type(other, type->name))
            FOR_EACH(field, type->fields)
                note(comparison, is_new, type->name, field->name,
                     arena_printf(arena, "%s at 0x%" PRIx32, field->type, field->offset));
    }
}

static int compare_rows(const void *a, const void *b)
{
    const struct layout_change *first = a, *second = b;
    return strcmp(first->type, second->type) ?: strcmp(first->member ?: "", second->member ?: "");
}

layout_changes diff_layouts(const struct layout *old, const struct layout *new,
                            const struct layout_selection *selection, struct arena *arena)
{
    struct comparison comparison = {.arena = arena, .selection = selection};
    note_layout(&comparison, false, old, new);
    note_layout(&comparison, true, new, old);
    string_map_deinit(&comparison.by_name);
    layout_changes changes = {0};
    FOR_EACH(row, comparison.rows)
        if (!string_equals(row->before, row->after))
            PUSH(arena, changes, *row);
    SORT(changes, compare_rows);
    return changes;
}
