/* A Snap file is a header of sections, and then records. */
#include "core/reader.h"
#include "trace/buffer.h"
#include "util/text.h"

enum {
    SECTION_SIZE = 4, /* the file's header starts as a section does */
    SECTION_BODY = 16,
    HEADER_RECORD_SIZE = 16,
    HEADER_BYTE_ORDER = 20,
    HEADER_TRACE_SECTION = 24,
    HEADER_SERVICE_SECTION = 28,
    HEADER_OPTIONS_SECTION = 32,
    MIN_HEADER_SIZE = 44,
};

/* In the body of the trace section. */
enum { START_TICKS = 0, START_MS = 8, TRACE_TYPE = 16, POINTER_SIZE = 24, TRACE_BODY_SIZE = 28 };

bool is_snap_file(const uint8_t *bytes, size_t size)
{
    return size >= 4 && memcmp(bytes, "UTTH", 4) == 0;
}

static size_t decode_u32(const struct trace *trace, const uint8_t *bytes)
{
    return decode_integer(bytes, 4, trace->big_endian);
}

/* Empty if the section is absent or corrupt. */
static struct trace_span find_section_body(const struct trace *trace, struct trace_span header, size_t pointer_offset,
                                           const char *eyecatcher)
{
    const size_t offset = decode_u32(trace, header.bytes + pointer_offset);
    if (offset + SECTION_BODY > header.size || memcmp(header.bytes + offset, eyecatcher, 4) != 0)
        return (struct trace_span){0};
    const size_t size = min_u64(decode_u32(trace, header.bytes + offset + SECTION_SIZE), header.size - offset);
    return (struct trace_span){header.bytes + offset + SECTION_BODY, size > SECTION_BODY ? size - SECTION_BODY : 0, 0};
}

static const char *decode_section_text(const struct trace *trace, struct trace_span body)
{
    const char *text = (const char *)body.bytes;
    return body.size ? convert_to_utf8(trace->diagnostics->arena, text, strnlen(text, body.size)) : nullptr;
}

/* One to a line. A line that starts no option is the rest of a value, and stays with it so as to be masked. */
static void split_options(struct trace *trace, const char *text)
{
    struct arena *arena = trace->diagnostics->arena;
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        while (text[length] && text[length + 1] && text[length + 1] != '-')
            length += 1 + strcspn(text + length + 1, "\n");
        PUSH(arena, trace->options, arena_strndup(arena, text, length));
        text += length + (text[length] != 0);
    }
}

static bool read_header(struct trace *trace, struct trace_span header, struct error *error)
{
    trace->record_size = decode_u32(trace, header.bytes + HEADER_RECORD_SIZE);
    if (trace->record_size < TRACE_MIN_RECORD_SIZE || trace->record_size > TRACE_MAX_RECORD_SIZE)
        return FAIL(error, ERROR_CORRUPT, "the Snap file's header is corrupt: its buffers have %zu bytes",
                    trace->record_size);
    const struct trace_span body = find_section_body(trace, header, HEADER_TRACE_SECTION, "UTTS");
    if (body.size < TRACE_BODY_SIZE)
        return FAIL(error, ERROR_CORRUPT, "the Snap file's header is corrupt: it has no trace section");
    trace->start_ticks = decode_integer(body.bytes + START_TICKS, 8, trace->big_endian);
    trace->start_ms = decode_integer(body.bytes + START_MS, 8, trace->big_endian);
    trace->is_external = decode_u32(trace, body.bytes + TRACE_TYPE) != 0;
    trace->pointer_size = decode_u32(trace, body.bytes + POINTER_SIZE);
    if (trace->pointer_size != 4 && trace->pointer_size != 8)
        return FAIL(error, ERROR_CORRUPT, "the Snap file's header is corrupt: its pointers have %zu bytes",
                    trace->pointer_size);
    trace->service_level = decode_section_text(trace, find_section_body(trace, header, HEADER_SERVICE_SECTION, "UTSS"));
    split_options(trace, decode_section_text(trace, find_section_body(trace, header, HEADER_OPTIONS_SECTION, "UTSO")));
    return true;
}

bool trace_from_snap(struct trace *trace, const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
                     struct error *error)
{
    *trace = (struct trace){.diagnostics = diagnostics};
    if (!is_snap_file(bytes, size))
        return FAIL(error, ERROR_WRONG_FORMAT, "not a Snap trace file");
    if (size < MIN_HEADER_SIZE)
        return FAIL(error, ERROR_TRUNCATED, "the Snap file is truncated: it ends inside its header, after %zu bytes",
                    size);
    trace->big_endian = bytes[HEADER_BYTE_ORDER] == 0x12;
    const size_t header_size = decode_u32(trace, bytes + SECTION_SIZE);
    if (decode_u32(trace, bytes + HEADER_BYTE_ORDER) != 0x12345678 || header_size < MIN_HEADER_SIZE)
        return FAIL(error, ERROR_CORRUPT, "the Snap file's header is corrupt; was it copied as text?");
    if (header_size > size)
        return FAIL(error, ERROR_TRUNCATED, "the Snap file is truncated: it ends inside its header, after %zu bytes",
                    size);
    if (!read_header(trace, (struct trace_span){bytes, header_size, 0}, error))
        return false;
    size_t offset = header_size;
    for (; size - offset >= trace->record_size; offset += trace->record_size)
        trace_add_record(trace, bytes + offset, offset);
    if (offset < size)
        report_corruption(diagnostics, "snap-cut-off", "The Snap file is truncated inside a buffer, which is skipped.");
    trace_finish(trace);
    return true;
}
