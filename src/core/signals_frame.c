/* Signal frames carry no tag, so each CPU's is known by fixed values and by its pointers to itself. */
#include "core/peek.h"
#include "core/signals.h"

#include <elf.h>

enum { FARTHEST_SIGNAL_FRAME = 256 * 1024 };

/* Offsets are from the ucontext. */
enum {
    X86_SELECTORS = 184,
    X86_ERROR = 192,
    X86_TRAP = 200,
    X86_FPSTATE = 224,
    X86_USER_CODE = 0x33,
    X86_PAGE_FAULT = 14
};
enum { ARM_ABOVE_SP = 128, ARM_RECORDS = 464, ARM_FPSIMD_TAG = 0x46508001, ARM_ESR_TAG = 0x45535201 };
enum { POWER_ABOVE_SP = 128, POWER_SP = 240, POWER_MSR = 496, POWER_TRAP = 552, POWER_DSISR = 568 };
/* A handler without SA_SIGINFO gets a shorter frame. It has no ucontext, but its registers lie as if it had. */
enum { Z_ABOVE_SP = 296, Z_SHORT_ABOVE_SP = 136, Z_PSW_MASK = 40, Z_SP = 176 };

/* The words that gave a frame away are read on the record, so that it is found in a shrunk core too. */
static uint64_t recognised(const struct core *core, uint64_t ucontext, uint64_t mark, uint64_t other_mark)
{
    struct reader reader = reader_of(core);
    read_u64(&reader, mark);
    read_u64(&reader, other_mark);
    return ucontext;
}

static uint64_t x86_ucontext(const struct core *core, uint64_t sp)
{
    if (peek_integer(core, sp + X86_SELECTORS, 2) != X86_USER_CODE)
        return 0;
    const uint64_t to_fpstate = peek_integer(core, sp + X86_FPSTATE, 8) - sp;
    return to_fpstate > X86_FPSTATE && to_fpstate < 1024 ? recognised(core, sp, sp + X86_SELECTORS, sp + X86_FPSTATE)
                                                         : 0;
}

static uint64_t arm_ucontext(const struct core *core, uint64_t sp)
{
    const uint64_t ucontext = sp + ARM_ABOVE_SP;
    const uint64_t record = ucontext + ARM_RECORDS;
    /* The kernel leaves uc_flags and uc_link zero. */
    const bool is_frame = peek_integer(core, record, 4) == ARM_FPSIMD_TAG && peek_integer(core, record + 4, 4) == 528 &&
                          !peek_integer(core, ucontext, 8) && !peek_integer(core, ucontext + 8, 8);
    return is_frame ? recognised(core, ucontext, record, record) : 0;
}

/* The back chain leads to the interrupted r1. qemu leaves 16 bytes more than the kernel does. */
static uint64_t power_ucontext(const struct core *core, uint64_t sp)
{
    const uint64_t user_64_bit = UINT64_C(0x8000000000004000);
    const uint64_t back_chain = peek_integer(core, sp, 8);
    for (uint64_t ucontext = sp + POWER_ABOVE_SP; back_chain && ucontext <= sp + POWER_ABOVE_SP + 16; ucontext += 16)
        if (peek_integer(core, ucontext + POWER_SP, 8) == back_chain &&
            (peek_integer(core, ucontext + POWER_MSR, 8) & (user_64_bit | UINT64_C(0x6ffffff000000000))) == user_64_bit)
            return recognised(core, ucontext, ucontext + POWER_MSR, sp);
    return 0;
}

static uint64_t z_ucontext(const struct core *core, uint64_t sp)
{
    static const uint64_t places[] = {Z_ABOVE_SP, Z_SHORT_ABOVE_SP};
    const uint64_t user_64_bit = UINT64_C(0x0001000180000000);
    const uint64_t fixed_bits = UINT64_C(0xb8fb0001ffffffff);
    const uint64_t back_chain = peek_integer(core, sp, 8);
    for (size_t i = 0; back_chain && i < COUNT_OF(places); i++) {
        const uint64_t ucontext = sp + places[i];
        if (peek_integer(core, ucontext + Z_SP, 8) == back_chain &&
            (peek_integer(core, ucontext + Z_PSW_MASK, 8) & fixed_bits) == user_64_bit)
            return recognised(core, ucontext, ucontext + Z_PSW_MASK, sp);
    }
    return 0;
}

static uint64_t ucontext_above(const struct core *core, uint64_t sp)
{
    switch (core->cpu->elf_machine) {
    case EM_X86_64:
        return sp % 16 ? 0 : x86_ucontext(core, sp);
    case EM_AARCH64:
        return sp % 16 ? 0 : arm_ucontext(core, sp);
    case EM_PPC64:
        return sp % 16 ? 0 : power_ucontext(core, sp);
    default:
        return z_ucontext(core, sp);
    }
}

bool signal_frame_at(const struct core *core, uint64_t sp, struct signal_frame *frame_ret)
{
    struct reader reader = reader_of(core);
    frame_ret->ucontext = ucontext_above(core, sp);
    return frame_ret->ucontext && read_ucontext(&reader, frame_ret->ucontext, &frame_ret->registers);
}

bool find_signal_frame(const struct core *core, const struct registers *registers, struct signal_frame *frame_ret)
{
    const uint64_t start = round_up(registers->value[core->cpu->sp], 8);
    for (uint64_t sp = start; sp - start < FARTHEST_SIGNAL_FRAME; sp += 8) {
        if (signal_frame_at(core, sp, frame_ret))
            return true;
        /* Beyond a gap or a guard page lies another thread's stack. */
        const struct segment *segment = sp % 4096 ? nullptr : core_segment_at(core, sp);
        if (sp % 4096 == 0 && sp > start && !core->is_shrunk && !(segment && segment->flags & PF_R))
            break;
    }
    return false;
}

static enum j9t_access x86_access(struct reader *reader, uint64_t ucontext)
{
    const uint64_t error = read_u64(reader, ucontext + X86_ERROR);
    if (read_u64(reader, ucontext + X86_TRAP) != X86_PAGE_FAULT)
        return J9T_ACCESS_UNKNOWN;
    return error & 0x10 ? J9T_ACCESS_EXECUTE : error & 0x2 ? J9T_ACCESS_WRITE : J9T_ACCESS_READ;
}

static enum j9t_access arm_access(struct reader *reader, uint64_t ucontext)
{
    enum { INSTRUCTION_ABORT = 0x20, DATA_ABORT = 0x24, IS_WRITE = 0x40, MOST_RECORDS = 16 };
    uint64_t record = ucontext + ARM_RECORDS;
    for (int i = 0; i < MOST_RECORDS; i++, record += read_u32(reader, record + 4)) {
        if (read_u32(reader, record) != ARM_ESR_TAG)
            continue;
        const uint64_t syndrome = read_u64(reader, record + 8);
        const uint64_t kind = syndrome >> 26 & 0x3f;
        if (kind == DATA_ABORT)
            return syndrome & IS_WRITE ? J9T_ACCESS_WRITE : J9T_ACCESS_READ;
        return kind == INSTRUCTION_ABORT ? J9T_ACCESS_EXECUTE : J9T_ACCESS_UNKNOWN;
    }
    return J9T_ACCESS_UNKNOWN;
}

static enum j9t_access power_access(struct reader *reader, uint64_t ucontext)
{
    enum { DATA_STORAGE = 0x300, INSTRUCTION_STORAGE = 0x400, IS_STORE = 0x02000000 };
    const uint64_t trap = read_u64(reader, ucontext + POWER_TRAP) & 0xfff0;
    if (trap == DATA_STORAGE)
        return read_u64(reader, ucontext + POWER_DSISR) & IS_STORE ? J9T_ACCESS_WRITE : J9T_ACCESS_READ;
    return trap == INSTRUCTION_STORAGE ? J9T_ACCESS_EXECUTE : J9T_ACCESS_UNKNOWN;
}

enum j9t_access signal_frame_access(const struct core *core, uint64_t ucontext)
{
    struct reader reader = reader_of(core);
    const uint16_t machine = core->cpu->elf_machine;
    const enum j9t_access access = machine == EM_X86_64    ? x86_access(&reader, ucontext)
                                   : machine == EM_AARCH64 ? arm_access(&reader, ucontext)
                                   : machine == EM_PPC64   ? power_access(&reader, ucontext)
                                                           : J9T_ACCESS_UNKNOWN;
    return reader.status == READ_OK ? access : J9T_ACCESS_UNKNOWN;
}
