#include "vm/memory_tags.h"

#include "util/map.h"
#include "vm/objects.h"

static constexpr uint32_t HEADER_EYECATCHER = 0xB1234567;

/* The words of a valid tag and of its address cancel out. */
static bool has_valid_checksum(const struct vm *vm, struct reader *reader, uint64_t tag)
{
    uint32_t sum = (uint32_t)(tag >> 32) ^ (uint32_t)tag;
    for (uint64_t offset = 0; offset < SIZE_OF(vm, J9MemTag); offset += sizeof sum)
        sum ^= read_u32(reader, tag + offset);
    return sum == 0 && reader->status == READ_OK;
}

struct site_counter {
    const struct vm *vm;
    struct map index_by_site; /* 1 + the index */
    allocation_site_list sites;
    struct arena *arena;
};

static void count_block(struct site_counter *counter, uint64_t tag)
{
    const struct vm *vm = counter->vm;
    struct reader reader = reader_of(vm->core);
    const uint64_t name = GET(vm, &reader, tag, J9MemTag, callSite),
                   category = GET(vm, &reader, tag, J9MemTag, category);
    const uint64_t size = GET(vm, &reader, tag, J9MemTag, allocSize);
    if (!has_valid_checksum(vm, &reader, tag))
        return;
    uint64_t *slot = map_slot(&counter->index_by_site, name ^ category * UINT64_C(0x9e3779b97f4a7c15));
    if (!*slot || !counter->sites.count) {
        PUSH(counter->arena, counter->sites, (struct allocation_site){.name = name, .category = category});
        *slot = counter->sites.count;
    }
    counter->sites.items[*slot - 1].bytes += size;
    counter->sites.items[*slot - 1].block_count++;
}

allocation_site_list find_allocation_sites(const struct vm *vm, struct arena *arena)
{
    struct site_counter counter = {.vm = vm, .arena = arena};
    const uint32_t pattern =
        (uint32_t)decode_integer((const uint8_t *)&(uint32_t){HEADER_EYECATCHER}, sizeof pattern, vm->core->big_endian);
    FOR_EACH(extent, vm->core->extents) {
        if (is_in_heap(vm, extent->address) && is_in_heap(vm, extent->address + extent->size - 1))
            continue;
        for (uint64_t offset = round_up(extent->address, SLOT) - extent->address; offset + SLOT <= extent->size;
             offset += SLOT)
            if (UNLIKELY(memcmp(extent->bytes + offset, &pattern, sizeof pattern) == 0))
                count_block(&counter, extent->address + offset);
    }
    map_deinit(&counter.index_by_site);
    return counter.sites;
}
