#include "shrink/strings.h"

#include "core/reader.h"
#include "model/credentials.h"
#include "util/text.h"

#include <elf.h>
#include <string.h>

enum { MIN_STRING_LENGTH = 4 };

struct string_collector {
    const struct core_image *image;
    struct arena *arena;
    struct string_map seen;
    j9t_texts *strings;
};

static void add_string(struct string_collector *collector, size_t last, const char *text)
{
    uint64_t *parts_seen_in = string_map_slot(&collector->seen, text);
    const uint8_t part = collector->image->parts[last] ?: collector->image->parts[last - 1];
    if (!(*parts_seen_in >> part & 1))
        PUSH(collector->arena, collector->strings[part], text);
    *parts_seen_in |= UINT64_C(1) << part;
}

static bool is_printable_character(uint32_t character)
{
    return character != REPLACEMENT_CHARACTER && !is_control_character(character) && character;
}

static void list_utf8(struct string_collector *collector)
{
    const char *bytes = (const char *)collector->image->bytes, *end = bytes + collector->image->size;
    for (const char *at = bytes; at < end;) {
        const char *start = at, *stop = at;
        size_t count = 0;
        for (; at < end && is_printable_character(decode_character(&at, end)); stop = at)
            count++;
        if (count >= MIN_STRING_LENGTH)
            add_string(collector, (size_t)(stop - bytes) - 1,
                       convert_to_utf8(collector->arena, start, (size_t)(stop - start)));
    }
}

/* Nearly any pair of bytes is some character, so only ASCII counts here. */
static void list_utf16(struct string_collector *collector, size_t first)
{
    const struct core_image *image = collector->image;
    const bool big_endian = image->bytes[EI_DATA] == ELFDATA2MSB;
    LIST(uint16_t) run = {0};
    for (size_t at = first; at <= image->size; at += 2) {
        const uint64_t unit = at + 2 <= image->size ? decode_integer(image->bytes + at, 2, big_endian) : 0;
        if (unit >= ' ' && unit <= '~') {
            PUSH(collector->arena, run, (uint16_t)unit);
            continue;
        }
        if (run.count >= MIN_STRING_LENGTH)
            add_string(collector, at - 1, utf16_to_utf8(collector->arena, run.items, run.count));
        run.count = 0;
    }
}

void list_strings(const struct core_image *image, struct arena *arena, j9t_texts strings_ret[static PART_COUNT])
{
    struct string_collector collector = {image, arena, {{0}, nullptr, 0}, strings_ret};
    list_utf8(&collector);
    list_utf16(&collector, 0);
    list_utf16(&collector, 1);
    string_map_deinit(&collector.seen);
}

/* A `unit_size` of 2 is for the arrays of Java strings, which are aligned. */
static void overwrite_units(struct core_image *image, size_t unit_size)
{
    const bool big_endian = image->bytes[EI_DATA] == ELFDATA2MSB;
    const size_t count = image->size / unit_size;
    uint8_t *bytes = image->bytes;
    const uint8_t *parts = image->parts;
    char *text = xcalloc(count + 1, 1);
    for (size_t i = 0; i < count; i++) {
        const uint64_t unit = decode_integer(bytes + i * unit_size, unit_size, big_endian);
        text[i] = (char)(unit < ' ' ? 0 : unit > '~' ? 0xff : unit);
    }
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t start = 0; start < count; start++) {
        if (!text[start])
            continue;
        const text_spans spans = find_credentials(&arena, text + start);
        FOR_EACH(span, spans) {
            const size_t offset = (start + span->offset) * unit_size;
            for (size_t i = 0; i < span->length * unit_size && parts[offset + i] == parts[offset]; i++)
                bytes[offset + i] = i % unit_size == (big_endian ? unit_size - 1 : 0) ? '*' : 0;
        }
        start += strlen(text + start);
    }
    free(text);
}

void overwrite_credentials(struct core_image *image)
{
    overwrite_units(image, 1);
    overwrite_units(image, 2);
}
