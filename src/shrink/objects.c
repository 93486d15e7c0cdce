#include "shrink/objects.h"

#include "core/peek.h"
#include "shrink/classes.h"
#include "vm/objects.h"

enum { LOCK_FLAG_BITS = 0xff, LOCK_INFLATED_BIT = 1 };

static const struct java_class *get_heap_object_class(const struct shrink_context *context, uint64_t object)
{
    struct vm *vm = context->vm;
    return is_in_heap(vm, object) && object % vm->objects.alignment == 0 ? object_class(vm, object) : nullptr;
}

/* An array's length is dropped: it would be that of a password. */
bool keep_object_header(struct shrink_context *context, uint64_t object)
{
    if (!get_heap_object_class(context, object))
        return false;
    const uint64_t current = object_current_address(context->vm, object);
    if (current != object)
        keep_bytes(context, PART_OBJECTS, object, SLOT);
    keep_bytes(context, PART_OBJECTS, current, context->vm->objects.reference_size);
    return true;
}

void keep_reference(struct shrink_context *context, uint64_t slot)
{
    struct reader reader = reader_of(context->core);
    const uint64_t target = read_reference(context->vm, &reader, slot);
    if (!target || keep_object_header(context, target) || class_at(context->vm, target))
        keep_bytes(context, PART_OBJECTS, slot, context->vm->objects.reference_size);
}

static void keep_lock_word(struct shrink_context *context, uint64_t slot)
{
    const uint8_t size = context->vm->objects.reference_size;
    const uint64_t word = peek_integer(context->core, slot, size);
    const uint64_t owner = word & ~(uint64_t)LOCK_FLAG_BITS;
    if (word & LOCK_INFLATED_BIT ? selection_has(&context->selection, word - LOCK_INFLATED_BIT)
                                 : !owner || thread_at(context->vm, owner))
        keep_bytes(context, PART_OBJECTS, slot, size);
}

bool keep_object(struct shrink_context *context, uint64_t object)
{
    const struct java_class *class = get_heap_object_class(context, object);
    if (!class || !map_add(&context->objects, object))
        return class != nullptr;
    keep_object_header(context, object);
    if (class->is_array)
        return true;
    keep_class_fields(context, class);
    const uint64_t current = object_current_address(context->vm, object);
    if (class->lock_offset >= 0)
        keep_lock_word(context, current + (uint64_t)class->lock_offset);
    const struct class_fields *fields = instance_fields(context->vm, class);
    FOR_EACH(field, fields->fields)
        if (field->is_reference && fields->is_reliable)
            keep_reference(context, current + field->offset);
    return true;
}

uint64_t keep_field_object(struct shrink_context *context, uint64_t object, const char *field)
{
    const struct java_class *class = get_heap_object_class(context, object);
    const struct java_field *found = class ? find_field(instance_fields(context->vm, class), field) : nullptr;
    const uint64_t target = found && found->is_reference ? object_reference(context->vm, object, field) : 0;
    if (!found || !keep_object_header(context, target))
        return 0;
    keep_object_header(context, object);
    keep_class_fields(context, class);
    keep_reference(context, object_current_address(context->vm, object) + found->offset);
    return target;
}

void keep_java_string(struct shrink_context *context, enum part part, uint64_t string)
{
    if (!get_heap_object_class(context, string) || !java_string(context->vm, string))
        return;
    keep_class_fields(context, object_class(context->vm, string));
    start_recording(context);
    java_string(context->vm, string);
    keep_recorded_text(context, part);
}
