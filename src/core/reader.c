#include "core/reader.h"

#include "util/text.h"

#include <inttypes.h>

bool reader_fail(struct reader *reader, enum read_status status, uint64_t address)
{
    if (reader->status == READ_OK) {
        reader->status = status;
        reader->failed_at = address;
    }
    return false;
}

const char *reader_failure(const struct reader *reader, struct arena *arena)
{
    static const char *const reasons[] = {
        [READ_OK] = "is readable",
        [READ_UNMAPPED] = "is not mapped",
        [READ_NOT_DUMPED] = "is not in the dump",
        [READ_CUT_OFF] = "is in the truncated part of the core",
        [READ_REMOVED] = "was removed when the core was shrunk",
        [READ_NO_FIELD] = "needs a field that the struct layouts lack",
        [READ_INVALID] = "contains an invalid value",
    };
    return arena_printf(arena, "0x%" PRIx64 " %s", reader->failed_at, reasons[reader->status]);
}

enum read_status core_status_at(const struct core *core, uint64_t address)
{
    if (core_extent_at(core, address))
        return READ_OK;
    const struct segment *segment = core_segment_at(core, address);
    if (!segment)
        return READ_UNMAPPED;
    const uint64_t offset = address - segment->address;
    if (offset >= segment->present && offset < segment->dumped)
        return READ_CUT_OFF;
    return core->is_shrunk && offset < segment->dumped ? READ_REMOVED : READ_NOT_DUMPED;
}

/* The bytes from the address to the end of its extent. */
static const uint8_t *locate(struct reader *reader, uint64_t address, uint64_t *available_ret)
{
    const struct extent *extent = reader->recent;
    if (!extent || address - extent->address >= extent->size) {
        extent = core_extent_at(reader->core, address);
        if (!extent) {
            reader_fail(reader, core_status_at(reader->core, address), address);
            return nullptr;
        }
        reader->recent = extent;
    }
    *available_ret = extent->size - (address - extent->address);
    return extent->bytes + (address - extent->address);
}

static void observe(const struct reader *reader, uint64_t address, uint64_t size)
{
    if (reader->core->observer)
        reader->core->observer->saw(reader->core->observer, address, size);
}

const uint8_t *read_span(struct reader *reader, uint64_t address, uint64_t size)
{
    uint64_t available;
    const uint8_t *bytes = locate(reader, address, &available);
    if (!bytes)
        return nullptr;
    if (size > available) {
        const enum read_status next = core_status_at(reader->core, address + available);
        reader_fail(reader, next == READ_OK ? READ_NOT_DUMPED : next, address + available);
        return nullptr;
    }
    observe(reader, address, size);
    return bytes;
}

bool read_bytes(struct reader *reader, uint64_t address, uint64_t size, uint8_t *bytes_ret)
{
    for (uint64_t done = 0, available; done < size; done += available) {
        const uint8_t *bytes = locate(reader, address + done, &available);
        if (!bytes)
            return false;
        available = min_u64(available, size - done);
        memcpy(bytes_ret + done, bytes, available);
    }
    observe(reader, address, size);
    return true;
}

uint64_t read_integer(struct reader *reader, uint64_t address, size_t size)
{
    uint64_t available;
    const uint8_t *bytes = locate(reader, address, &available);
    if (!bytes)
        return 0;
    uint8_t joined[8] = {0};
    if (size > available)
        return read_bytes(reader, address, size, joined) ? decode_integer(joined, size, reader->core->big_endian) : 0;
    observe(reader, address, size);
    return decode_integer(bytes, size, reader->core->big_endian);
}

char *read_c_string(struct reader *reader, uint64_t address, size_t most, struct arena *arena)
{
    uint64_t length = 0;
    for (bool ended = false; !ended && length < most;) {
        uint64_t available;
        const uint8_t *bytes = locate(reader, address + length, &available);
        if (!bytes)
            return nullptr;
        available = min_u64(available, most - length);
        const size_t found = strnlen((const char *)bytes, available);
        length += found;
        ended = found < available;
    }
    char *raw = ARENA_NEW(arena, char, length + 1);
    read_bytes(reader, address, length + (length < most), (uint8_t *)raw);
    return convert_to_utf8(arena, raw, length);
}
