#include "trace/buffer.h"

#include "core/reader.h"
#include "util/text.h"
#include "util/text_buffer.h"

#include <inttypes.h>

/* An entry is an id, a time, a component's name after its size, the arguments, and a byte that gives its size. */
enum {
    ENTRY_TIME = 3,
    ENTRY_NAME_SIZE = 7,
    ENTRY_NAME = 11,
    LONG_MARK_SIZE = 4,     /* follows an entry of more than 255 bytes, with the high byte of its size */
    CONTROL_ENTRY_SIZE = 8, /* the clock's high word for earlier entries, or a count of lost records */
    NUMBER_BIAS = 257,
    NUMBER_MASK = 0x3fff,
    ASSERTION_BIT = 0x4000,
};

constexpr size_t PREFETCH_DISTANCE = 512;

static const char INTERNAL_COMPONENT[] = "INTERNALTRACECOMPONENT";

void trace_add_record(struct trace *trace, const uint8_t *bytes, uint64_t address)
{
    enum { LATEST, WRAPPED, WRITTEN_TICKS, WRITTEN_MS, THREAD, NATIVE_THREAD, WORDS };
    enum { FIRST_OFFSET = 56, NEWEST_OFFSET = 60 };
    uint64_t words[WORDS];
    for (size_t i = 0; i < WORDS; i++)
        words[i] = decode_integer(bytes + 8 * i, 8, trace->big_endian);
    const size_t first = decode_integer(bytes + FIRST_OFFSET, 4, trace->big_endian);
    const size_t newest = decode_integer(bytes + NEWEST_OFFSET, 4, trace->big_endian);
    if (newest == UINT32_MAX) {
        report_warning(trace->diagnostics, "trace-entry-unfinished",
                       "A trace buffer of thread 0x%" PRIx64 " ends in the middle of an entry, and is skipped.",
                       words[THREAD]);
        return;
    }
    if (first < TRACE_RECORD_HEADER_SIZE || first >= trace->record_size || newest < first ||
        newest > trace->record_size) {
        report_corruption(trace->diagnostics, "trace-buffer-damaged",
                          "The trace buffer at 0x%" PRIx64 " has a corrupt header, and is skipped.", address);
        return;
    }
    const size_t end = min_u64(newest + 1, trace->record_size);
    const char *name = (const char *)bytes + TRACE_RECORD_HEADER_SIZE;
    struct arena *arena = trace->diagnostics->arena;
    PUSH(arena, trace->records,
         (struct trace_record){
             .address = address,
             .thread = words[THREAD],
             .native_thread = words[NATIVE_THREAD],
             .thread_name = convert_to_utf8(arena, name, strnlen(name, first - TRACE_RECORD_HEADER_SIZE)),
             .latest_ticks = words[LATEST],
             .wrap_ticks = words[WRAPPED],
             .older = {bytes + end, trace->record_size - end, address + end},
             .newer = {bytes + first, end - first, address + first},
         });
    trace->written_ticks = max_u64(trace->written_ticks, words[WRITTEN_TICKS]);
    trace->written_ms = max_u64(trace->written_ms, words[WRITTEN_MS]);
}

static int compare_thread_then_age(const void *left, const void *right)
{
    const struct trace_record *a = left, *b = right;
    return a->thread != b->thread ? compare_u64(a->thread, b->thread) : compare_u64(a->wrap_ticks, b->wrap_ticks);
}

/* The bytes after a record's newest entry start the first entry of the thread's next record. */
static void chain_records(struct trace *trace)
{
    for (size_t i = trace->records.count; i-- > 0;) {
        struct trace_record *record = &trace->records.items[i];
        record->older.size = 0;
        if (i > 0 && record[-1].thread == record->thread) {
            const struct trace_span tail = record[-1].older;
            record->older = (struct trace_span){tail.bytes - 1, tail.size + 1, tail.address - 1};
        }
    }
}

void trace_finish(struct trace *trace)
{
    SORT(trace->records, compare_thread_then_age);
    if (trace->is_external)
        chain_records(trace);
    if (trace->written_ticks > trace->start_ticks && trace->written_ms >= trace->start_ms)
        trace->ticks_per_ms =
            (trace->written_ticks - trace->start_ticks) / max_u64(trace->written_ms - trace->start_ms, 1);
}

struct trace_cursor trace_cursor_create(const struct trace *trace, const struct trace_record *record)
{
    return (struct trace_cursor){trace, record, record->older.size + record->newer.size, record->latest_ticks >> 32, 0};
}

static uint8_t get_record_byte(const struct trace_record *record, size_t offset)
{
    return offset < record->older.size ? record->older.bytes[offset] : record->newer.bytes[offset - record->older.size];
}

/* Copies only the one entry that wraps around the end of the buffer. */
static const uint8_t *get_entry_bytes(const struct trace_cursor *cursor, size_t offset, size_t size)
{
    const struct trace_record *record = cursor->record;
    if (offset >= record->older.size)
        return record->newer.bytes + (offset - record->older.size);
    if (offset + size <= record->older.size)
        return record->older.bytes + offset;
    uint8_t *copy = ARENA_NEW(cursor->trace->diagnostics->arena, uint8_t, size);
    for (size_t i = 0; i < size; i++)
        copy[i] = get_record_byte(record, offset + i);
    return copy;
}

/* An entry is complete only if the size byte of the one before it has not been overwritten. */
static const uint8_t *read_previous_entry_bytes(struct trace_cursor *cursor, size_t *size_ret)
{
    size_t size = cursor->left ? get_record_byte(cursor->record, cursor->left - 1) : 0;
    if (size == LONG_MARK_SIZE && cursor->left > LONG_MARK_SIZE) {
        cursor->left -= LONG_MARK_SIZE;
        size = (size_t)get_record_byte(cursor->record, cursor->left + 2) << 8 |
               get_record_byte(cursor->record, cursor->left - 1);
    }
    if (size == 0 || size >= cursor->left) {
        cursor->left = 0;
        return nullptr;
    }
    cursor->left -= size;
    /* Each size byte gives the address of the next, so the walk would wait for every cache line. */
    if (cursor->left > cursor->record->older.size + PREFETCH_DISTANCE)
        __builtin_prefetch(cursor->record->newer.bytes + cursor->left - cursor->record->older.size - PREFETCH_DISTANCE);
    *size_ret = size;
    return get_entry_bytes(cursor, cursor->left, size);
}

static bool is_component_name(const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] <= ' ' || bytes[i] > '~')
            return false;
    return size > 0;
}

static bool decode_entry(struct trace_cursor *cursor, const uint8_t *bytes, size_t size, struct trace_entry *entry_ret)
{
    const bool big_endian = cursor->trace->big_endian;
    const size_t name_size = size > ENTRY_NAME ? decode_integer(bytes + ENTRY_NAME_SIZE, 4, big_endian) : 0;
    if (ENTRY_NAME + name_size >= size || !is_component_name(bytes + ENTRY_NAME, name_size))
        return false;
    const char *name = (const char *)bytes + ENTRY_NAME;
    const bool is_internal = name_size == strlen(INTERNAL_COMPONENT) && !memcmp(name, INTERNAL_COMPONENT, name_size);
    const uint32_t id = (uint32_t)decode_integer(bytes + 1, 2, true);
    *entry_ret = (struct trace_entry){
        .record = cursor->record,
        .ticks = cursor->high_ticks << 32 | decode_integer(bytes + ENTRY_TIME, 4, big_endian),
        .component = is_internal ? "dg" : name,
        .component_size = is_internal ? 2 : (uint16_t)name_size,
        .arguments = bytes + ENTRY_NAME + name_size,
        .arguments_size = (uint16_t)(size - ENTRY_NAME - name_size - 1),
        .number = (uint16_t)((is_internal ? id : id - NUMBER_BIAS) & NUMBER_MASK),
        .is_assertion = id & ASSERTION_BIT,
    };
    cursor->arguments_offset = cursor->left + ENTRY_NAME + name_size;
    return true;
}

static void read_control_entry(struct trace_cursor *cursor, const uint8_t *bytes)
{
    const uint64_t value = decode_integer(bytes + ENTRY_TIME, 4, cursor->trace->big_endian);
    if (bytes[1] == 0)
        cursor->high_ticks = value;
    else
        report_warning(cursor->trace->diagnostics, "trace-records-lost",
                       "The JVM dropped %" PRIu64 " trace buffers of thread \"%s\".", value,
                       cursor->record->thread_name);
}

bool trace_read_previous(struct trace_cursor *cursor, struct trace_entry *entry_ret)
{
    size_t size;
    for (const uint8_t *bytes; (bytes = read_previous_entry_bytes(cursor, &size));) {
        if (size == CONTROL_ENTRY_SIZE && bytes[0] == 0 && bytes[1] <= 1 && bytes[2] == 0) {
            read_control_entry(cursor, bytes);
            continue;
        }
        if (decode_entry(cursor, bytes, size, entry_ret))
            return true;
        /* An entry that was being written overwrites the oldest ones. */
        if (cursor->left > UINT8_MAX)
            report_warning(cursor->trace->diagnostics, "trace-entry-damaged",
                           "A trace entry of thread \"%s\" is invalid, so the older ones in its buffer are skipped.",
                           cursor->record->thread_name);
        cursor->left = 0;
    }
    return false;
}

const char *trace_format_id(const struct trace_entry *entry, struct arena *arena)
{
    return arena_printf(arena, "%.*s.%u", entry->component_size, entry->component, entry->number);
}

struct j9t_number trace_get_time_ms(const struct trace *trace, uint64_t ticks)
{
    if (!trace->ticks_per_ms || ticks < trace->start_ticks)
        return (struct j9t_number){0};
    return J9T_KNOWN(trace->start_ms + (ticks - trace->start_ticks) / trace->ticks_per_ms);
}

bool trace_write_time(const struct trace *trace, uint64_t ticks, char text_ret[static TRACE_TIME_LENGTH])
{
    const struct j9t_number time = trace_get_time_ms(trace, ticks);
    if (!time.known)
        return false;
    const uint64_t nanos = (ticks - trace->start_ticks) % trace->ticks_per_ms * 1000000 / trace->ticks_per_ms;
    const uint32_t ms = (uint32_t)(time.value % 86400000);
    text_ret[2] = text_ret[5] = ':';
    text_ret[8] = '.';
    write_decimal_digits(text_ret, 2, ms / 3600000);
    write_decimal_digits(text_ret + 3, 2, ms / 60000 % 60);
    write_decimal_digits(text_ret + 6, 2, ms / 1000 % 60);
    write_decimal_digits(text_ret + 9, 3, ms % 1000);
    write_decimal_digits(text_ret + 12, 6, nanos);
    return true;
}

const char *trace_format_time(const struct trace *trace, uint64_t ticks, struct arena *arena)
{
    char text[TRACE_TIME_LENGTH];
    return trace_write_time(trace, ticks, text) ? arena_strndup(arena, text, sizeof text) : nullptr;
}

bool trace_decode_assertion(const struct trace *trace, const struct trace_entry *entry, struct arena *arena,
                            struct j9t_assertion *assertion_ret)
{
    if (!entry->is_assertion)
        return false;
    const char *file = (const char *)entry->arguments;
    const size_t file_size = strnlen(file, entry->arguments_size), condition_offset = file_size + 1 + 4;
    if (condition_offset >= entry->arguments_size)
        return false;
    *assertion_ret = (struct j9t_assertion){
        .file = convert_to_utf8(arena, file, file_size),
        .line = J9T_KNOWN(decode_integer(entry->arguments + file_size + 1, 4, trace->big_endian)),
        .condition = convert_to_utf8(arena, file + condition_offset,
                                     strnlen(file + condition_offset, entry->arguments_size - condition_offset)),
        .tracepoint = trace_format_id(entry, arena),
    };
    return true;
}
