#include "shrink/classes.h"

#include "core/peek.h"
#include "native/native.h"
#include "shrink/structures.h"
#include "vm/containers.h"
#include "vm/jit.h"
#include "vm/objects.h"

enum { MAX_NAME_LENGTH = 8192, MAX_ENTRY_COUNT = 1 << 17, SRP_SIZE = 4 };

/* A pointer into a ROM class that has been freed may lead to anything, so it has to look like a name. */
void keep_name(struct shrink_context *context, uint64_t utf8)
{
    const struct span span = peek(context->core, utf8);
    const uint64_t size = sizeof(uint16_t) + peek_integer(context->core, utf8, sizeof(uint16_t));
    if (size > min_u64(span.size, MAX_NAME_LENGTH))
        return;
    for (uint64_t i = sizeof(uint16_t); i < size; i++)
        if (span.bytes[i] < ' ')
            return;
    keep_bytes(context, PART_CLASSES, utf8, size);
}

static void keep_name_at_srp(struct shrink_context *context, uint64_t srp)
{
    struct reader reader = reader_of(context->core);
    keep_bytes(context, PART_CLASSES, srp, SRP_SIZE);
    keep_name(context, read_srp(&reader, srp));
}

void keep_name_and_signature(struct shrink_context *context, uint64_t pair)
{
    keep_name_at_srp(context, AT(context->vm, pair, J9ROMNameAndSignature, name));
    keep_name_at_srp(context, AT(context->vm, pair, J9ROMNameAndSignature, signature));
}

static void keep_addresses(struct shrink_context *context, uint64_t first, uint64_t count)
{
    for (uint64_t i = 0; i < min_u64(count, MAX_ENTRY_COUNT); i++) {
        const uint64_t word = peek_integer(context->core, first + i * SLOT, SLOT);
        if (!word || core_segment_at(context->core, word))
            keep_bytes(context, PART_CLASSES, first + i * SLOT, SLOT);
    }
}

/* A class that is being unloaded has lost its ROM class. */
void keep_class(struct shrink_context *context, const struct java_class *class)
{
    if (!class || !map_add(&context->classes, class->address))
        return;
    keep_structure(context, PART_CLASSES, class->is_array ? "J9ArrayClass" : "J9Class", class->address);
    keep_known_fields(context, PART_CLASSES, "J9Class", class->address);
    keep_addresses(context, READ_FIELD(context, class->address, J9Class, superclasses), class->depth);
    if (class->is_dying)
        return;
    keep_structure(context, PART_CLASSES, class->is_array ? "J9ROMArrayClass" : "J9ROMClass", class->rom);
    keep_name(context, READ_FIELD(context, class->rom, J9ROMClass, className));
}

static void keep_own_fields(struct shrink_context *context, const struct java_class *class)
{
    enum { BITS_IN_A_WORD = 64, IS_INLINE = 1 };
    const struct vm *vm = context->vm;
    struct reader reader = reader_of(context->core);
    const uint64_t count = min_u64(READ_FIELD(context, class->rom, J9ROMClass, romFieldCount), MAX_ENTRY_COUNT);
    uint64_t shape = READ_FIELD(context, class->rom, J9ROMClass, romFields);
    for (uint64_t i = 0; i < count && reader.status == READ_OK; i++) {
        keep_name_and_signature(context, AT(vm, shape, J9ROMFieldShape, nameAndSignature));
        start_recording(context);
        shape = read_rom_field(vm, &reader, shape).next;
        keep_recording(context, PART_CLASSES, true);
    }
    const uint64_t description = READ_FIELD(context, class->address, J9Class, instanceDescription);
    const uint64_t slots = min_u64(class->instance_size / vm->objects.reference_size, MAX_ENTRY_COUNT);
    if (!(description & IS_INLINE))
        keep_bytes(context, PART_CLASSES, description, round_up(slots, BITS_IN_A_WORD) / BITS_IN_A_WORD * SLOT);
}

/* The VM's own figures for the class confirm that its ROM class is what it seems. */
void keep_class_fields(struct shrink_context *context, const struct java_class *class)
{
    for (; class && map_add(&context->classes_with_fields, class->address);
         class = class_at(context->vm, class->super)) {
        keep_class(context, class);
        if (!class->is_array && !class->is_dying && instance_fields(context->vm, class)->is_reliable)
            keep_own_fields(context, class);
    }
}

void keep_method(struct shrink_context *context, const struct java_method *method)
{
    enum { CONSTANT_POOL_TAGS = 0xf };
    struct vm *vm = context->vm;
    if (!method || !map_add(&context->methods, method->address))
        return;
    keep_class(context, method->class);
    keep_structure(context, PART_CLASSES, "J9Method", method->address);
    keep_structure(context, PART_CLASSES, "J9ConstantPool",
                   READ_FIELD(context, method->address, J9Method, constantPool) & ~(uint64_t)CONSTANT_POOL_TAGS);
    if (method->class->is_dying)
        return;
    keep_structure(context, PART_CLASSES, "J9ROMMethod", method->rom.address);
    keep_name_and_signature(context, AT(vm, method->rom.address, J9ROMMethod, nameAndSignature));
    if (method->source_file)
        keep_name_at_srp(context, READ_FIELD(context, method->class->rom, J9ROMClass, optionalInfo));
    struct reader reader = reader_of(context->core);
    start_recording(context);
    struct line_cursor lines =
        line_table_start(vm, &reader, read_rom_method(vm, &reader, method->rom.address).debug_info);
    while (line_table_next(&reader, &lines))
        continue;
    keep_recording(context, PART_CLASSES, reader.status == READ_OK);
}

static void keep_vtable(struct shrink_context *context, const struct java_class *class)
{
    const struct layout_type *header = layout_type(&context->vm->layout, "J9VTableHeader");
    const uint64_t vtable = class->address + SIZE_OF(context->vm, J9Class);
    const uint64_t count = read_named_field(context, vtable, "J9VTableHeader", "size");
    /* An interface has no vtable, and what follows it may be statics. */
    if (header && !count)
        keep_bytes(context, PART_CLASSES, field_address(vtable, find_named_field(context, "J9VTableHeader", "size")),
                   SLOT);
    if (!header || !count || count > MAX_ENTRY_COUNT ||
        !method_at(context->vm, peek_integer(context->core, vtable + header->size, SLOT)))
        return;
    keep_structure(context, PART_CLASSES, "J9VTableHeader", vtable);
    /* The JIT's vtable mirrors it, below the class. */
    for (uint64_t offset = SLOT; offset <= header->size + count * SLOT; offset += SLOT) {
        const uint64_t entry = peek_integer(context->core, class->address - offset, SLOT);
        if (native_is_code(context->dump->native, entry) || is_in_code_cache(context->vm, entry))
            keep_bytes(context, PART_CLASSES, class->address - offset, SLOT);
    }
    for (uint64_t slot = vtable + header->size, i = 0; i < count; i++, slot += SLOT) {
        const struct java_method *method = method_at(context->vm, peek_integer(context->core, slot, SLOT));
        if (method)
            keep_bytes(context, PART_CLASSES, slot, SLOT);
        keep_method(context, method);
    }
}

void keep_class_members(struct shrink_context *context, const struct java_class *class)
{
    if (!map_add(&context->classes_with_members, class->address))
        return;
    keep_class_fields(context, class);
    const address_list methods = class_methods(context->vm, class, context->arena);
    FOR_EACH(method, methods)
        keep_method(context, method_at(context->vm, *method));
    keep_vtable(context, class);
}

/* Keeping one thing adds others to the cache, so its keys are copied first. */
static address_list copy_map_keys(const struct map *map, struct arena *arena)
{
    address_list keys = {0};
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            PUSH(arena, keys, map->entries[i].key);
    return keys;
}

void keep_cached_metadata(struct shrink_context *context)
{
    const address_list methods = copy_map_keys(&context->vm->methods, context->arena);
    FOR_EACH(method, methods)
        keep_method(context, method_at(context->vm, *method));
    const address_list classes = copy_map_keys(&context->vm->classes, context->arena);
    FOR_EACH(address, classes) {
        const struct java_class *class = class_at(context->vm, *address);
        keep_class(context, class);
        if (class && class->instance_fields)
            keep_class_fields(context, class);
    }
}
