#include "layout/blob.h"

#include "core/reader.h"

enum { TYPE_RECORD_SIZE = 20, MEMBER_RECORD_SIZE = 12, LARGEST_BLOB = 64 << 20, BITS_FROM_HIGH_END = 2 };
enum {
    HEADER_WORD_SIZE = 5,
    HEADER_BIT_ORDER = 6,
    HEADER_RECORDS_SIZE = 8,
    HEADER_STRINGS_SIZE = 12,
    HEADER_COUNT = 16
};

struct parser {
    const uint8_t *next, *end;
    bool big_endian;
    const char *strings; /* at the blob's offsets, but ended by NULs */
    size_t strings_size;
    bool damaged;
};

/* The version is always 1, so it shows the byte order. */
static bool is_big_endian(const uint8_t *header)
{
    return header[0] == 0;
}

static uint64_t header_word(const uint8_t *header, size_t offset)
{
    return decode_integer(header + offset, 4, is_big_endian(header));
}

uint64_t blob_size(const uint8_t header[static BLOB_HEADER_SIZE])
{
    const uint64_t size =
        BLOB_HEADER_SIZE + header_word(header, HEADER_RECORDS_SIZE) + header_word(header, HEADER_STRINGS_SIZE);
    return header_word(header, 0) == 1 && header[HEADER_WORD_SIZE] == 8 && size <= LARGEST_BLOB ? size : 0;
}

static uint64_t take(struct parser *parser, size_t size)
{
    parser->next += size;
    return decode_integer(parser->next - size, size, parser->big_endian);
}

static const char *take_name(struct parser *parser, bool is_optional)
{
    const uint64_t offset = take(parser, 4);
    if (offset < parser->strings_size)
        return parser->strings + offset;
    parser->damaged |= !is_optional || offset != UINT32_MAX;
    return is_optional ? nullptr : "";
}

static void copy_strings(struct parser *parser, struct arena *arena, const uint8_t *table)
{
    char *copy = ARENA_NEW(arena, char, parser->strings_size + 1);
    for (size_t offset = 0; offset + 2 <= parser->strings_size;) {
        const size_t length = decode_integer(table + offset, 2, parser->big_endian);
        if (length > parser->strings_size - offset - 2) {
            parser->damaged = true;
            break;
        }
        memcpy(copy + offset, table + offset + 2, length);
        offset += 2 + round_up(length, 2);
    }
    parser->strings = copy;
}

static bool parse_type(struct parser *parser, struct arena *arena, struct layout_type *type)
{
    if (parser->end - parser->next < TYPE_RECORD_SIZE)
        return false;
    type->name = take_name(parser, false);
    type->super = take_name(parser, true);
    type->size = (uint32_t)take(parser, 4);
    const size_t fields = take(parser, 4);
    const size_t constants = take(parser, 4);
    if ((fields + constants) * MEMBER_RECORD_SIZE > (size_t)(parser->end - parser->next))
        return false;
    type->fields.items = ARENA_NEW(arena, struct layout_field, type->fields.count = fields);
    FOR_EACH(field, type->fields) {
        field->name = take_name(parser, false);
        field->type = take_name(parser, false);
        field->offset = (uint32_t)take(parser, 4);
    }
    type->constants.items = ARENA_NEW(arena, struct layout_constant, type->constants.count = constants);
    FOR_EACH(constant, type->constants) {
        constant->name = take_name(parser, false);
        constant->value = take(parser, 8);
    }
    return !parser->damaged;
}

bool layout_from_blob(struct layout *layout, const uint8_t *bytes, size_t size, struct error *error)
{
    if (size < BLOB_HEADER_SIZE || !blob_size(bytes))
        return FAIL(error, ERROR_UNSUPPORTED, "not a 64-bit DDR blob of version 1");
    if (blob_size(bytes) > size)
        return FAIL(error, ERROR_TRUNCATED, "the DDR blob is truncated: it has %zu of %zu bytes", size,
                    (size_t)blob_size(bytes));
    const size_t records_size = header_word(bytes, HEADER_RECORDS_SIZE);
    const size_t count = header_word(bytes, HEADER_COUNT);
    struct parser parser = {
        .next = bytes + BLOB_HEADER_SIZE,
        .end = bytes + BLOB_HEADER_SIZE + records_size,
        .big_endian = is_big_endian(bytes),
        .strings_size = header_word(bytes, HEADER_STRINGS_SIZE),
    };
    if (count > records_size / TYPE_RECORD_SIZE)
        return FAIL(error, ERROR_CORRUPT, "the DDR blob's header is corrupt: %zu structures do not fit in %zu bytes",
                    count, records_size);
    copy_strings(&parser, &layout->arena, parser.end);
    layout->bits_from_high_end = bytes[HEADER_BIT_ORDER] == BITS_FROM_HIGH_END;
    layout->types.items = ARENA_NEW(&layout->arena, struct layout_type, layout->types.count = count);
    for (size_t i = 0; i < count; i++) {
        if (!parse_type(&parser, &layout->arena, &layout->types.items[i])) {
            layout_deinit(layout);
            return FAIL(error, ERROR_CORRUPT, "the DDR blob is corrupt at structure %zu of %zu", i + 1, count);
        }
    }
    layout_index(layout);
    return true;
}
