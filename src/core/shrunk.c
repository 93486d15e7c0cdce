#include "core/shrunk.h"

#include "util/text.h"

#include <inttypes.h>
#include <stdckdint.h>
#include <string.h>

/* Numbers are unsigned LEB128. */
static void put_number(FILE *out, uint64_t value)
{
    for (; value > 0x7f; value >>= 7)
        putc((int)(value & 0x7f) | 0x80, out);
    putc((int)value, out);
}

void write_shrunk_note(FILE *out, const struct core *core, const byte_ranges *kept)
{
    put_number(out, SHRUNK_FORMAT_VERSION);
    put_number(out, core->segments.count);
    FOR_EACH(segment, core->segments) {
        const uint64_t numbers[] = {segment->address, segment->size, segment->dumped, segment->present, segment->flags};
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            put_number(out, numbers[i]);
    }
    put_number(out, core->threads.count);
    FOR_EACH(thread, core->threads) {
        put_number(out, thread->registers.known);
        put_number(out, thread->signal.address.known);
    }
    put_number(out, core->kept_symbols.count);
    FOR_EACH(symbol, core->kept_symbols) {
        put_number(out, symbol->address);
        put_number(out, symbol->size);
        put_number(out, strlen(symbol->name));
        fputs(symbol->name, out);
    }
    put_number(out, core->kept_stacks.count);
    FOR_EACH(stack, core->kept_stacks) {
        put_number(out, stack->sp);
        put_number(out, stack->frames.count);
        FOR_EACH(frame, stack->frames) {
            put_number(out, frame->pc);
            put_number(out, frame->trust);
            put_number(out, frame->symbol_is_inferred);
        }
    }
    put_number(out, kept->count);
    uint64_t end = 0;
    FOR_EACH(range, *kept) {
        put_number(out, range->address - end);
        put_number(out, range->size);
        end = range->address + range->size;
    }
}

struct cursor {
    const uint8_t *at, *end;
    bool has_failed;
};

static uint64_t take_number(struct cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at < cursor->end; shift += 7) {
        const uint8_t byte = *cursor->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor->has_failed = true;
    return 0;
}

/* Of things that each take at least a byte of what is left. */
static size_t take_count(struct cursor *cursor)
{
    const uint64_t count = take_number(cursor);
    cursor->has_failed |= count > (uint64_t)(cursor->end - cursor->at);
    return cursor->has_failed ? 0 : count;
}

static void take_segments(struct cursor *cursor, struct core *core, struct arena *arena)
{
    uint64_t previous = 0;
    for (size_t left = take_count(cursor); left && !cursor->has_failed; left--) {
        struct segment *segment = PUSH(arena, core->segments, (struct segment){.address = take_number(cursor)});
        segment->size = take_number(cursor);
        segment->dumped = take_number(cursor);
        segment->present = take_number(cursor);
        segment->flags = (uint32_t)take_number(cursor);
        cursor->has_failed |= segment->address < previous || segment->size > UINT64_MAX - segment->address ||
                              segment->dumped > segment->size || segment->present > segment->dumped;
        previous = segment->address;
    }
}

static void take_threads(struct cursor *cursor, struct core *core)
{
    cursor->has_failed |= take_count(cursor) != core->threads.count;
    FOR_EACH(thread, core->threads) {
        thread->registers.known &= take_number(cursor);
        thread->signal.address.known &= take_number(cursor) != 0;
    }
}

static void take_symbols(struct cursor *cursor, struct core *core, struct arena *arena)
{
    for (size_t left = take_count(cursor); left && !cursor->has_failed; left--) {
        struct kept_symbol symbol = {.address = take_number(cursor)};
        symbol.size = take_number(cursor);
        const size_t length = take_count(cursor);
        symbol.name = convert_to_utf8(arena, (const char *)cursor->at, length);
        cursor->at += length;
        PUSH(arena, core->kept_symbols, symbol);
    }
}

static void take_stacks(struct cursor *cursor, struct core *core, struct arena *arena)
{
    for (size_t left = take_count(cursor); left && !cursor->has_failed; left--) {
        struct kept_stack stack = {.sp = take_number(cursor)};
        for (size_t frames_left = take_count(cursor); frames_left && !cursor->has_failed; frames_left--) {
            struct kept_frame *frame = PUSH(arena, stack.frames, (struct kept_frame){.pc = take_number(cursor)});
            const uint64_t trust = take_number(cursor);
            frame->trust = trust <= J9T_TRUST_CONTEXT ? (enum j9t_trust)trust : J9T_TRUST_SCAN;
            frame->symbol_is_inferred = take_number(cursor) != 0;
        }
        PUSH(arena, core->kept_stacks, stack);
    }
}

/* Gives the first kept address that the file lacks. The file is in address order, so all later ones are lost too. */
static uint64_t take_extents(struct cursor *cursor, struct core *core, const struct core *plain, struct arena *arena)
{
    const size_t count = take_count(cursor);
    core->extents.items = ARENA_NEW(arena, struct extent, count);
    const struct extent *holder = nullptr;
    for (uint64_t end = 0; core->extents.count < count;) {
        uint64_t address;
        cursor->has_failed |= ckd_add(&address, end, take_number(cursor));
        const uint64_t size = take_number(cursor);
        cursor->has_failed |= !size || ckd_add(&end, address, size);
        if (!holder || address - holder->address >= holder->size)
            holder = core_extent_at(plain, address);
        if (cursor->has_failed || !holder || size > holder->size - (address - holder->address))
            return address;
        core->extents.items[core->extents.count++] =
            (struct extent){address, size, holder->bytes + (address - holder->address)};
    }
    return UINT64_MAX;
}

bool apply_shrunk_note(struct core *core, struct diagnostics *diagnostics, struct error *error)
{
    struct cursor cursor = {core->shrunk_note, core->shrunk_note + core->shrunk_note_size, false};
    const uint64_t version = take_number(&cursor);
    if (version > SHRUNK_FORMAT_VERSION)
        return FAIL(error, ERROR_UNSUPPORTED, "a shrunk core of format %" PRIu64 ", which needs a newer j9triage",
                    version);
    const struct core plain = *core;
    memset(&core->segments, 0, sizeof core->segments);
    memset(&core->extents, 0, sizeof core->extents);
    take_segments(&cursor, core, diagnostics->arena);
    take_threads(&cursor, core);
    take_symbols(&cursor, core, diagnostics->arena);
    take_stacks(&cursor, core, diagnostics->arena);
    const uint64_t lost_from = take_extents(&cursor, core, &plain, diagnostics->arena);
    if (!version || cursor.has_failed || (lost_from != UINT64_MAX && !plain.missing_bytes))
        return FAIL(error, ERROR_CORRUPT, "the shrunk core's list of kept ranges is corrupt");
    report_warning(
        diagnostics, "core-shrunk",
        "This core was shrunk for sharing: it lacks code, option values, the heap and idle virtual threads.");
    uint64_t missing_before = 0;
    FOR_EACH(segment, core->segments) {
        missing_before += segment->dumped - segment->present;
        segment->present = min_u64(segment->present, lost_from - min_u64(lost_from, segment->address));
    }
    if (missing_before)
        report_corruption(diagnostics, "core-cut-off", "The core was truncated before it was shrunk: %s were missing.",
                          format_size(diagnostics->arena, missing_before));
    core->missing_bytes += missing_before;
    return true;
}

const struct kept_symbol *shrunk_symbol_at(const struct core *core, uint64_t address)
{
    FOR_EACH(symbol, core->kept_symbols)
        if (address - symbol->address < symbol->size)
            return symbol;
    return nullptr;
}

const struct kept_stack *shrunk_stack_from(const struct core *core, const struct registers *registers)
{
    FOR_EACH(stack, core->kept_stacks)
        if (stack->sp == registers->value[core->cpu->sp] && stack->frames.count &&
            stack->frames.items[0].pc == registers->value[core->cpu->pc])
            return stack;
    return nullptr;
}
