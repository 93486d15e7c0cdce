#include "native/disassemble.h"

#include "native/image.h"
#include "native/unwind.h"
#include "util/lazy_library.h"
#include "util/text.h"

#include <capstone/capstone.h>

enum { LONGEST_INSTRUCTION = 15, BLANK_RUN = 8, RUN_UP = 48, FARTHEST_FUNCTION_START = 256 };

struct decoder {
    struct native *native;
    csh handle;
    cs_insn *decoded; /* nullptr if Capstone lacks the CPU */
};

void load_disassembler(void)
{
    CAPSTONE(cs_version)(nullptr, nullptr);
}

static struct decoder decoder_open(struct native *native)
{
    const struct core *core = native->core;
    const uint16_t machine = core->cpu->elf_machine;
    const cs_arch arch = machine == EM_X86_64    ? CS_ARCH_X86
                         : machine == EM_AARCH64 ? CS_ARCH_ARM64
                         : machine == EM_PPC64   ? CS_ARCH_PPC
                                                 : CS_ARCH_SYSZ;
    const cs_mode width = arch == CS_ARCH_X86 || arch == CS_ARCH_PPC ? CS_MODE_64 : 0;
    struct decoder decoder = {.native = native};
    /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): cs_mode is a set of flags. */
    if (CAPSTONE(cs_open)(arch, width | (core->big_endian ? CS_MODE_BIG_ENDIAN : 0), &decoder.handle) == CS_ERR_OK) {
        CAPSTONE(cs_option)(decoder.handle, CS_OPT_DETAIL, arch == CS_ARCH_X86 ? CS_OPT_ON : CS_OPT_OFF);
        decoder.decoded = CAPSTONE(cs_malloc)(decoder.handle);
    }
    return decoder;
}

static void decoder_close(struct decoder *decoder)
{
    if (decoder->decoded)
        CAPSTONE(cs_free)(decoder->decoded, 1);
    CAPSTONE(cs_close)(&decoder->handle);
}

/* Capstone lacks newer instructions. But for x86, their length is plain all the same. */
static uint16_t length_of_unknown(const struct cpu *cpu, uint8_t first_byte)
{
    if (cpu->elf_machine == EM_S390)
        return first_byte < 0x40 ? 2 : first_byte < 0xc0 ? 4 : 6;
    return cpu->elf_machine == EM_X86_64 ? 0 : 4;
}

static bool decode(struct decoder *decoder, uint64_t address)
{
    const struct span code = constant_bytes_at(decoder->native, address);
    static const uint8_t blank[BLANK_RUN];
    if (!decoder->decoded || !code.size || memcmp(code.bytes, blank, min_u64(code.size, BLANK_RUN)) == 0)
        return false;
    const uint8_t *bytes = code.bytes;
    size_t size = min_u64(code.size, LONGEST_INSTRUCTION);
    cs_insn *decoded = decoder->decoded;
    if (CAPSTONE(cs_disasm_iter)(decoder->handle, &bytes, &size, &(uint64_t){address}, decoded))
        return true;
    const uint16_t length = length_of_unknown(decoder->native->core->cpu, code.bytes[0]);
    if (!length || length > code.size)
        return false;
    *decoded = (cs_insn){.address = address, .size = length, .mnemonic = "(unknown)", .detail = decoded->detail};
    memcpy(decoded->bytes, code.bytes, length);
    if (decoder->native->core->cpu->elf_machine == EM_AARCH64 && decode_integer(code.bytes, 4, false) <= UINT16_MAX) {
        strcpy(decoded->mnemonic, "udf");
        snprintf(decoded->op_str, sizeof decoded->op_str, "#%u", (unsigned)decode_integer(code.bytes, 2, false));
    }
    return true;
}

static void add_x86_details(const cs_insn *decoded, struct instruction *instruction)
{
    const cs_x86 *x86 = &decoded->detail->x86;
    const char *name = decoded->mnemonic;
    size_t accesses = 0;
    for (size_t i = 0; i < x86->op_count; i++) {
        const cs_x86_op *operand = &x86->operands[i];
        if (operand->type != X86_OP_MEM)
            continue;
        accesses++;
        if (operand->mem.base == X86_REG_RIP)
            instruction->relative_target = J9T_KNOWN(decoded->address + decoded->size + (uint64_t)operand->mem.disp);
        /* Capstone 4 has the direction of many moves, and of `test`, wrong. */
        const bool writes =
            string_contains(name, "mov") ? i == 0 : operand->access & CS_AC_WRITE && !string_equals(name, "test");
        instruction->access = writes ? J9T_ACCESS_WRITE : J9T_ACCESS_READ;
    }
    const bool uses_stack = decoded->id == X86_INS_PUSH || decoded->id == X86_INS_CALL;
    if (accesses + uses_stack != 1 || decoded->id == X86_INS_LEA || decoded->id == X86_INS_NOP)
        instruction->access = J9T_ACCESS_UNKNOWN;
    else if (uses_stack)
        instruction->access = J9T_ACCESS_WRITE;
}

/* Elsewhere the mnemonic tells: stores start with st, and loads with l. s390x also computes from memory. */
static enum j9t_access access_by_name(const cs_insn *decoded)
{
    static const char *const stores[] = {"st", "mvi", "mvh", "mvghi", "dcbz", "cs", "laa", "lan", "lao", "lax", "vst"};
    for (size_t i = 0; i < COUNT_OF(stores); i++)
        if (starts_with(decoded->mnemonic, stores[i]))
            return J9T_ACCESS_WRITE;
    const bool reads =
        decoded->mnemonic[0] == 'l' || (decoded->op_str[0] == '%' && string_contains(decoded->op_str, "("));
    return reads ? J9T_ACCESS_READ : J9T_ACCESS_UNKNOWN;
}

static void append(struct decoder *decoder, uint64_t address, size_t count, struct arena *arena, instruction_list *list)
{
    for (const cs_insn *decoded = decoder->decoded; count-- && decode(decoder, address); address += decoded->size) {
        struct instruction instruction = {
            .address = address,
            .size = decoded->size,
            .bytes = format_hex(arena, decoded->bytes, decoded->size),
            .mnemonic = arena_strdup(arena, decoded->mnemonic),
            .operands = arena_strdup(arena, decoded->op_str),
        };
        if (decoder->native->core->cpu->elf_machine == EM_X86_64)
            add_x86_details(decoded, &instruction);
        else
            instruction.access = access_by_name(decoded);
        PUSH(arena, *list, instruction);
    }
}

instruction_list disassemble(struct native *native, uint64_t address, size_t count, struct arena *arena)
{
    SCOPED(decoder_close) struct decoder decoder = decoder_open(native);
    instruction_list list = {0};
    append(&decoder, address, count, arena, &list);
    return list;
}

/* The number of instructions from `start` to `end`, or 0 if none ends there. */
static size_t count_up_to(struct decoder *decoder, uint64_t start, uint64_t end)
{
    size_t count = 0;
    for (; start < end && decode(decoder, start); start += decoder->decoded->size)
        count++;
    return start == end ? count : 0;
}

/* Code of varying length cannot be read backwards, but a reading from well before falls into step with it. */
static void append_before(struct decoder *decoder, uint64_t end, size_t wanted, struct arena *arena,
                          instruction_list *list)
{
    const uint64_t step = decoder->native->core->cpu->instruction_alignment;
    uint64_t start;
    if (!native_function_start(decoder->native, end, &start) || end - start > FARTHEST_FUNCTION_START)
        start = end - min_u64(end, RUN_UP + 8 * wanted);
    size_t count = 0;
    while (start < end && !(count = count_up_to(decoder, start, end)))
        start += step;
    for (; count > wanted && decode(decoder, start); count--)
        start += decoder->decoded->size;
    append(decoder, start, count, arena, list);
}

instruction_list disassemble_around(struct native *native, uint64_t address, size_t before, size_t count,
                                    struct arena *arena)
{
    SCOPED(decoder_close) struct decoder decoder = decoder_open(native);
    instruction_list list = {0};
    if (before)
        append_before(&decoder, address, before, arena, &list);
    append(&decoder, address, count, arena, &list);
    return list;
}
