/* What differs between CPUs, as one table each. The core picks the table; the host never does. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { MOST_REGISTERS = 40, NO_REGISTER = 0xff };

/* Indexed like the CPU's `registers`. */
struct registers {
    uint64_t value[MOST_REGISTERS];
    uint64_t known; /* one bit each */
};

struct cpu_register {
    const char *name;
    uint8_t dwarf;            /* or NO_REGISTER */
    uint16_t prstatus_offset; /* in pr_reg */
    uint16_t ucontext_offset;
};

struct cpu {
    const char *name; /* as in reports */
    const struct cpu_register *registers;
    size_t register_count;
    uint16_t elf_machine;
    bool big_endian;
    uint8_t pc, sp, frame_pointer, link; /* indexes, or NO_REGISTER */
    uint8_t java_sp, vm_thread;          /* where compiled Java code keeps these */
    uint8_t instruction_alignment;
    uint8_t cfa_above_sp;          /* what unwind tables call the frame's address, less the caller's stack pointer */
    bool has_function_descriptors; /* a pointer to a function points to its address */
};

const struct cpu *cpu_find(uint16_t elf_machine, bool big_endian);

static inline bool has_register(const struct registers *registers, size_t index)
{
    return index < MOST_REGISTERS && (registers->known >> index & 1);
}

static inline void set_register(struct registers *registers, size_t index, uint64_t value)
{
    registers->value[index] = value;
    registers->known |= UINT64_C(1) << index;
}
