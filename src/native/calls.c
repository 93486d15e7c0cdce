/* Tells a return address from any other pointer to code, by the call instruction that must end there. */
#include "native/steps.h"

enum { LONGEST_CALL = 8 };

uint64_t plain_address(const struct cpu *cpu, uint64_t address)
{
    return cpu->elf_machine == EM_AARCH64 ? address & ((UINT64_C(1) << 48) - 1) : address;
}

static uint64_t x86_displaced(uint64_t end, const uint8_t *displacement)
{
    return end + (uint64_t)(int32_t)decode_integer(displacement, 4, false);
}

/* A PLT entry is `jmp *slot(%rip)`, perhaps after endbr64 and a bnd prefix. */
static uint64_t x86_through_plt(struct native *native, uint64_t target)
{
    const struct span code = constant_bytes_at(native, target);
    if (code.size < 11)
        return target;
    size_t at = memcmp(code.bytes, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0;
    at += code.bytes[at] == 0xf2;
    uint64_t bound;
    const bool is_plt = code.bytes[at] == 0xff && code.bytes[at + 1] == 0x25 &&
                        peek_word(native->core, x86_displaced(target + at + 6, code.bytes + at + 2), &bound);
    return is_plt ? bound : target;
}

/* The length of `call r/m64` from its opcode on, or 0. */
static size_t x86_indirect_length(const uint8_t *code, size_t size)
{
    const unsigned mode = code[1] >> 6;
    const unsigned base = code[1] & 7;
    if (code[0] != 0xff || (code[1] & 0x38) != 0x10)
        return 0;
    const bool has_index = mode != 3 && base == 4;
    const bool is_absolute = mode == 0 && (has_index ? size > 2 && (code[2] & 7) == 5 : base == 5);
    return 2U + has_index + (mode == 1 ? 1U : mode == 2 || is_absolute ? 4U : 0U);
}

static enum call_kind x86_call(struct native *native, const uint8_t *end, uint64_t address, uint64_t *target_ret)
{
    if (end[-5] == 0xe8 && is_any_code(native, x86_displaced(address, end - 4))) {
        *target_ret = x86_through_plt(native, x86_displaced(address, end - 4));
        return CALL_DIRECT;
    }
    for (size_t length = 2; length < LONGEST_CALL; length++)
        if (x86_indirect_length(end - length, length) == length)
            return CALL_INDIRECT;
    return CALL_NONE;
}

/* The operand of larl or brasl counts halfwords from the instruction's own address. */
static uint64_t decode_z_relative_address(const uint8_t *instruction, uint64_t address)
{
    return address + 2 * (uint64_t)(int32_t)decode_integer(instruction + 2, 4, true);
}

/* A PLT entry is `larl %r1,slot; lg %r1,0(%r1); br %r1`. */
static uint64_t resolve_z_plt(struct native *native, uint64_t target)
{
    const struct span code = constant_bytes_at(native, target);
    uint64_t bound;
    const bool is_plt = code.size >= 14 && memcmp(code.bytes, "\xc0\x10", 2) == 0 &&
                        memcmp(code.bytes + 6, "\xe3\x10\x10\x00\x00\x04\x07\xf1", 8) == 0 &&
                        peek_word(native->core, decode_z_relative_address(code.bytes, target), &bound);
    return is_plt ? bound : target;
}

static bool is_other_call(const struct core *core, const uint8_t *end)
{
    const uint64_t word = decode_integer(end - 4, 4, core->big_endian);
    switch (core->cpu->elf_machine) {
    case EM_AARCH64: /* bl, blr and its authenticating forms */
        return word >> 26 == 0x25 || (word & 0xfefff000) == 0xd63f0000;
    case EM_PPC64: /* any branch that sets the link register */
        return word & 1 && (word >> 26 == 16 || word >> 26 == 18 || word >> 26 == 19);
    default: /* basr, bras and bas, into r14 */
        return (word & 0xfff0) == 0x0de0 || word >> 16 == 0xa7e5 || word >> 20 == 0x4de;
    }
}

enum call_kind call_before(struct native *native, uint64_t address, uint64_t *target_ret)
{
    const struct core *core = native->core;
    if (address % core->cpu->instruction_alignment)
        return CALL_NONE;
    const struct span code = constant_bytes_at(native, address - LONGEST_CALL);
    if (code.size < LONGEST_CALL || !decode_integer(code.bytes, LONGEST_CALL, false))
        return CALL_UNREADABLE;
    if (core->cpu->elf_machine == EM_X86_64)
        return x86_call(native, code.bytes + LONGEST_CALL, address, target_ret);
    const uint8_t *end = code.bytes + LONGEST_CALL;
    /* s390x has no chain of frames to fall back on, so the target of `brasl %r14` is worth knowing. */
    if (core->cpu->elf_machine == EM_S390 && end[-6] == 0xc0 && end[-5] == 0xe5) {
        *target_ret = resolve_z_plt(native, decode_z_relative_address(end - 6, address - 6));
        return CALL_DIRECT;
    }
    const uint32_t word = (uint32_t)decode_integer(end - 4, 4, core->big_endian);
    if (core->cpu->elf_machine == EM_AARCH64 && word >> 26 == 0x25)
        *target_ret = address - 4 + (uint64_t)((int32_t)(word << 6) >> 4);
    return is_other_call(core, end) ? CALL_INDIRECT : CALL_NONE;
}
