/* The one decoder of PHD records. It is inline because each pass over a heap runs it once for each object. */
#pragma once

#include "phd/phd.h"

#include <endian.h>
#include <string.h>

enum phd_tag : uint8_t {
    PHD_TAG_END = 3,
    PHD_TAG_LONG_OBJECT = 4,
    PHD_TAG_OLD_OBJECT_ARRAY = 5, /* without its length */
    PHD_TAG_CLASS = 6,
    PHD_TAG_LONG_PRIMITIVE_ARRAY = 7,
    PHD_TAG_OBJECT_ARRAY = 8,
    /* These three are single bits. The lower bits are flags. */
    PHD_TAG_PRIMITIVE_ARRAY = 0x20,
    PHD_TAG_MEDIUM_OBJECT = 0x40,
    PHD_TAG_SHORT_OBJECT = 0x80,
};

constexpr uint32_t PHD_FIRST_VERSION_WITH_ARRAY_SIZES = 6;
constexpr uint64_t PHD_ADDRESS_UNIT = 4;

struct phd_record {
    uint64_t address;
    uint64_t array_size; /* in bytes; 0 before version 6 */
    const uint8_t *references;
    uint32_t reference_count, reference_size;
    uint32_t class_index;
    uint32_t array_length;
    /* Only in a class record: */
    const uint8_t *name;
    uint32_t name_length, instance_size;
    uint64_t super_address;
};

/* Adds the class on first use, so it changes `phd` only while that is being indexed. */
uint32_t get_phd_class_index(struct phd *phd, uint64_t address, enum phd_class_kind kind);

/* Returns the 8 bytes at `bytes` as a big-endian integer, padded with zeros at the end of the file. */
ALWAYS_INLINE uint64_t load_phd_bytes(const struct phd *phd, const uint8_t *bytes)
{
    uint64_t value = 0;
    if (UNLIKELY(phd->end - bytes < 8))
        memcpy(&value, bytes, (size_t)(phd->end - bytes));
    else
        memcpy(&value, bytes, sizeof value);
    return be64toh(value);
}

/* Returns the start of the skipped bytes. */
ALWAYS_INLINE const uint8_t *skip_phd_bytes(const struct phd *phd, struct phd_cursor *cursor, uint64_t size)
{
    const uint8_t *start = cursor->next;
    if (UNLIKELY(size > (uint64_t)(phd->end - start))) {
        cursor->is_truncated = true;
        cursor->next = phd->end;
    } else {
        cursor->next += size;
    }
    return start;
}

ALWAYS_INLINE uint64_t read_phd_number(const struct phd *phd, struct phd_cursor *cursor, uint32_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): `size` is from 1 to 8. */
    return load_phd_bytes(phd, skip_phd_bytes(phd, cursor, size)) >> (64 - 8 * size);
}

ALWAYS_INLINE uint64_t add_phd_delta(const struct phd *phd, uint64_t base, const uint8_t *bytes, uint32_t size)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): `size` is from 1 to 8. */
    const int64_t delta = (int64_t)load_phd_bytes(phd, bytes) >> (64 - 8 * size);
    return (base + (uint64_t)delta * PHD_ADDRESS_UNIT) & phd->address_mask;
}

/* Returns the address that the reference at `index` points to. */
ALWAYS_INLINE uint64_t read_phd_reference(const struct phd *phd, const struct phd_record *record, uint32_t index)
{
    return add_phd_delta(phd, record->address, record->references + (size_t)index * record->reference_size,
                         record->reference_size);
}

ALWAYS_INLINE void read_phd_address(const struct phd *phd, struct phd_cursor *cursor, uint32_t size,
                                    struct phd_record *record)
{
    record->address = cursor->address = add_phd_delta(phd, cursor->address, skip_phd_bytes(phd, cursor, size), size);
}

ALWAYS_INLINE void skip_phd_hash(const struct phd *phd, struct phd_cursor *cursor, bool has_long_hash)
{
    if (phd->header.has_short_hashes || has_long_hash)
        skip_phd_bytes(phd, cursor, phd->header.has_short_hashes ? 2 : 4);
}

ALWAYS_INLINE void skip_phd_references(const struct phd *phd, struct phd_cursor *cursor, uint64_t count,
                                       uint32_t size_code, struct phd_record *record)
{
    record->reference_count = (uint32_t)count;
    record->reference_size = 1U << (size_code & 3);
    record->references = skip_phd_bytes(phd, cursor, count * record->reference_size);
}

ALWAYS_INLINE void read_phd_instance_class(struct phd *phd, struct phd_cursor *cursor, struct phd_record *record)
{
    record->class_index =
        get_phd_class_index(phd, read_phd_number(phd, cursor, phd->header.word_size), PHD_INSTANCE_CLASS);
    cursor->class_cache[cursor->cache_index] = record->class_index;
    cursor->cache_index = (cursor->cache_index + 1) % PHD_CLASS_CACHE_SIZE;
}

ALWAYS_INLINE void read_phd_array_size(const struct phd *phd, struct phd_cursor *cursor, struct phd_record *record)
{
    if (phd->header.version >= PHD_FIRST_VERSION_WITH_ARRAY_SIZES)
        record->array_size = read_phd_number(phd, cursor, 4) * PHD_ADDRESS_UNIT;
}

ALWAYS_INLINE void read_phd_primitive_array(const struct phd *phd, struct phd_cursor *cursor, uint32_t number_size,
                                            bool has_long_hash, struct phd_record *record)
{
    read_phd_address(phd, cursor, number_size, record);
    record->array_length = (uint32_t)read_phd_number(phd, cursor, number_size);
    skip_phd_hash(phd, cursor, has_long_hash);
    read_phd_array_size(phd, cursor, record);
}

/* The records whose tag is followed by a byte of flags. False if `tag` is none of them. */
bool read_phd_long_record(struct phd *phd, struct phd_cursor *cursor, uint8_t tag, struct phd_record *record);

/* False at the end tag and at an invalid tag. Afterwards, `cursor->is_truncated` means that the record is invalid. */
ALWAYS_INLINE bool read_phd_record(struct phd *phd, struct phd_cursor *cursor, struct phd_record *record)
{
    const uint8_t tag = (uint8_t)read_phd_number(phd, cursor, 1);
    record->array_size = record->array_length = record->reference_count = 0;
    if (tag >= PHD_TAG_MEDIUM_OBJECT) {
        const bool is_short = tag & PHD_TAG_SHORT_OBJECT;
        read_phd_address(phd, cursor, tag & 4 ? 2 : 1, record);
        if (is_short)
            record->class_index = cursor->class_cache[tag >> 5 & 3];
        else
            read_phd_instance_class(phd, cursor, record);
        skip_phd_hash(phd, cursor, false);
        skip_phd_references(phd, cursor, tag >> 3 & (is_short ? 3 : 7), tag, record);
    } else if (tag & PHD_TAG_PRIMITIVE_ARRAY) {
        record->class_index = tag >> 2 & 7;
        read_phd_primitive_array(phd, cursor, 1U << (tag & 3), false, record);
    } else {
        /* With copies, the caller's cursor and record can stay in registers. */
        struct phd_cursor long_cursor = *cursor;
        struct phd_record long_record = {};
        const bool is_record = read_phd_long_record(phd, &long_cursor, tag, &long_record);
        *cursor = long_cursor;
        *record = long_record;
        return is_record;
    }
    return true;
}

/* Returns a cursor before the record of the object `index`, which must exist. */
struct phd_cursor seek_phd_record(struct phd *phd, uint32_t index);
