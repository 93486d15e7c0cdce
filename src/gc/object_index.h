/* Where objects start, and their numbers in the order of address. The heap was scanned with `index_starts`. */
#pragma once

#include "gc/heap_walk.h"
#include "util/bits.h"

/* nullptr unless an object starts at the address. */
static inline struct start_block *find_start_block(const struct heap *heap, uint64_t address, uint32_t *bit_ret)
{
    const uint64_t offset = address - heap->low;
    if (offset >= heap->size || offset % SLOT)
        return nullptr;
    struct start_block *block = &heap->starts[offset / START_BLOCK_BYTES];
    *bit_ret = 1U << offset / SLOT % 32;
    return block->bits & *bit_ret ? block : nullptr;
}

static inline bool is_object(const struct heap *heap, uint64_t address)
{
    uint32_t bit;
    return find_start_block(heap, address, &bit) != nullptr;
}

ALWAYS_INLINE void prefetch_block(const struct heap *heap, uint64_t address)
{
    __builtin_prefetch(&heap->starts[min_u64(address - heap->low, heap->size) / START_BLOCK_BYTES]);
}

uint64_t find_forwarded_copy(const struct heap *heap, uint64_t address);

/* The object that a reference leads to, which is its copy in the middle of a collection. 0 if there is none. */
static inline uint64_t resolve_reference(const struct heap *heap, uint64_t reference)
{
    if (is_object(heap, reference))
        return reference;
    return heap->forwarded_count ? find_forwarded_copy(heap, reference) : 0;
}

/* Call it once before the next two. */
[[nodiscard]] bool number_objects(struct heap *heap, struct error *error);

static inline uint32_t get_object_number(const struct heap *heap, uint64_t object)
{
    const uint64_t slot = (object - heap->low) / SLOT;
    const struct start_block *block = &heap->starts[slot / 32];
    return block->first_number + count_preceding_bits(block->bits, slot);
}

/* The inverse of get_object_number. */
uint64_t get_object_address(const struct heap *heap, uint32_t number);
/* Prefetches what get_object_address will read. */
void prefetch_object_address(const struct heap *heap, uint32_t number);

/* The last object that starts below the address in the same region, or 0. */
uint64_t find_previous_object(const struct heap *heap, uint64_t address);
/* nullptr if the walk does not cover the address. */
const struct heap_chunk *find_chunk(const struct heap *heap, uint64_t address);
