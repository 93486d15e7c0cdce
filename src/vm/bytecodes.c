#include "vm/bytecodes.h"

static const struct opcode opcodes[UINT8_MAX + 1] = {
#define OPCODE(number, name, form, pops, pushes) [number] = {#name, OPERAND_##form, pops, pushes},
#include "vm/opcodes.def"
#undef OPCODE
};

enum opcode_number {
#define OPCODE(number, name, form, pops, pushes) OP_##name = (number),
#include "vm/opcodes.def"
#undef OPCODE
};

/* Loads and stores come in families: for int, long, float, double and reference. */
enum { TYPE_LONG = 1, TYPE_DOUBLE = 3, TYPE_REFERENCE = 4, TYPES = 5, IMPLIED_LOCALS = 4, WORD = 4 };

struct method_code read_method_code(struct reader *reader, const struct rom_method *method)
{
    struct method_code code = {.size = (uint32_t)method->bytecode_size, .big_endian = reader->core->big_endian};
    const uint8_t *bytes = code.size ? read_span(reader, method->bytecodes, code.size) : nullptr;
    for (uint32_t i = 0; bytes && !code.bytes && i < code.size; i++)
        code.bytes = bytes[i] ? bytes : nullptr;
    return code;
}

/* Zero past the end, where the bytecode's size gives it away. */
static uint32_t number_at(const struct method_code *code, uint64_t index, size_t size)
{
    return index + size <= code->size ? (uint32_t)decode_integer(code->bytes + index, size, code->big_endian) : 0;
}

static uint64_t decode_switch(const struct method_code *code, struct bytecode *bytecode)
{
    const uint64_t start = round_up(bytecode->index + 1ULL, WORD);
    const bool is_table = bytecode->opcode->form == OPERAND_TABLE;
    const uint32_t first = number_at(code, start + WORD, WORD);
    bytecode->operand = (int32_t)(bytecode->index + number_at(code, start, WORD));
    bytecode->cases = is_table ? number_at(code, start + 2ULL * WORD, WORD) - first + 1 : first;
    bytecode->cases_at = (uint32_t)start + (is_table ? 3U : 2U) * WORD;
    return bytecode->cases_at + (uint64_t)bytecode->cases * (is_table ? 1 : 2) * WORD - bytecode->index;
}

/* Gives the bytecode's size. */
static uint64_t decode_operands(const struct method_code *code, struct bytecode *bytecode)
{
    const uint32_t at = bytecode->index + 1, byte = number_at(code, at, 1), pair = number_at(code, at, 2);
    switch (bytecode->opcode->form) {
    case OPERAND_NONE:
        return 1;
    case OPERAND_BYTE:
        bytecode->operand = (int32_t)(byte ^ 0x80) - 0x80;
        return 2;
    case OPERAND_SHORT:
        bytecode->operand = (int16_t)pair;
        return 3;
    case OPERAND_LOCAL:
    case OPERAND_ARRAY_TYPE:
    case OPERAND_PADDING:
    case OPERAND_CONSTANT:
        bytecode->operand = (int32_t)byte;
        return 2;
    case OPERAND_INCREMENT:
        bytecode->operand = (int32_t)byte;
        bytecode->second = (int32_t)(number_at(code, at + 1, 1) ^ 0x80) - 0x80;
        return 3;
    case OPERAND_WIDE_INCREMENT:
        bytecode->operand = (int32_t)pair;
        bytecode->second = (int16_t)number_at(code, at + 2, 2);
        return 5;
    case OPERAND_BRANCH:
        bytecode->operand = (int32_t)bytecode->index + (int16_t)pair;
        return 3;
    case OPERAND_WIDE_BRANCH:
        bytecode->operand = (int32_t)(bytecode->index + number_at(code, at, WORD));
        return 5;
    case OPERAND_TABLE:
    case OPERAND_LOOKUP:
        return decode_switch(code, bytecode);
    case OPERAND_CLASS_AND_DIMENSIONS:
        bytecode->operand = (int32_t)pair;
        bytecode->second = (int32_t)number_at(code, at + 2, 1);
        return 4;
    default:
        bytecode->operand = (int32_t)pair;
        return 3;
    }
}

bool decode_bytecode(const struct method_code *code, uint32_t index, struct bytecode *bytecode_ret)
{
    if (!code->bytes || index >= code->size || !opcodes[code->bytes[index]].name)
        return false;
    *bytecode_ret = (struct bytecode){.opcode = &opcodes[code->bytes[index]], .index = index};
    const uint64_t size = decode_operands(code, bytecode_ret);
    bytecode_ret->size = (uint32_t)size;
    return size <= code->size - index;
}

struct switch_case switch_case_of(const struct method_code *code, const struct bytecode *bytecode, uint32_t number)
{
    const bool is_table = bytecode->opcode->form == OPERAND_TABLE;
    const uint64_t at = bytecode->cases_at + (uint64_t)number * (is_table ? 1 : 2) * WORD;
    const uint32_t key =
        is_table ? number_at(code, bytecode->cases_at - 2 * WORD, WORD) + number : number_at(code, at, WORD);
    return (struct switch_case){(int32_t)key,
                                (int32_t)(bytecode->index + number_at(code, is_table ? at : at + WORD, WORD))};
}

struct local_access local_access_of(const struct method_code *code, const struct bytecode *bytecode)
{
    static const struct {
        uint8_t first, per_type;
        bool is_load;
    } families[] = {
        {OP_iload, 1, true},   {OP_iloadw, 1, true},   {OP_iload0, IMPLIED_LOCALS, true},
        {OP_istore, 1, false}, {OP_istorew, 1, false}, {OP_istore0, IMPLIED_LOCALS, false},
    };
    const uint32_t number = code->bytes[bytecode->index];
    if (number == OP_aload0getfield)
        return (struct local_access){0, 1, true};
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        const uint32_t member = number - families[i].first, type = member / families[i].per_type;
        if (type < TYPES)
            return (struct local_access){(uint32_t)bytecode->operand + member % families[i].per_type,
                                         type == TYPE_LONG || type == TYPE_DOUBLE ? 2 : 1,
                                         families[i].is_load && type == TYPE_REFERENCE};
    }
    return (struct local_access){0};
}

bool is_field_store(const struct method_code *code, const struct bytecode *bytecode)
{
    return code->bytes[bytecode->index] == OP_putfield || code->bytes[bytecode->index] == OP_putstatic;
}

exception_handlers read_exception_handlers(const struct vm *vm, struct reader *reader, const struct rom_method *method,
                                           struct arena *arena)
{
    exception_handlers handlers = {0};
    const uint64_t count = method->exceptions ? GET(vm, reader, method->exceptions, J9ExceptionInfo, catchCount) : 0;
    for (uint64_t i = 0; i < min_u64(count, UINT16_MAX); i++) {
        const uint64_t at = method->exceptions + SIZE_OF(vm, J9ExceptionInfo) + i * SIZE_OF(vm, J9ExceptionHandler);
        const struct exception_handler handler = {
            (uint32_t)GET(vm, reader, at, J9ExceptionHandler, startPC),
            (uint32_t)GET(vm, reader, at, J9ExceptionHandler, endPC),
            (uint32_t)GET(vm, reader, at, J9ExceptionHandler, handlerPC),
            (uint32_t)GET(vm, reader, at, J9ExceptionHandler, exceptionClassIndex),
        };
        if (reader->status != READ_OK)
            break;
        PUSH(arena, handlers, handler);
    }
    return handlers;
}
