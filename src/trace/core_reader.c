#include "trace/core_reader.h"

#include "vm/containers.h"

/* A shrunk core has gaps where the arguments were. */
static void copy_kept_bytes(const struct core *core, uint64_t address, size_t size, uint8_t *bytes_ret)
{
    for (size_t offset = 0; offset < size;) {
        const struct extent *extent = core_extent_at(core, address + offset);
        const size_t skipped = extent ? address + offset - extent->address : 0;
        const size_t count = extent ? min_u64(extent->size - skipped, size - offset) : 1;
        if (extent)
            memcpy(bytes_ret + offset, extent->bytes + skipped, count);
        offset += count;
    }
}

/* Not through a reader, whose observer would be told of the arguments. */
static const uint8_t *read_record_bytes(const struct vm *vm, struct reader *reader, uint64_t address, size_t size)
{
    struct core unobserved = *vm->core;
    unobserved.observer = nullptr;
    struct reader unobserved_reader = reader_of(&unobserved);
    const uint8_t *in_place = read_span(&unobserved_reader, address, size);
    if (in_place || !read_span(reader, address, TRACE_RECORD_HEADER_SIZE))
        return in_place;
    uint8_t *copy = ARENA_NEW(vm->arena, uint8_t, size);
    unobserved_reader = reader_of(&unobserved);
    if (vm->core->is_shrunk)
        copy_kept_bytes(vm->core, address, size, copy);
    else if (!read_bytes(&unobserved_reader, address, size, copy))
        reader_fail(reader, unobserved_reader.status, unobserved_reader.failed_at);
    return reader->status == READ_OK ? copy : nullptr;
}

static void load_records(struct trace *trace, const struct vm *vm, struct reader *reader, uint64_t buffer)
{
    enum { MAX_SHRUNK_TRACE_SIZE = 256 << 20 };
    uint64_t remaining_size = vm->core->is_shrunk ? MAX_SHRUNK_TRACE_SIZE : vm->core->file_size;
    struct map seen = {0};
    for (; buffer && reader->status == READ_OK; buffer = GET(vm, reader, buffer, UtTraceBuffer, globalNext)) {
        if (!map_add(&seen, buffer) || remaining_size < trace->record_size) {
            reader_fail(reader, READ_INVALID, buffer);
            break;
        }
        remaining_size -= trace->record_size;
        const uint64_t address = AT(vm, buffer, UtTraceBuffer, record);
        const uint8_t *bytes = read_record_bytes(vm, reader, address, trace->record_size);
        if (bytes)
            trace_add_record(trace, bytes, address);
    }
    map_deinit(&seen);
}

/*
 * A buffer is stamped only when it is new or full, so the rate may rest on a few milliseconds and be far out an hour
 * later. Most clocks count micro- or nanoseconds: take such a rate if the stamps allow it.
 */
static void round_clock_rate(struct trace *trace)
{
    const uint64_t ticks = trace->written_ticks - trace->start_ticks, ms = trace->written_ms - trace->start_ms;
    for (uint64_t rate = 1000; rate <= 1000000; rate *= 1000)
        if (ticks / rate + 2 >= ms && ticks / rate <= ms + 2 && ms > 2)
            trace->ticks_per_ms = rate;
}

/* `from` and `to` count as a cursor does. */
static void observe_range(struct read_observer *observer, const struct trace_record *record, size_t from, size_t to)
{
    const size_t split = record->older.size;
    if (from < min_u64(to, split))
        observer->saw(observer, record->older.address + from, min_u64(to, split) - from);
    if (max_u64(from, split) < to)
        observer->saw(observer, record->newer.address + max_u64(from, split) - split, to - max_u64(from, split));
}

static void observe_record(struct read_observer *observer, const struct trace *trace, const struct trace_record *record)
{
    observer->saw(
        observer, record->address,
        min_u64(TRACE_RECORD_HEADER_SIZE + strlen(record->thread_name), record->newer.address - record->address));
    struct trace_cursor cursor = trace_cursor_create(trace, record);
    size_t public_end = cursor.left, oldest = cursor.left;
    for (struct trace_entry entry; trace_read_previous(&cursor, &entry); oldest = cursor.left) {
        if (entry.is_assertion || !entry.arguments_size)
            continue;
        observe_range(observer, record, cursor.arguments_offset + entry.arguments_size, public_end);
        public_end = cursor.arguments_offset;
    }
    observe_range(observer, record, oldest, public_end);
}

bool trace_from_core(struct trace *trace, const struct vm *vm)
{
    enum { MAX_SERVICE_LEVEL_LENGTH = 256 };
    *trace = (struct trace){.diagnostics = vm->diagnostics,
                            .big_endian = vm->core->big_endian,
                            .pointer_size = SLOT,
                            .arguments_removed = vm->core->is_shrunk};
    struct reader reader = reader_of(vm->core);
    const uint64_t storage = GET(vm, &reader, vm->address, J9JavaVM, j9rasGlobalStorage);
    const uint64_t globals = storage ? GET(vm, &reader, storage, RasGlobalStorage, utGlobalData) : 0;
    if (globals) {
        trace->record_size = GET(vm, &reader, globals, UtGlobalData, bufferSize);
        trace->start_ticks = GET(vm, &reader, globals, UtGlobalData, startPlatform);
        trace->start_ms = GET(vm, &reader, globals, UtGlobalData, startSystem);
        trace->is_external = !GET(vm, &reader, globals, UtGlobalData, traceInCore);
        if (trace->record_size < TRACE_MIN_RECORD_SIZE || trace->record_size > TRACE_MAX_RECORD_SIZE)
            reader_fail(&reader, READ_INVALID, globals);
        load_records(trace, vm, &reader, GET(vm, &reader, globals, UtGlobalData, traceGlobal));
        struct reader optional = reader_of(vm->core);
        trace->service_level = read_c_string(&optional, GET(vm, &optional, globals, UtGlobalData, serviceInfo),
                                             MAX_SERVICE_LEVEL_LENGTH, vm->arena);
    }
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "trace-unreadable", "The list of trace buffers");
    trace_finish(trace);
    round_clock_rate(trace);
    if (vm->core->observer)
        FOR_EACH(record, trace->records)
            observe_record(vm->core->observer, trace, record);
    return trace->records.count > 0;
}
