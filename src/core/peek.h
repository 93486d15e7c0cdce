/* Reads for searching, and for a library's own code and tables. They are not recorded, so `shrink` keeps none of it. */
#pragma once

#include "core/reader.h"

struct span {
    const uint8_t *bytes;
    uint64_t size;
};

/* The bytes from the address to the end of its extent. */
static inline struct span peek(const struct core *core, uint64_t address)
{
    const struct extent *extent = core_extent_at(core, address);
    if (!extent)
        return (struct span){0};
    return (struct span){extent->bytes + (address - extent->address), extent->size - (address - extent->address)};
}

/* 0 if it is not there. */
static inline uint64_t peek_integer(const struct core *core, uint64_t address, size_t size)
{
    const struct span found = peek(core, address);
    return found.bytes && found.size >= size ? decode_integer(found.bytes, size, core->big_endian) : 0;
}

static inline bool peek_word(const struct core *core, uint64_t address, uint64_t *word_ret)
{
    *word_ret = peek_integer(core, address, 8);
    return *word_ret || peek(core, address).size >= 8;
}
