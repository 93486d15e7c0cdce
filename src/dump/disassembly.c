#include "dump/disassembly.h"

#include "dump/address_lookup.h"
#include "native/disassemble.h"
#include "util/text.h"

#include <ctype.h>
#include <string.h>

static constexpr uint64_t MIN_ADDRESS = 0x1000;

/* An integer that happens to point into the heap or a stack would mislead, so only code, classes and methods are named.
 */
static const char *describe_operand(struct dump *dump, uint64_t value)
{
    if (value < MIN_ADDRESS)
        return nullptr;
    const struct address_meaning meaning = lookup_address(dump, value);
    const bool is_reliable =
        meaning.target == J9T_TARGET_CLASS || meaning.target == J9T_TARGET_METHOD || meaning.target == J9T_TARGET_CODE;
    return is_reliable ? meaning.description : nullptr;
}

/* Annotates or redacts each number in the operands. Offsets into memory and single digits are no application's secret.
 */
static const char *format_operands(struct dump *dump, const struct instruction *instruction, bool hides_constants,
                                   const char **note_ret)
{
    const char *operands = instruction->operands;
    const char *name = instruction->mnemonic;
    const bool only_adds = string_equals(name, "lea") || string_equals(name, "la") || string_equals(name, "lay");
    char *result = ARENA_NEW(&dump->arena, char, strlen(operands) + 1);
    char *out = result;
    bool in_brackets = false;
    for (const char *at = operands; *at;) {
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        if (!isdigit((unsigned char)*at) || (at > operands && isalnum((unsigned char)at[-1]))) {
            *out++ = *at++;
            continue;
        }
        char *end;
        const uint64_t value = strtoull(at, &end, starts_with(at, "0x") ? 16 : 10);
        const bool is_offset = in_brackets || *end == '(';
        const char *note = is_offset ? nullptr : describe_operand(dump, value);
        *note_ret = *note_ret ?: note;
        const bool is_hidden = hides_constants && value > 9 && !note && (!is_offset || only_adds);
        out = is_hidden ? mempcpy(out, "?", 1) : mempcpy(out, at, (size_t)(end - at));
        at = end;
    }
    return result;
}

static struct j9t_instruction annotate_instruction(struct dump *dump, const struct instruction *instruction,
                                                   bool with_constants)
{
    const bool hides_constants = !with_constants && !native_is_code(dump->native, instruction->address);
    const struct symbol *variable = instruction->relative_target.known
                                        ? native_symbol_at(dump->native, instruction->relative_target.value)
                                        : nullptr;
    const char *note = variable ? variable->name : nullptr;
    const char *operands = format_operands(dump, instruction, hides_constants, &note);
    return (struct j9t_instruction){
        .address = instruction->address,
        .bytes = hides_constants ? nullptr : instruction->bytes,
        .text = arena_printf(&dump->arena, "%s%s%s", instruction->mnemonic, *operands ? " " : "", operands),
        .note = note,
    };
}

j9t_instructions disassemble_with_notes(struct dump *dump, uint64_t address, size_t before, size_t count,
                                        bool with_constants)
{
    const instruction_list code = disassemble_around(dump->native, address, before, count, &dump->arena);
    j9t_instructions result = {0};
    FOR_EACH(instruction, code)
        PUSH(&dump->arena, result, annotate_instruction(dump, instruction, with_constants))->is_current =
            instruction->address == address;
    return result;
}
