#include "vm/constant_pool.h"

#include "vm/containers.h"

enum { SRP_SIZE = 4, INDEX_SIZE = 2, KINDS_PER_WORD = 4, MOST_BOOTSTRAP_WORDS = 1 << 20 };

enum constant_kind read_constant_kind(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index)
{
    if (index >= GET(vm, reader, rom_class, J9ROMClass, romConstantPoolCount)) {
        reader_fail(reader, READ_INVALID, rom_class);
        return POOL_UNUSED;
    }
    const uint64_t shape = GET(vm, reader, rom_class, J9ROMClass, cpShapeDescription);
    const uint32_t word = read_u32(reader, shape + (uint64_t)index / KINDS_PER_WORD * sizeof word);
    return (enum constant_kind)(word >> index % KINDS_PER_WORD * 8 & 0xff);
}

static uint64_t entry_address(const struct vm *vm, uint64_t rom_class, uint64_t index)
{
    return rom_class + SIZE_OF(vm, J9ROMClass) + index * SIZE_OF(vm, J9ROMConstantPoolItem);
}

static void read_names(const struct vm *vm, struct reader *reader, uint64_t names, struct arena *arena,
                       struct pool_constant *constant)
{
    constant->name = read_utf8(reader, GET(vm, reader, names, J9ROMNameAndSignature, name), arena);
    constant->signature = read_utf8(reader, GET(vm, reader, names, J9ROMNameAndSignature, signature), arena);
}

/* References to fields and to methods have the same form. */
static void read_member(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint64_t entry,
                        struct arena *arena, struct pool_constant *constant)
{
    const uint64_t owner = entry_address(vm, rom_class, GET(vm, reader, entry, J9ROMFieldRef, classRefCPIndex));
    constant->class_name = read_utf8(reader, GET(vm, reader, owner, J9ROMClassRef, name), arena);
    read_names(vm, reader, GET(vm, reader, entry, J9ROMFieldRef, nameAndSignature), arena, constant);
}

struct pool_constant read_constant(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index,
                                   struct arena *arena)
{
    struct pool_constant constant = {.kind = read_constant_kind(vm, reader, rom_class, index)};
    uint64_t entry = entry_address(vm, rom_class, index);
    switch (constant.kind) {
    case POOL_UNUSED:
        reader_fail(reader, READ_INVALID, entry);
        break;
    case POOL_CLASS:
        constant.class_name = read_utf8(reader, GET(vm, reader, entry, J9ROMClassRef, name), arena);
        break;
    case POOL_STRING:
    case POOL_METHOD_TYPE:
    case POOL_ANNOTATION_TEXT:
        constant.text = read_utf8(reader, GET(vm, reader, entry, J9ROMStringRef, utf8Data), arena);
        break;
    case POOL_INT:
    case POOL_FLOAT:
        constant.bits = read_u32(reader, entry);
        break;
    case POOL_LONG:
    case POOL_DOUBLE:
        constant.bits = read_u64(reader, entry);
        break;
    case POOL_DYNAMIC:
        read_names(vm, reader, GET(vm, reader, entry, J9ROMConstantDynamicRef, nameAndSignature), arena, &constant);
        break;
    case POOL_METHOD_HANDLE:
        entry = entry_address(vm, rom_class, GET(vm, reader, entry, J9ROMMethodHandleRef, methodOrFieldRefIndex));
        read_member(vm, reader, rom_class, entry, arena, &constant);
        break;
    default:
        read_member(vm, reader, rom_class, entry, arena, &constant);
    }
    return constant;
}

uint32_t read_split_index(const struct vm *vm, struct reader *reader, uint64_t rom_class, bool is_static,
                          uint32_t operand)
{
    const uint64_t table = is_static ? GET(vm, reader, rom_class, J9ROMClass, staticSplitMethodRefIndexes)
                                     : GET(vm, reader, rom_class, J9ROMClass, specialSplitMethodRefIndexes);
    return read_u16(reader, table + (uint64_t)operand * INDEX_SIZE);
}

/* callSiteData has a name for each site, then a bootstrap method's number for each, and then those methods. */
struct call_site read_call_site(const struct vm *vm, struct reader *reader, uint64_t rom_class, uint32_t index,
                                struct arena *arena)
{
    const uint64_t count = GET(vm, reader, rom_class, J9ROMClass, callSiteCount);
    const uint64_t data = GET(vm, reader, rom_class, J9ROMClass, callSiteData);
    if (index >= count)
        reader_fail(reader, READ_INVALID, rom_class);
    struct pool_constant names = {0};
    read_names(vm, reader, read_srp(reader, data + (uint64_t)index * SRP_SIZE), arena, &names);
    return (struct call_site){names.name, names.signature,
                              read_u16(reader, data + count * SRP_SIZE + (uint64_t)index * INDEX_SIZE)};
}

bootstrap_methods read_bootstrap_methods(const struct vm *vm, struct reader *reader, uint64_t rom_class,
                                         struct arena *arena)
{
    bootstrap_methods methods = {0};
    const uint64_t count = GET(vm, reader, rom_class, J9ROMClass, bsmCount);
    const uint64_t start = GET(vm, reader, rom_class, J9ROMClass, callSiteData) +
                           GET(vm, reader, rom_class, J9ROMClass, callSiteCount) * (SRP_SIZE + INDEX_SIZE);
    for (uint64_t word = 0; methods.count < count && reader->status == READ_OK;) {
        struct bootstrap_method method = {.handle = read_u16(reader, start + word++ * INDEX_SIZE)};
        for (uint16_t left = read_u16(reader, start + word++ * INDEX_SIZE); left; left--)
            PUSH(arena, method.arguments, read_u16(reader, start + word++ * INDEX_SIZE));
        if (word > MOST_BOOTSTRAP_WORDS)
            reader_fail(reader, READ_INVALID, start);
        if (reader->status == READ_OK)
            PUSH(arena, methods, method);
    }
    return methods;
}
