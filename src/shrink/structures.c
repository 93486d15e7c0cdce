#include "shrink/structures.h"

#include "core/peek.h"
#include "util/text.h"

struct planned_field {
    struct field_access access;
    bool is_known; /* it is in fields.def, so someone has seen what it holds */
};
typedef LIST(struct planned_field) field_plan;

static const char *const types_of_known_fields[FIELD_COUNT] = {
#define TYPE(type)
#define FIELD(type, field) #type,
#define FIELD_AS(type, id, name) #type,
#define CONSTANT(name, value)
#include "vm/fields/expand.def"
};

/* Where a thread parks the application's arguments and results. */
static bool is_scratch_field(const char *name)
{
    static const char *const starts[] = {"tempSlot",       "floatTemp",      "returnValue",
                                         "ferReturnValue", "debugEventData", "environmentLocalStorage"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (starts_with(name, starts[i]))
            return true;
    return false;
}

static bool is_known_field(const struct vm *vm, const char *type, struct field_access access)
{
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (vm->fields.field[i].size && vm->fields.field[i].offset == access.offset &&
            string_equals(types_of_known_fields[i], type))
            return true;
    return false;
}

static const field_plan *get_field_plan(struct shrink_context *context, const char *name)
{
    uint64_t *slot = string_map_slot(&context->plans, name);
    if (*slot)
        return (const field_plan *)(uintptr_t)*slot; /* NOLINT(performance-no-int-to-ptr) */
    const struct vm *vm = context->vm;
    field_plan *plan = ARENA_NEW(context->arena, field_plan, 1);
    *slot = (uintptr_t)plan;
    for (const struct layout_type *type = layout_type(&vm->layout, name); type;
         type = layout_super(&vm->layout, type)) {
        FOR_EACH(field, type->fields) {
            const struct field_access access = layout_access(&vm->layout, type, field, vm->objects.reference_size);
            if (access.size && access.kind != NOT_SCALAR && !is_scratch_field(field->name))
                PUSH(context->arena, *plan, (struct planned_field){access, is_known_field(vm, name, access)});
        }
    }
    return plan;
}

/* Flags, counts and addresses are. A structure that was freed or overwritten holds other things. */
static bool is_plausible_value(const struct shrink_context *context, const struct planned_field *field,
                               uint64_t address)
{
    const uint64_t value = peek_integer(context->core, address, field->access.size);
    if (is_inside_text(context, address))
        return false;
    if (field->is_known)
        return true;
    /* The shift makes all four bytes count as characters. */
    const bool is_number = -value <= UINT32_MAX || (value <= UINT32_MAX && !is_text_word(context, value << 8));
    return is_number || core_segment_at(context->core, value);
}

static void keep_fields(struct shrink_context *context, enum part part, const char *type, uint64_t address,
                        bool known_only)
{
    const field_plan *plan = get_field_plan(context, type);
    FOR_EACH(field, *plan)
        if (address && (field->is_known || !known_only) &&
            is_plausible_value(context, field, address + field->access.offset))
            keep_bytes(context, part, address + field->access.offset, field->access.size);
}

void keep_structure(struct shrink_context *context, enum part part, const char *type, uint64_t address)
{
    keep_fields(context, part, type, address, false);
}

void keep_known_fields(struct shrink_context *context, enum part part, const char *type, uint64_t address)
{
    keep_fields(context, part, type, address, true);
}

uint64_t read_field_or_zero(const struct shrink_context *context, uint64_t base, enum field_id field)
{
    struct reader reader = reader_of(context->core);
    return base ? read_field(&reader, base, context->vm->fields.field[field]) : 0;
}

struct field_access find_named_field(const struct shrink_context *context, const char *type, const char *field)
{
    const struct layout *layout = &context->vm->layout;
    return layout_find(layout, layout_type(layout, type), field, context->vm->objects.reference_size);
}

uint64_t read_named_field(const struct shrink_context *context, uint64_t base, const char *type, const char *field)
{
    struct reader reader = reader_of(context->core);
    return read_field(&reader, base, find_named_field(context, type, field));
}
