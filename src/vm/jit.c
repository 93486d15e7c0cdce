#include "vm/jit.h"

#include "vm/containers.h"

enum { BUCKET_SHIFT = 9, AVL_BALANCE_BITS = 3, DEEPEST_TREE = 64, LONGEST_BUCKET = 4096, HAS_MONITORS_BIT = 0x80 };

static uint64_t jit_config(const struct vm *vm, struct reader *reader)
{
    return GET(vm, reader, vm->address, J9JavaVM, jitConfig);
}

static uint64_t read_child(struct reader *reader, uint64_t link)
{
    const uint64_t offset = read_u64(reader, link) & ~(uint64_t)AVL_BALANCE_BITS;
    return offset ? link + offset : 0;
}

/* One J9JITHashTable covers each code cache. In their tree, higher addresses are on the left. */
static uint64_t find_bucket(const struct vm *vm, struct reader *reader, uint64_t pc)
{
    const uint64_t tree = GET(vm, reader, jit_config(vm, reader), J9JITConfig, translationArtifacts);
    uint64_t table = GET(vm, reader, tree, J9AVLTree, rootNode);
    for (int depth = 0; table && depth < DEEPEST_TREE; depth++) {
        const uint64_t start = GET(vm, reader, table, J9JITHashTable, start);
        if (pc < start)
            table = read_child(reader, AT(vm, table, J9AVLTreeNode, rightChild));
        else if (pc >= GET(vm, reader, table, J9JITHashTable, end))
            table = read_child(reader, AT(vm, table, J9AVLTreeNode, leftChild));
        else
            return GET(vm, reader, table, J9JITHashTable, buckets) + ((pc - start) >> BUCKET_SHIFT) * SLOT;
    }
    return 0;
}

static bool covers(const struct vm *vm, struct reader *reader, uint64_t metadata, uint64_t pc)
{
    if (pc >= GET(vm, reader, metadata, J9JITExceptionTable, startPC) &&
        pc < GET(vm, reader, metadata, J9JITExceptionTable, endWarmPC))
        return true;
    const uint64_t cold = GET(vm, reader, metadata, J9JITExceptionTable, startColdPC);
    return cold && pc >= cold && pc < GET(vm, reader, metadata, J9JITExceptionTable, endPC);
}

uint64_t jit_metadata_at(const struct vm *vm, uint64_t pc)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t bucket = find_bucket(vm, &reader, pc);
    const uint64_t content = bucket ? read_u64(&reader, bucket) : 0;
    /* An odd word is the last entry, which may be the bucket itself. */
    const uint64_t entries = content & 1 ? bucket : content;
    for (uint64_t i = 0; entries && i < LONGEST_BUCKET && reader.status == READ_OK; i++) {
        const uint64_t entry = read_u64(&reader, entries + i * SLOT);
        if (covers(vm, &reader, entry & ~UINT64_C(1), pc) && reader.status == READ_OK)
            return entry & ~UINT64_C(1);
        if (entry & 1)
            break;
    }
    return 0;
}

bool is_in_code_cache(const struct vm *vm, uint64_t address)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t list = GET(vm, &reader, jit_config(vm, &reader), J9JITConfig, codeCacheList);
    uint64_t segment = GET(vm, &reader, list, J9MemorySegmentList, nextSegment);
    for (struct loop_guard guard = {0}; has_next_node(&guard, &reader, segment);
         segment = GET(vm, &reader, segment, J9MemorySegment, nextSegment))
        if (address >= GET(vm, &reader, segment, J9MemorySegment, heapBase) &&
            address < GET(vm, &reader, segment, J9MemorySegment, heapTop))
            return reader.status == READ_OK;
    return false;
}

bool is_return_to_interpreter(const struct vm *vm, uint64_t pc)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t table = GET(vm, &reader, jit_config(vm, &reader), J9JITConfig, i2jReturnTable);
    for (uint64_t i = 0; i < min_u64(VALUE_OF(vm, J9SW_JIT_RETURN_TABLE_SIZE), 32); i++)
        if (read_u64(&reader, table + i * SLOT) == pc && reader.status == READ_OK)
            return true;
    return false;
}

static struct jit_position read_position(const struct vm *vm, struct reader *reader, uint64_t info)
{
    return (struct jit_position){(int32_t)GET(vm, reader, info, TR_ByteCodeInfo, _callerIndex),
                                 (int32_t)GET(vm, reader, info, TR_ByteCodeInfo, _byteCodeIndex)};
}

struct atlas {
    uint64_t map_bytes;
    bool has_internal_pointers;
};

/* Reads what follows a full map's bytecode position, and gives the address after it. */
static uint64_t read_full_map(const struct vm *vm, struct reader *reader, const struct atlas *atlas, uint64_t at,
                              struct jit_maps *maps)
{
    maps->register_saves = read_u32(reader, at);
    maps->register_bits = read_u32(reader, at + 4);
    at += 8;
    if (atlas->has_internal_pointers && (maps->register_bits & VALUE_OF(vm, INTERNAL_PTR_REG_MASK)))
        at += 1U + read_u8(reader, at);
    maps->slot_bits = at;
    at += atlas->map_bytes;
    maps->monitor_bits = atlas->map_bytes && (read_u8(reader, at - 1) & HAS_MONITORS_BIT) ? at : 0;
    return at + (maps->monitor_bits ? atlas->map_bytes : 0);
}

struct jit_maps read_jit_maps(const struct vm *vm, struct reader *reader, uint64_t metadata, uint64_t return_address)
{
    struct jit_maps maps = {.position = {-1, -1}};
    const uint64_t header = GET(vm, reader, metadata, J9JITExceptionTable, gcStackAtlas);
    if (!header)
        return maps;
    const struct atlas atlas = {GET(vm, reader, header, J9JITStackAtlas, numberOfMapBytes),
                                GET(vm, reader, header, J9JITStackAtlas, internalPointerMap) != 0};
    const uint64_t flags = GET(vm, reader, metadata, J9JITExceptionTable, flags);
    const size_t offset_size = flags & VALUE_OF(vm, JIT_METADATA_GC_MAP_32_BIT_OFFSETS) ? 4 : 2;
    const uint64_t wanted = return_address - GET(vm, reader, metadata, J9JITExceptionTable, startPC) - 1;
    const uint64_t count = GET(vm, reader, header, J9JITStackAtlas, numberOfMaps);
    maps.slot_count = atlas.map_bytes ? (uint32_t)atlas.map_bytes * 8 - 1 : 0;
    uint64_t at = header + SIZE_OF(vm, J9JITStackAtlas) + atlas.map_bytes;
    /* Each map holds from its offset up to the next one's. */
    for (uint64_t i = 0; i < count && read_integer(reader, at, offset_size) <= wanted && reader->status == READ_OK;
         i++) {
        const uint64_t info = at + offset_size;
        maps.is_found = true;
        maps.position = read_position(vm, reader, info);
        at = info + 4;
        if (!GET(vm, reader, info, TR_ByteCodeInfo, _doNotProfile))
            at = read_full_map(vm, reader, &atlas, at, &maps);
    }
    return maps;
}

uint64_t step_out_of_site(const struct vm *vm, struct reader *reader, uint64_t metadata, struct jit_position *position)
{
    const uint64_t atlas = GET(vm, reader, metadata, J9JITExceptionTable, gcStackAtlas);
    const uint64_t stride = SIZE_OF(vm, TR_InlinedCallSite) + GET(vm, reader, atlas, J9JITStackAtlas, numberOfMapBytes);
    const uint64_t site =
        GET(vm, reader, metadata, J9JITExceptionTable, inlinedCalls) + (uint64_t)position->site * stride;
    *position = read_position(vm, reader, AT(vm, site, TR_InlinedCallSite, _byteCodeInfo));
    return GET(vm, reader, site, TR_InlinedCallSite, _methodInfo);
}

uint64_t jit_mapped_slot(const struct vm *vm, struct reader *reader, uint64_t metadata, uint64_t bp, uint32_t bit)
{
    const uint64_t atlas = GET(vm, reader, metadata, J9JITExceptionTable, gcStackAtlas);
    const uint64_t parameters = GET(vm, reader, atlas, J9JITStackAtlas, numberOfParmSlots);
    if (bit < parameters)
        return bp + GET(vm, reader, atlas, J9JITStackAtlas, parmBaseOffset) + (uint64_t)bit * SLOT;
    return bp + GET(vm, reader, atlas, J9JITStackAtlas, localBaseOffset) + (bit - parameters) * SLOT;
}
