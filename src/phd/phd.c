#include "phd/phd.h"

#include "phd/records.h"
#include "util/pages.h"
#include "util/progress.h"
#include "util/text.h"

#include <inttypes.h>

static const char MAGIC[] = "\0\x12portable heap dump";
constexpr size_t MAGIC_SIZE = sizeof MAGIC - 1;
constexpr uint32_t MIN_VERSION = 4;
constexpr uint32_t MAX_VERSION = 6;
constexpr uint32_t FLAG_64_BIT = 1;
constexpr uint32_t FLAG_SHORT_HASHES = 2;
constexpr uint32_t FLAG_J9 = 4;
constexpr uint32_t MAX_OBJECT_COUNT = UINT32_MAX - 8;
constexpr uint32_t MAX_CLASS_COUNT = 1 << 24;
constexpr uint32_t PROGRESS_INTERVAL = 1 << 20;
constexpr size_t MIN_RECORD_SIZE = 2;

enum header_tag : uint8_t {
    HEADER_START = 1,
    HEADER_TOTALS = 1,
    HEADER_END = 2,
    HEADER_HASH_SEEDS = 3,
    HEADER_VERSION = 4
};
constexpr uint8_t BODY_START = 2;

bool has_phd_magic(const uint8_t *bytes, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(bytes, MAGIC, MAGIC_SIZE) == 0;
}

bool read_phd_header(const uint8_t *bytes, size_t size, struct phd_header *header_ret, struct arena *arena,
                     struct error *error)
{
    if (!has_phd_magic(bytes, size))
        return FAIL(error, ERROR_WRONG_FORMAT, "not a PHD file");
    const struct phd phd = {.end = bytes + size};
    struct phd_cursor cursor = {.next = bytes + MAGIC_SIZE};
    struct phd_header header = {.version = (uint32_t)read_phd_number(&phd, &cursor, 4)};
    const uint64_t flags = read_phd_number(&phd, &cursor, 4);
    header.word_size = flags & FLAG_64_BIT ? 8 : 4;
    header.has_short_hashes = flags & FLAG_SHORT_HASHES;
    bool is_valid = read_phd_number(&phd, &cursor, 1) == HEADER_START;
    for (uint64_t tag; is_valid && (tag = read_phd_number(&phd, &cursor, 1)) != HEADER_END;) {
        const uint64_t length = tag == HEADER_VERSION ? read_phd_number(&phd, &cursor, 2) : 8;
        const uint8_t *value = skip_phd_bytes(&phd, &cursor, length);
        is_valid = !cursor.is_truncated && (tag == HEADER_VERSION || tag == HEADER_TOTALS || tag == HEADER_HASH_SEEDS);
        if (is_valid && tag == HEADER_VERSION && !header.vm_version)
            header.vm_version = convert_to_utf8(arena, (const char *)value, length);
    }
    is_valid = is_valid && read_phd_number(&phd, &cursor, 1) == BODY_START;
    header.size = (size_t)(cursor.next - bytes);
    if (cursor.is_truncated)
        return FAIL(error, ERROR_TRUNCATED, "the PHD file is truncated in its header, after %zu bytes", size);
    if (header.version < MIN_VERSION || header.version > MAX_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED, "the PHD file has version %u; versions %u to %u are supported",
                    header.version, MIN_VERSION, MAX_VERSION);
    if (!(flags & FLAG_J9))
        return FAIL(error, ERROR_UNSUPPORTED, "the PHD file was not written by a J9 JVM (flags 0x%" PRIx64 ")", flags);
    if (!is_valid)
        return FAIL(error, ERROR_CORRUPT, "the PHD file's header is corrupt at offset %zu", header.size - 1);
    *header_ret = header;
    return true;
}

/* A block can hold only objects that are consecutive in the file, in ascending order. Class records are not. */
ALWAYS_INLINE bool add_to_block(struct phd *phd, uint64_t address, uint32_t index, const struct phd_block **previous)
{
    struct phd_leaf *leaf = &phd->leaves[(address >> PHD_LEAF_SHIFT) % PHD_LEAF_COUNT];
    if (UNLIKELY(!leaf->blocks))
        *leaf = (struct phd_leaf){address >> PHD_LEAF_SHIFT, pages_alloc(PHD_LEAF_BLOCK_COUNT, sizeof *leaf->blocks)};
    struct phd_block *block = &leaf->blocks[(address >> 8) % PHD_LEAF_BLOCK_COUNT];
    const uint32_t bit = 1U << address / 8 % 32, old_bits = block->start_bits;
    if (UNLIKELY(leaf->number != address >> PHD_LEAF_SHIFT || address % 8 || old_bits >= bit ||
                 ((old_bits != 0) & (block != *previous))))
        return false;
    block->first_index = old_bits ? block->first_index : index;
    block->start_bits = old_bits | bit;
    *previous = block;
    return true;
}

static void define_class(struct phd *phd, struct phd_record record, uint32_t object_index)
{
    const uint32_t index = get_phd_class_index(phd, record.address, PHD_INSTANCE_CLASS);
    struct phd_class *class = &phd->classes.items[index];
    class->name = convert_to_utf8(&phd->arena, (const char *)record.name, record.name_length);
    class->super_address = record.super_address;
    class->instance_size = record.instance_size;
    class->object_index = object_index;
}

/* Returns the cursor after the tag that ended the records. */
static struct phd_cursor index_records(struct phd *phd, const uint8_t *start)
{
    /* A short record that precedes every other has no class. It gets the one at address 0. */
    const uint32_t no_class = get_phd_class_index(phd, 0, PHD_INSTANCE_CLASS);
    struct phd_cursor cursor = {.next = start, .class_cache = {no_class, no_class, no_class, no_class}};
    SCOPED(progress_clear) struct progress progress;
    progress_start(&progress, "Indexing the heap dump", (uint64_t)(phd->end - start));
    const struct phd_block *previous = nullptr;
    struct phd_record record = {};
    uint32_t index = 0;
    for (; index < MAX_OBJECT_COUNT && phd->classes.count < MAX_CLASS_COUNT; index++) {
        if (index % PHD_CHECKPOINT_INTERVAL == 0)
            phd->checkpoints[index / PHD_CHECKPOINT_INTERVAL] = cursor;
        if (UNLIKELY(index % PROGRESS_INTERVAL == 0)) {
            progress_add(&progress, (uint64_t)(cursor.next - start));
            start = cursor.next;
        }
        if (!read_phd_record(phd, &cursor, &record) || cursor.is_truncated)
            break;
        const bool is_class = record.class_index == PHD_CLASS_OF_CLASSES;
        if (UNLIKELY(is_class))
            define_class(phd, record, index);
        if (UNLIKELY(is_class || !add_to_block(phd, record.address, index, &previous))) {
            *map_slot(&phd->unindexed_objects, record.address) = index;
            previous = nullptr;
        }
    }
    phd->object_count = index;
    return cursor;
}

bool phd_init(struct phd *phd, const uint8_t *bytes, size_t size, struct diagnostics *diagnostics, struct error *error)
{
    if (!read_phd_header(bytes, size, &phd->header, &phd->arena, error))
        return false;
    phd->end = bytes + size;
    phd->address_mask = phd->header.word_size == 8 ? UINT64_MAX : UINT32_MAX;
    phd->checkpoints = pages_alloc(size / MIN_RECORD_SIZE / PHD_CHECKPOINT_INTERVAL + 1, sizeof *phd->checkpoints);
    phd->leaves = pages_alloc(PHD_LEAF_COUNT, sizeof *phd->leaves);
    for (uint32_t i = 0; i <= PHD_CLASS_OF_CLASSES; i++)
        PUSH(&phd->arena, phd->classes,
             (struct phd_class){i < PHD_CLASS_OF_CLASSES ? PHD_PRIMITIVE_ARRAY_CLASS : PHD_INSTANCE_CLASS,
                                .object_index = PHD_NO_OBJECT});
    const struct phd_cursor cursor = index_records(phd, bytes + phd->header.size);
    const size_t offset = (size_t)(cursor.next - bytes) - 1;
    if (phd->object_count == MAX_OBJECT_COUNT || phd->classes.count >= MAX_CLASS_COUNT)
        return FAIL(error, ERROR_LIMIT_EXCEEDED, "the PHD file has more than %u objects or %u classes",
                    MAX_OBJECT_COUNT, MAX_CLASS_COUNT);
    phd->is_complete = !cursor.is_truncated && bytes[offset] == PHD_TAG_END && cursor.next == phd->end;
    if (!phd->object_count)
        return FAIL(error, cursor.is_truncated ? ERROR_TRUNCATED : ERROR_CORRUPT, "the PHD file holds no valid record");
    if (cursor.is_truncated)
        report_corruption(diagnostics, "phd-truncated",
                          "The PHD file is truncated after %u objects. Class names are stored last, so they may be "
                          "missing.",
                          phd->object_count);
    else if (!phd->is_complete)
        report_corruption(diagnostics, "phd-corrupt",
                          "The PHD file has the unexpected tag 0x%02x at offset %zu, so the rest was skipped. A "
                          "transfer in text mode can cause that.",
                          bytes[offset], offset);
    return true;
}

void phd_deinit(struct phd *phd)
{
    for (size_t i = 0; phd->leaves && i < PHD_LEAF_COUNT; i++)
        pages_free(phd->leaves[i].blocks);
    pages_free(phd->leaves);
    pages_free(phd->checkpoints);
    map_deinit(&phd->unindexed_objects);
    map_deinit(&phd->class_indexes[PHD_INSTANCE_CLASS]);
    map_deinit(&phd->class_indexes[PHD_OBJECT_ARRAY_CLASS]);
    arena_deinit(&phd->arena);
    *phd = (struct phd){};
}
