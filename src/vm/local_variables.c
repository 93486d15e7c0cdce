#include "vm/local_variables.h"

#include "vm/containers.h"
#include "vm/rom.h"

/* The flag is kept in a variable's length. */
enum { HAS_GENERIC_SIGNATURE = 0x10000, SRP_SIZE = 4, FULL_FORM = 0xf0 };

/* An entry's deltas are bit fields, in a form that the leading ones of its first byte choose. */
static const struct packing {
    uint8_t pairs; /* of bytes, after the first; the form with two bytes has none */
    struct bits {
        uint8_t shift, count;
    } slot, start, length;
} packings[] = {
    {0, {6, 1}, {0, 0}, {0, 6}},
    {0, {13, 1}, {8, 5}, {0, 8}},
    {1, {20, 1}, {11, 9}, {0, 11}},
    {2, {34, 2}, {0, 16}, {16, 18}},
};

static uint32_t unsigned_part(uint64_t packed, struct bits bits)
{
    return (uint32_t)(packed >> bits.shift) & ((1U << bits.count) - 1);
}

static uint32_t signed_part(uint64_t packed, struct bits bits)
{
    const uint32_t sign = 1U << bits.count >> 1;
    return (unsigned_part(packed, bits) ^ sign) - sign;
}

/* Gives the address after the deltas. */
static uint64_t add_deltas(struct reader *reader, uint64_t at, struct local_variable *variable)
{
    uint64_t packed = read_u8(reader, at++);
    if (packed >= FULL_FORM) {
        variable->slot += read_u32(reader, at);
        variable->start += read_u32(reader, at + 4);
        variable->length += read_u32(reader, at + 8);
        return at + 12;
    }
    const int form = __builtin_clz(~((uint32_t)packed << 24));
    if (form == 1)
        packed = packed << 8 | read_u8(reader, at++);
    for (int i = 0; i < packings[form].pairs; i++, at += 2)
        packed = packed << 16 | read_u16(reader, at);
    variable->slot += unsigned_part(packed, packings[form].slot);
    variable->start += signed_part(packed, packings[form].start);
    variable->length += signed_part(packed, packings[form].length);
    return at;
}

/* Debug information that lies in its method has the variables right after the lines. */
static uint64_t table_start(const struct vm *vm, struct reader *reader, uint64_t debug_info)
{
    if (!(read_u32(reader, AT(vm, debug_info, J9MethodDebugInfo, srpToVarInfo)) & 1))
        return GET(vm, reader, debug_info, J9MethodDebugInfo, srpToVarInfo);
    struct line_cursor lines = line_table_start(vm, reader, debug_info);
    while (line_table_next(reader, &lines))
        continue;
    return lines.next_entry;
}

static const char *next_text(struct reader *reader, uint64_t *at, struct arena *arena)
{
    *at += SRP_SIZE;
    return read_utf8(reader, read_srp(reader, *at - SRP_SIZE), arena);
}

local_variables read_local_variables(const struct vm *vm, struct reader *reader, uint64_t debug_info,
                                     struct arena *arena)
{
    local_variables variables = {0};
    const uint64_t count = min_u64(GET(vm, reader, debug_info, J9MethodDebugInfo, varInfoCount), UINT16_MAX);
    uint64_t at = count ? table_start(vm, reader, debug_info) : 0;
    for (struct local_variable variable = {0}; variables.count < count;) {
        at = add_deltas(reader, at, &variable);
        variable.name = next_text(reader, &at, arena);
        variable.signature = next_text(reader, &at, arena);
        variable.generic_signature = variable.length & HAS_GENERIC_SIGNATURE ? next_text(reader, &at, arena) : nullptr;
        variable.length &= ~(uint32_t)HAS_GENERIC_SIGNATURE;
        if (reader->status != READ_OK)
            break;
        PUSH(arena, variables, variable);
    }
    return variables;
}
