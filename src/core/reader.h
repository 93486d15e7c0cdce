/*
 * The one way to read a core's memory. Every read can fail.
 *
 * A failed read gives 0 or nullptr and leaves the reader failed, so a run of reads needs one check, before anything is
 * concluded from them. Zero is a valid value almost everywhere: never take it for success.
 */
#pragma once

#include "core/core.h"

#include <string.h>

enum read_status {
    READ_OK,
    READ_UNMAPPED,
    READ_NOT_DUMPED,
    READ_CUT_OFF,
    READ_REMOVED,  /* by `j9triage shrink` */
    READ_NO_FIELD, /* the layout lacks the field that was asked for */
    READ_INVALID,  /* it was read, and makes no sense */
};

/* Cheap to make: one for each walk, and for each thread. */
struct reader {
    const struct core *core;
    const struct extent *recent;
    enum read_status status; /* of the first failure */
    uint64_t failed_at;
};

static inline struct reader reader_of(const struct core *core)
{
    return (struct reader){.core = core};
}

/* An unsigned integer of 1, 2, 4 or 8 bytes. */
static inline uint64_t decode_integer(const uint8_t *bytes, size_t size, bool big_endian)
{
    const bool swap = big_endian != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    if (size == 8) {
        uint64_t value;
        memcpy(&value, bytes, sizeof value);
        return swap ? __builtin_bswap64(value) : value;
    }
    if (size == 4) {
        uint32_t value;
        memcpy(&value, bytes, sizeof value);
        return swap ? __builtin_bswap32(value) : value;
    }
    if (size == 2)
        return big_endian ? (uint64_t)bytes[0] << 8 | bytes[1] : (uint64_t)bytes[1] << 8 | bytes[0];
    return bytes[0];
}

/* Records a failure, unless there is one already. Returns false. */
bool reader_fail(struct reader *reader, enum read_status status, uint64_t address);
/* "0x1234 is not mapped" */
const char *reader_failure(const struct reader *reader, struct arena *arena);
/* Why the address cannot be read, or READ_OK. */
enum read_status core_status_at(const struct core *core, uint64_t address);

/* The bytes in place, for hot loops. They must lie in one extent; read_bytes has no such limit. */
const uint8_t *read_span(struct reader *reader, uint64_t address, uint64_t size);
bool read_bytes(struct reader *reader, uint64_t address, uint64_t size, uint8_t *bytes_ret);
uint64_t read_integer(struct reader *reader, uint64_t address, size_t size);
/* A C string as UTF-8, cut after `most` bytes. */
char *read_c_string(struct reader *reader, uint64_t address, size_t most, struct arena *arena);

/* Nothing happens unless the address lies in the extent, which may be nullptr. */
ALWAYS_INLINE void prefetch_in_extent(const struct extent *extent, uint64_t address)
{
    if (extent && address - extent->address < extent->size)
        __builtin_prefetch(extent->bytes + (address - extent->address));
}

static inline uint8_t read_u8(struct reader *reader, uint64_t address)
{
    return (uint8_t)read_integer(reader, address, 1);
}

static inline uint16_t read_u16(struct reader *reader, uint64_t address)
{
    return (uint16_t)read_integer(reader, address, 2);
}

static inline uint32_t read_u32(struct reader *reader, uint64_t address)
{
    return (uint32_t)read_integer(reader, address, 4);
}

static inline uint64_t read_u64(struct reader *reader, uint64_t address)
{
    return read_integer(reader, address, 8);
}
