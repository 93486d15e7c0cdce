#include "vm/containers.h"

#include "util/text.h"

enum { MOST_ELEMENTS = 1 << 24 };

char *read_utf8(struct reader *reader, uint64_t address, struct arena *arena)
{
    const uint8_t *length = read_span(reader, address, 2);
    const size_t size = length ? decode_integer(length, 2, reader->core->big_endian) : 0;
    const uint8_t *bytes = length ? read_span(reader, address, 2 + size) : nullptr;
    return bytes ? convert_to_utf8(arena, (const char *)bytes + 2, size) : nullptr;
}

uint64_t read_srp(struct reader *reader, uint64_t address)
{
    return read_field(reader, address, (struct field_access){.size = 4, .kind = SCALAR_SELF_RELATIVE});
}

bool has_next_node(struct loop_guard *guard, struct reader *reader, uint64_t node)
{
    if (!node || reader->status != READ_OK)
        return false;
    if (node == guard->checkpoint)
        return reader_fail(reader, READ_INVALID, node);
    /* Brent's method: the checkpoint moves at each power of two. */
    guard->steps++;
    if ((guard->steps & (guard->steps - 1)) == 0)
        guard->checkpoint = node;
    return true;
}

address_list pool_elements(const struct vm *vm, struct reader *reader, uint64_t pool, struct arena *arena)
{
    address_list elements = {0};
    if (!pool)
        return elements;
    const uint64_t stride = GET(vm, reader, pool, J9Pool, elementSize);
    const uint64_t capacity = GET(vm, reader, pool, J9Pool, elementsPerPuddle);
    uint64_t puddle = GET(vm, reader, GET(vm, reader, pool, J9Pool, puddleList), J9PoolPuddleList, nextPuddle);
    uint64_t budget = MOST_ELEMENTS;
    for (struct loop_guard guard = {0}; has_next_node(&guard, reader, puddle);
         puddle = GET(vm, reader, puddle, J9PoolPuddle, nextPuddle)) {
        const uint64_t first = GET(vm, reader, puddle, J9PoolPuddle, firstElementAddress);
        const uint64_t used = GET(vm, reader, puddle, J9PoolPuddle, usedElements);
        const uint64_t free_bits = puddle + SIZE_OF(vm, J9PoolPuddle);
        if (capacity > budget || used > capacity || first - free_bits < capacity / 8) {
            reader_fail(reader, READ_INVALID, puddle);
            break;
        }
        budget -= capacity;
        for (uint64_t slot = 0, found = 0, bits = 0; slot < capacity && found < used; slot++) {
            bits = slot % 32 ? bits << 1 : read_u32(reader, free_bits + slot / 8);
            if (reader->status != READ_OK)
                break;
            if (!(bits & UINT64_C(0x80000000))) {
                PUSH(arena, elements, first + slot * stride);
                found++;
            }
        }
    }
    return elements;
}

address_list hash_table_entries(const struct vm *vm, struct reader *reader, uint64_t table, struct arena *arena)
{
    address_list entries = {0};
    if (!table)
        return entries;
    const uint64_t list_pool = GET(vm, reader, table, J9HashTable, listNodePool);
    if (list_pool) {
        entries = pool_elements(vm, reader, list_pool, arena);
        const address_list nodes = pool_elements(vm, reader, GET(vm, reader, table, J9HashTable, treeNodePool), arena);
        FOR_EACH(node, nodes)
            PUSH(arena, entries, *node + SIZE_OF(vm, J9AVLTreeNode));
        return entries;
    }
    const uint64_t slots = GET(vm, reader, table, J9HashTable, nodes);
    const uint64_t count = GET(vm, reader, table, J9HashTable, tableSize);
    if (count > MOST_ELEMENTS)
        reader_fail(reader, READ_INVALID, table);
    for (uint64_t i = 0; i < count && reader->status == READ_OK; i++)
        if (read_u64(reader, slots + i * SLOT))
            PUSH(arena, entries, slots + i * SLOT);
    return entries;
}
