#include "phd/records.h"

constexpr uint32_t FLAG_HASH = 0x02;
constexpr uint32_t FLAG_CLASS_HASH = 0x08;
constexpr uint32_t FLAG_WORD_SIZED = 0x10;

uint32_t get_phd_class_index(struct phd *phd, uint64_t address, enum phd_class_kind kind)
{
    const uint64_t *known = map_find(&phd->class_indexes[kind], address);
    if (known)
        return (uint32_t)*known;
    *map_slot(&phd->class_indexes[kind], address) = phd->classes.count;
    PUSH(&phd->arena, phd->classes, (struct phd_class){kind, address, .object_index = PHD_NO_OBJECT});
    return (uint32_t)phd->classes.count - 1;
}

bool read_phd_long_record(struct phd *phd, struct phd_cursor *cursor, uint8_t tag, struct phd_record *record)
{
    if (tag < PHD_TAG_LONG_OBJECT || tag > PHD_TAG_OBJECT_ARRAY)
        return false;
    const uint32_t flags = (uint32_t)read_phd_number(phd, cursor, 1), word_size = phd->header.word_size;
    if (tag == PHD_TAG_LONG_PRIMITIVE_ARRAY) {
        record->class_index = flags >> 5;
        read_phd_primitive_array(phd, cursor, flags & FLAG_WORD_SIZED ? word_size : 1, flags & FLAG_HASH, record);
        return true;
    }
    const bool is_array = tag == PHD_TAG_OBJECT_ARRAY || tag == PHD_TAG_OLD_OBJECT_ARRAY;
    read_phd_address(phd, cursor, 1U << (flags >> 6), record);
    if (tag == PHD_TAG_CLASS) {
        record->class_index = PHD_CLASS_OF_CLASSES;
        record->instance_size = (uint32_t)read_phd_number(phd, cursor, 4);
        skip_phd_hash(phd, cursor, flags & FLAG_CLASS_HASH);
        record->super_address = read_phd_number(phd, cursor, word_size);
        record->name_length = (uint32_t)read_phd_number(phd, cursor, 2);
        record->name = skip_phd_bytes(phd, cursor, record->name_length);
    } else {
        if (is_array)
            record->class_index =
                get_phd_class_index(phd, read_phd_number(phd, cursor, word_size), PHD_OBJECT_ARRAY_CLASS);
        else
            read_phd_instance_class(phd, cursor, record);
        skip_phd_hash(phd, cursor, flags & FLAG_HASH);
    }
    skip_phd_references(phd, cursor, read_phd_number(phd, cursor, 4), flags >> 4, record);
    if (is_array) {
        record->array_length =
            tag == PHD_TAG_OBJECT_ARRAY ? (uint32_t)read_phd_number(phd, cursor, 4) : record->reference_count;
        read_phd_array_size(phd, cursor, record);
    }
    return true;
}

struct phd_cursor seek_phd_record(struct phd *phd, uint32_t index)
{
    struct phd_cursor cursor = phd->checkpoints[index / PHD_CHECKPOINT_INTERVAL];
    struct phd_record record = {};
    for (uint32_t i = 0; i < index % PHD_CHECKPOINT_INTERVAL; i++)
        read_phd_record(phd, &cursor, &record);
    return cursor;
}
