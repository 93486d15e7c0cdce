/*
 * A portable heap dump: every object's address, class and non-null references, without values, field names or roots.
 *
 * Records are delta-encoded, so they are indexed once and then decoded from the nearest checkpoint. Objects are
 * numbered from 0 in file order. A class record is also the record of its Class object.
 */
#pragma once

#include "model/diagnostics.h"
#include "util/bits.h"
#include "util/error.h"
#include "util/map.h"

constexpr uint32_t PHD_NO_OBJECT = UINT32_MAX;
constexpr uint32_t PHD_CHECKPOINT_INTERVAL = 32;
constexpr size_t PHD_CLASS_CACHE_SIZE = 4;

enum phd_class_kind : uint8_t { PHD_INSTANCE_CLASS, PHD_OBJECT_ARRAY_CLASS, PHD_PRIMITIVE_ARRAY_CLASS };

/* Indexes 0 to 7 are the primitive arrays, by the format's type code. Class records are instances of the next one. */
constexpr uint32_t PHD_CLASS_OF_CLASSES = 8;

struct phd_class {
    enum phd_class_kind kind;
    uint64_t address; /* of the Class object; for an object array, of its component's */
    const char *name; /* nullptr without a class record, and for arrays */
    uint64_t super_address;
    uint32_t instance_size;
    uint32_t object_index; /* of the class record, or PHD_NO_OBJECT */
};

/* All the state that decoding a record needs. */
struct phd_cursor {
    const uint8_t *next;
    uint64_t address;
    uint32_t class_cache[PHD_CLASS_CACHE_SIZE]; /* class indexes */
    uint8_t cache_index;
    bool is_truncated;
};

/* One for each 256 bytes of the heap. */
struct phd_block {
    uint32_t start_bits;
    uint32_t first_index;
};

struct phd_leaf {
    uint64_t number; /* the address, shifted by PHD_LEAF_SHIFT */
    struct phd_block *blocks;
};
constexpr unsigned PHD_LEAF_SHIFT = 22;
constexpr size_t PHD_LEAF_COUNT = 1 << 16;
constexpr size_t PHD_LEAF_BLOCK_COUNT = 1 << (PHD_LEAF_SHIFT - 8);

struct phd_header {
    uint32_t version;
    uint8_t word_size;
    bool has_short_hashes;  /* every record has a 16-bit hash code */
    const char *vm_version; /* "JRE 21 Linux amd64-64 (build ...)", or nullptr */
    size_t size;
};

/* Starts as {}. */
struct phd {
    struct arena arena;
    struct phd_header header;
    const uint8_t *end;
    uint64_t address_mask;
    LIST(struct phd_class) classes;
    struct map class_indexes[2]; /* by address: of instance classes, and of object arrays */
    uint32_t object_count;
    struct phd_cursor *checkpoints;
    struct phd_leaf *leaves;
    struct map unindexed_objects; /* from address to index, for the objects that `leaves` cannot hold */
    bool is_complete;
};

bool has_phd_magic(const uint8_t *bytes, size_t size);
[[nodiscard]] bool read_phd_header(const uint8_t *bytes, size_t size, struct phd_header *header_ret,
                                   struct arena *arena, struct error *error);

/* Indexes every record. `bytes` must outlive `phd`. A truncated or corrupt file gives a prefix and a diagnostic. */
[[nodiscard]] bool phd_init(struct phd *phd, const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
                            struct error *error);
void phd_deinit(struct phd *phd);

/* nullptr if no object near `address` is indexed. */
static inline const struct phd_block *find_phd_block(const struct phd *phd, uint64_t address)
{
    const struct phd_leaf *leaf = &phd->leaves[(address >> PHD_LEAF_SHIFT) % PHD_LEAF_COUNT];
    return leaf->blocks && leaf->number == address >> PHD_LEAF_SHIFT
               ? &leaf->blocks[(address >> 8) % PHD_LEAF_BLOCK_COUNT]
               : nullptr;
}

/* Returns the index of the object that starts at `address`, or PHD_NO_OBJECT. */
static inline uint32_t find_phd_object(const struct phd *phd, uint64_t address)
{
    const struct phd_block *block = find_phd_block(phd, address);
    const uint32_t bit = 1U << address / 8 % 32;
    if (block && (block->start_bits & bit) && address % 8 == 0)
        return block->first_index + count_preceding_bits(block->start_bits, address / 8);
    const uint64_t *index = map_find(&phd->unindexed_objects, address);
    return index ? (uint32_t)*index : PHD_NO_OBJECT;
}
