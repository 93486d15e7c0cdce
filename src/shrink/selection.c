#include "shrink/selection.h"

#include <string.h>

enum { CHUNK_SIZE = 512 };

struct chunk {
    uint8_t bytes[CHUNK_SIZE];
    uint8_t parts[CHUNK_SIZE];
};

void selection_deinit(struct selection *selection)
{
    map_deinit(&selection->chunks);
    arena_deinit(&selection->arena);
}

/* No key is 0, which a map keeps apart from its entries. */
static uint64_t get_chunk_key(uint64_t address)
{
    return address / CHUNK_SIZE + 1;
}

void selection_add(struct selection *selection, enum part part, uint64_t address, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        struct chunk *chunk = map_find_pointer(&selection->chunks, get_chunk_key(address + done));
        if (!chunk) {
            chunk = ARENA_NEW(&selection->arena, struct chunk, 1);
            map_put_pointer(&selection->chunks, get_chunk_key(address + done), chunk);
        }
        for (size_t at = (address + done) % CHUNK_SIZE; at < CHUNK_SIZE && done < size; at++, done++) {
            if (chunk->parts[at])
                continue;
            chunk->bytes[at] = bytes[done];
            chunk->parts[at] = (uint8_t)part;
            selection->part_sizes[part]++;
        }
    }
}

bool selection_has(const struct selection *selection, uint64_t address)
{
    const struct chunk *chunk = map_find_pointer(&selection->chunks, get_chunk_key(address));
    return chunk && chunk->parts[address % CHUNK_SIZE];
}

static int compare_starts(const void *a, const void *b)
{
    return compare_u64(*(const uint64_t *)a, *(const uint64_t *)b);
}

byte_ranges selection_get_ranges(struct selection *selection)
{
    LIST(uint64_t) starts = {0};
    for (size_t i = 0; i < selection->chunks.capacity; i++)
        if (selection->chunks.entries[i].key)
            PUSH(&selection->arena, starts, (selection->chunks.entries[i].key - 1) * CHUNK_SIZE);
    SORT(starts, compare_starts);
    byte_ranges ranges = {0};
    struct byte_range *last = nullptr;
    FOR_EACH(start, starts) {
        const struct chunk *chunk = map_find_pointer(&selection->chunks, get_chunk_key(*start));
        for (size_t at = 0; at < CHUNK_SIZE; at++) {
            if (!chunk->parts[at])
                continue;
            if (last && last->address + last->size == *start + at)
                last->size++;
            else
                last = PUSH(&selection->arena, ranges, (struct byte_range){*start + at, 1});
        }
    }
    return ranges;
}

void selection_copy(const struct selection *selection, struct byte_range range, uint8_t *bytes_ret, uint8_t *parts_ret)
{
    for (uint64_t done = 0, count; done < range.size; done += count) {
        const struct chunk *chunk = map_find_pointer(&selection->chunks, get_chunk_key(range.address + done));
        const size_t at = (range.address + done) % CHUNK_SIZE;
        count = min_u64(CHUNK_SIZE - at, range.size - done);
        memcpy(bytes_ret + done, chunk->bytes + at, count);
        memcpy(parts_ret + done, chunk->parts + at, count);
    }
}
