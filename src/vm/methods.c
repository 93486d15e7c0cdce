#include "vm/methods.h"

enum { CONSTANT_POOL_TAGS = 0xf, MOST_METHODS = 1 << 17 };

static const struct java_class *declaring_class(struct vm *vm, struct reader *reader, uint64_t method)
{
    const uint64_t pool = GET(vm, reader, method, J9Method, constantPool) & ~(uint64_t)CONSTANT_POOL_TAGS;
    const struct java_class *class = class_at(vm, GET(vm, reader, pool, J9ConstantPool, ramClass));
    if (!class || class->is_array || !SIZE_OF(vm, J9Method))
        return nullptr;
    const uint64_t offset = method - GET(vm, reader, class->address, J9Class, ramMethods);
    const uint64_t count = GET(vm, reader, class->rom, J9ROMClass, romMethodCount);
    return offset % SIZE_OF(vm, J9Method) == 0 && offset / SIZE_OF(vm, J9Method) < count ? class : nullptr;
}

const struct java_method *method_at(struct vm *vm, uint64_t address)
{
    const struct java_method *known = map_find_pointer(&vm->methods, address);
    struct reader reader = reader_of(vm->core);
    const struct java_class *class = known || address % SLOT ? nullptr : declaring_class(vm, &reader, address);
    if (!class)
        return known;
    const uint64_t rom = GET(vm, &reader, address, J9Method, bytecodes) - SIZE_OF(vm, J9ROMMethod);
    const uint64_t names = AT(vm, rom, J9ROMMethod, nameAndSignature);
    struct java_method method = {
        .address = address,
        .class = class,
        .name = read_member_name(vm, &reader, names),
        .signature = read_member_signature(vm, &reader, names),
        .source_file = class_source_file(vm, class),
        .argument_slots = (uint32_t)GET(vm, &reader, rom, J9ROMMethod, argCount),
        .local_slots = (uint32_t)GET(vm, &reader, rom, J9ROMMethod, tempCount),
    };
    if (reader.status != READ_OK)
        return nullptr;
    /* Without the parts after the bytecodes there are no line numbers, but the method is still of use. */
    method.rom = read_rom_method(vm, &reader, rom);
    if (reader.status != READ_OK)
        method.rom.debug_info = 0;
    known = memcpy(ARENA_NEW(vm->arena, struct java_method, 1), &method, sizeof method);
    map_put_pointer(&vm->methods, address, known);
    return known;
}

address_list class_methods(struct vm *vm, const struct java_class *class, struct arena *arena)
{
    address_list methods = {0};
    struct reader reader = reader_of(vm->core);
    const uint64_t first = GET(vm, &reader, class->address, J9Class, ramMethods);
    const uint64_t count = class->is_array ? 0 : GET(vm, &reader, class->rom, J9ROMClass, romMethodCount);
    for (uint64_t i = 0; first && count <= MOST_METHODS && i < count; i++)
        PUSH(arena, methods, first + i * SIZE_OF(vm, J9Method));
    return methods;
}

const char *method_full_name(struct vm *vm, const struct java_method *method)
{
    return arena_printf(vm->arena, "%s.%s%s", method->class->name, method->name, method->signature);
}

struct j9t_number method_line(const struct vm *vm, const struct java_method *method, uint64_t bytecode_index)
{
    struct j9t_number line = {0};
    if (bytecode_index >= method->rom.bytecode_size)
        return line;
    struct reader reader = reader_of(vm->core);
    struct line_cursor cursor = line_table_start(vm, &reader, method->rom.debug_info);
    while (line_table_next(&reader, &cursor) && cursor.bytecode_index <= bytecode_index)
        line = J9T_KNOWN(cursor.line);
    return reader.status == READ_OK ? line : (struct j9t_number){0};
}
