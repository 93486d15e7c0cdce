#include "gc/object_index.h"

#include <inttypes.h>

#include "util/pages.h"

constexpr uint32_t MAX_OBJECT_COUNT = UINT32_MAX - 8;
/* `sampled_blocks` has the block of every object whose number is a multiple of this. No block holds more. */
constexpr uint32_t SAMPLE_INTERVAL = 32;
constexpr uint64_t MAX_SAMPLE_DISTANCE = 256; /* in blocks */

uint64_t find_forwarded_copy(const struct heap *heap, uint64_t address)
{
    const bool could_be = address - heap->low < heap->size && address % SLOT == 0;
    const uint64_t copy = could_be ? object_current_address(heap->vm, address) : 0;
    return is_object(heap, copy) ? copy : 0;
}

MULTIVERSIONED bool number_objects(struct heap *heap, struct error *error)
{
    if (heap->total.instances > MAX_OBJECT_COUNT)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the heap has %" PRIu64 " objects; the limit is %u",
                    heap->total.instances, MAX_OBJECT_COUNT);
    heap->sampled_blocks = pages_alloc(heap->total.instances / SAMPLE_INTERVAL + 2, sizeof *heap->sampled_blocks);
    uint32_t count = 0;
    uint64_t next = 0;
    FOR_EACH(chunk, heap->chunks) {
        if (!chunk->object_count)
            continue;
        const uint64_t last = (chunk->stop - 1 - heap->low) / START_BLOCK_BYTES;
        for (next = max_u64(next, (chunk->first - heap->low) / START_BLOCK_BYTES); next <= last; next++) {
            if (!heap->starts[next].bits)
                continue;
            heap->starts[next].first_number = count;
            heap->sampled_blocks[((uint64_t)count + SAMPLE_INTERVAL - 1) / SAMPLE_INTERVAL] = next;
            count += count_bits(heap->starts[next].bits);
        }
    }
    return true;
}

static int compare_number_with_chunk(const void *number, const void *item)
{
    const struct heap_chunk *chunk = item;
    const uint32_t value = *(const uint32_t *)number;
    return value < chunk->first_number ? -1 : value >= chunk->first_number + chunk->object_count;
}

void prefetch_object_address(const struct heap *heap, uint32_t number)
{
    const struct start_block *block = &heap->starts[heap->sampled_blocks[number / SAMPLE_INTERVAL]];
    __builtin_prefetch(block);
    __builtin_prefetch(block + 4);
}

MULTIVERSIONED uint64_t get_object_address(const struct heap *heap, uint32_t number)
{
    const uint64_t *sample = &heap->sampled_blocks[number / SAMPLE_INTERVAL];
    uint64_t index = sample[0];
    /* The chunk bounds the search where the sample is far back, before a large array or an empty region. */
    if (UNLIKELY(sample[1] - index > MAX_SAMPLE_DISTANCE)) {
        const struct heap_chunk *chunk = bsearch(&number, heap->chunks.items, heap->chunks.count,
                                                 sizeof *heap->chunks.items, compare_number_with_chunk);
        index = max_u64(index, (chunk->first - heap->low) / START_BLOCK_BYTES);
    }
    while (heap->starts[index].first_number + count_bits(heap->starts[index].bits) <= number)
        index++;
    uint32_t bits = heap->starts[index].bits;
    for (uint32_t skipped = heap->starts[index].first_number; skipped < number; skipped++)
        bits &= bits - 1;
    return heap->low + index * START_BLOCK_BYTES + (uint64_t)__builtin_ctz(bits) * SLOT;
}

static int compare_with_chunk(const void *address, const void *item)
{
    const struct heap_chunk *chunk = item;
    return *(const uint64_t *)address < chunk->low ? -1 : *(const uint64_t *)address >= chunk->stop;
}

const struct heap_chunk *find_chunk(const struct heap *heap, uint64_t address)
{
    return bsearch(&address, heap->chunks.items, heap->chunks.count, sizeof *heap->chunks.items, compare_with_chunk);
}

uint64_t find_previous_object(const struct heap *heap, uint64_t address)
{
    const struct heap_chunk *chunk = find_chunk(heap, address);
    for (; chunk; chunk = chunk->continues ? chunk - 1 : nullptr)
        for (uint64_t at = round_up(min_u64(address, chunk->stop), SLOT); chunk->object_count && at > chunk->low;
             at -= SLOT)
            if (is_object(heap, at - SLOT))
                return at - SLOT;
    return 0;
}
