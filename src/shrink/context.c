#include "shrink/context.h"

#include "core/peek.h"

constexpr size_t MAX_C_STRING_LENGTH = 1 << 16;
constexpr unsigned MIN_TEXT_LENGTH = 4;

void shrink_context_deinit(struct shrink_context *context)
{
    selection_deinit(&context->selection);
    string_map_deinit(&context->plans);
    map_deinit(&context->classes);
    map_deinit(&context->classes_with_fields);
    map_deinit(&context->classes_with_members);
    map_deinit(&context->methods);
    map_deinit(&context->objects);
}

void keep_bytes(struct shrink_context *context, enum part part, uint64_t address, uint64_t size)
{
    for (uint64_t done = 0, count; done < size; done += count) {
        count = peek(context->core, address + done).size;
        if (!count)
            return;
    }
    for (uint64_t done = 0, count; done < size; done += count) {
        const struct span span = peek(context->core, address + done);
        count = min_u64(span.size, size - done);
        selection_add(&context->selection, part, address + done, span.bytes, count);
    }
}

const char *peek_c_string(const struct shrink_context *context, uint64_t address)
{
    const struct span span = peek(context->core, address);
    return span.size && memchr(span.bytes, 0, min_u64(span.size, MAX_C_STRING_LENGTH)) ? (const char *)span.bytes
                                                                                       : nullptr;
}

void keep_c_string(struct shrink_context *context, enum part part, uint64_t address)
{
    const char *text = peek_c_string(context, address);
    if (text)
        keep_bytes(context, part, address, strlen(text) + 1);
}

void rewrite_c_string(struct shrink_context *context, enum part part, uint64_t address, const char *text)
{
    const char *original = peek_c_string(context, address);
    if (!original || !text)
        return;
    const size_t length = min_u64(strlen(text), strlen(original));
    selection_add(&context->selection, part, address, (const uint8_t *)arena_strndup(context->arena, text, length),
                  length + 1);
}

static void record_read(struct read_observer *observer, uint64_t address, uint64_t size)
{
    struct shrink_context *context = (struct shrink_context *)observer;
    PUSH(context->arena, context->reads, (struct byte_range){address, size});
}

void start_recording(struct shrink_context *context)
{
    context->reads.count = 0;
    context->observer.saw = record_read;
    context->core->observer = &context->observer;
}

byte_ranges stop_recording(struct shrink_context *context)
{
    context->core->observer = nullptr;
    return context->reads;
}

/* Line tables are read a byte or two at a time, and can look like text. */
void keep_recording(struct shrink_context *context, enum part part, bool walk_succeeded)
{
    const byte_ranges reads = stop_recording(context);
    FOR_EACH(read, reads) {
        if (!walk_succeeded)
            PUSH(context->arena, context->candidates, *read);
        else if (read->size < sizeof(uint32_t) || !is_inside_text(context, read->address))
            keep_bytes(context, part, read->address, read->size);
    }
}

void keep_recorded_text(struct shrink_context *context, enum part part)
{
    const byte_ranges reads = stop_recording(context);
    FOR_EACH(read, reads)
        keep_bytes(context, part, read->address, read->size);
}

static bool is_printable(uint64_t character)
{
    return character >= ' ' && character <= '~';
}

/* The lowest character is skipped, as an offset may have been added to it. A repeated fill byte is not text. */
static bool has_characters(uint64_t word, unsigned bits, unsigned min_count)
{
    const uint64_t mask = (UINT64_C(1) << bits) - 1;
    const uint64_t first = word >> bits & mask;
    unsigned count = 0;
    bool varies = false;
    for (word >>= bits; word; word >>= bits, count++) {
        if (!is_printable(word & mask))
            return false;
        varies |= (word & mask) != first;
    }
    return varies && count >= min_count;
}

bool is_text_word(const struct shrink_context *context, uint64_t word)
{
    return (has_characters(word, 8, MIN_TEXT_LENGTH) || has_characters(word, 16, MIN_TEXT_LENGTH - 1)) &&
           !core_segment_at(context->core, word);
}

bool is_inside_text(const struct shrink_context *context, uint64_t address)
{
    return is_text_word(context, peek_integer(context->core, address - address % SLOT, SLOT));
}
