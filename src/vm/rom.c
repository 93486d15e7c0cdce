#include "vm/rom.h"

#include "vm/containers.h"

enum { SRP_SIZE = 4 };

/* Steps over a length and that many bytes. */
static uint64_t skip_annotations(struct reader *reader, uint64_t at)
{
    return at + 4 + round_up(read_u32(reader, at), 4);
}

static uint64_t skip_method_annotations(const struct vm *vm, struct reader *reader, uint64_t at, uint32_t modifiers,
                                        uint32_t extended)
{
    const bool present[] = {
        modifiers & VALUE_OF(vm, J9AccMethodHasMethodAnnotations),
        modifiers & VALUE_OF(vm, J9AccMethodHasParameterAnnotations),
        modifiers & VALUE_OF(vm, J9AccMethodHasDefaultAnnotation),
        extended & VALUE_OF(vm, CFR_METHOD_EXT_HAS_METHOD_TYPE_ANNOTATIONS),
        extended & VALUE_OF(vm, CFR_METHOD_EXT_HAS_CODE_TYPE_ANNOTATIONS),
    };
    for (size_t i = 0; i < COUNT_OF(present); i++)
        if (present[i])
            at = skip_annotations(reader, at);
    return at;
}

struct rom_method read_rom_method(const struct vm *vm, struct reader *reader, uint64_t address)
{
    struct rom_method method = {
        .address = address,
        .modifiers = (uint32_t)GET(vm, reader, address, J9ROMMethod, modifiers),
        .bytecodes = address + SIZE_OF(vm, J9ROMMethod),
        .bytecode_size = GET(vm, reader, address, J9ROMMethod, bytecodeSizeLow) +
                         (GET(vm, reader, address, J9ROMMethod, bytecodeSizeHigh) << 16),
    };
    uint64_t at = method.bytecodes + round_up(method.bytecode_size, 4);
    uint32_t extended = 0;
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasExtendedModifiers)) {
        extended = read_u32(reader, at);
        at += 4;
    }
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasGenericSignature)) {
        method.generic_signature = at;
        at += SRP_SIZE;
    }
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasExceptionInfo)) {
        method.exceptions = at;
        at += SIZE_OF(vm, J9ExceptionInfo) +
              GET(vm, reader, at, J9ExceptionInfo, catchCount) * SIZE_OF(vm, J9ExceptionHandler) +
              GET(vm, reader, at, J9ExceptionInfo, throwCount) * SRP_SIZE;
    }
    at = skip_method_annotations(vm, reader, at, method.modifiers, extended);
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasDebugInfo)) {
        /* An odd word is the size of debug information that starts right here. */
        const uint32_t word = read_u32(reader, at);
        method.debug_info = word & 1 ? at : read_srp(reader, at);
        at += word & 1 ? word - 1 : SRP_SIZE;
    }
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasStackMap))
        at += read_u32(reader, at);
    if (method.modifiers & VALUE_OF(vm, J9AccMethodHasMethodParameters))
        at += round_up(1 + read_u8(reader, at) * SIZE_OF(vm, J9MethodParameter), 4);
    method.next = at;
    return method;
}

struct rom_field read_rom_field(const struct vm *vm, struct reader *reader, uint64_t address)
{
    struct rom_field field = {address, (uint32_t)GET(vm, reader, address, J9ROMFieldShape, modifiers), 0, 0};
    uint64_t at = address + SIZE_OF(vm, J9ROMFieldShape);
    if (field.modifiers & VALUE_OF(vm, J9FieldFlagConstant)) {
        field.constant = at;
        at += field.modifiers & VALUE_OF(vm, J9FieldSizeDouble) ? 8 : 4;
    }
    if (field.modifiers & VALUE_OF(vm, J9FieldFlagHasGenericSignature))
        at += SRP_SIZE;
    if (field.modifiers & VALUE_OF(vm, J9FieldFlagHasFieldAnnotations))
        at = skip_annotations(reader, at);
    if (field.modifiers & VALUE_OF(vm, J9FieldFlagHasTypeAnnotations))
        at = skip_annotations(reader, at);
    field.next = at;
    return field;
}

const char *read_member_name(const struct vm *vm, struct reader *reader, uint64_t name_and_signature)
{
    return read_utf8(reader, GET(vm, reader, name_and_signature, J9ROMNameAndSignature, name), vm->arena);
}

const char *read_member_signature(const struct vm *vm, struct reader *reader, uint64_t name_and_signature)
{
    return read_utf8(reader, GET(vm, reader, name_and_signature, J9ROMNameAndSignature, signature), vm->arena);
}

struct line_cursor line_table_start(const struct vm *vm, struct reader *reader, uint64_t debug_info)
{
    if (!debug_info)
        return (struct line_cursor){0};
    const uint32_t word = (uint32_t)GET(vm, reader, debug_info, J9MethodDebugInfo, lineNumberCount);
    const bool has_size_word = word & 1;
    return (struct line_cursor){
        .next_entry = debug_info + SIZE_OF(vm, J9MethodDebugInfo) + (has_size_word ? 4 : 0),
        .remaining = (uint32_t)min_u64(has_size_word ? word >> 1 : word >> 1 & 0x7fff, UINT16_MAX),
    };
}

/* The low `bits` bits as a signed number, modulo 65536. */
static uint32_t signed_delta(uint32_t value, unsigned bits)
{
    const uint32_t sign = 1U << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

bool line_table_next(struct reader *reader, struct line_cursor *cursor)
{
    if (!cursor->remaining || reader->status != READ_OK)
        return false;
    const uint64_t at = cursor->next_entry;
    const uint32_t first = read_u8(reader, at);
    uint32_t index_delta, line_delta;
    if (first < 0x80) {
        index_delta = first >> 2;
        line_delta = first & 3;
        cursor->next_entry += 1;
    } else if (first < 0xc0) {
        const uint32_t entry = first << 8 | read_u8(reader, at + 1);
        index_delta = entry >> 9 & 0x1f;
        line_delta = signed_delta(entry, 9);
        cursor->next_entry += 2;
    } else if (first < 0xe0) {
        const uint32_t entry = first << 16 | read_u16(reader, at + 1);
        index_delta = entry >> 14 & 0x7f;
        line_delta = signed_delta(entry, 14);
        cursor->next_entry += 3;
    } else if (first < 0xf0) {
        index_delta = read_u16(reader, at + 1);
        line_delta = read_u16(reader, at + 3);
        cursor->next_entry += 5;
    } else {
        return reader_fail(reader, READ_INVALID, at);
    }
    cursor->bytecode_index = (uint16_t)(cursor->bytecode_index + index_delta);
    cursor->line = (uint16_t)(cursor->line + line_delta);
    cursor->remaining--;
    return reader->status == READ_OK;
}
