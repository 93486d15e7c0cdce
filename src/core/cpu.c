#include "core/cpu.h"

#include "util/macros.h"

#include <elf.h>

/* Positions in user_regs_struct and in mcontext's gregs. */
#define X86(name, dwarf, user_slot, context_slot) {name, dwarf, (user_slot) * 8, 40 + (context_slot) * 8}

static const struct cpu_register x86_64_registers[] = {
    X86("rax", 0, 10, 13), X86("rdx", 1, 12, 12),  X86("rcx", 2, 11, 14), X86("rbx", 3, 5, 11), X86("rsi", 4, 13, 9),
    X86("rdi", 5, 14, 8),  X86("rbp", 6, 4, 10),   X86("rsp", 7, 19, 15), X86("r8", 8, 9, 0),   X86("r9", 9, 8, 1),
    X86("r10", 10, 7, 2),  X86("r11", 11, 6, 3),   X86("r12", 12, 3, 4),  X86("r13", 13, 2, 5), X86("r14", 14, 1, 6),
    X86("r15", 15, 0, 7),  X86("rip", 16, 16, 16),
};

/* The other CPUs keep their registers in one order in both places. */
#define IN_ORDER(name, dwarf, slot, first_in_context) {name, dwarf, (slot) * 8, (first_in_context) + (slot) * 8}
#define ARM(name, dwarf, slot) IN_ORDER(name, dwarf, slot, 184)
#define POWER(name, dwarf, slot) IN_ORDER(name, dwarf, slot, 232)
#define Z(name, dwarf, slot) IN_ORDER(name, dwarf, slot, 40)
#define ARM_X(n) ARM("x" #n, n, n)
#define POWER_R(n) POWER("r" #n, n, n)
#define Z_R(n) Z("r" #n, n, (n) + 2)

static const struct cpu_register aarch64_registers[] = {
    ARM_X(0),  ARM_X(1),          ARM_X(2),
    ARM_X(3),  ARM_X(4),          ARM_X(5),
    ARM_X(6),  ARM_X(7),          ARM_X(8),
    ARM_X(9),  ARM_X(10),         ARM_X(11),
    ARM_X(12), ARM_X(13),         ARM_X(14),
    ARM_X(15), ARM_X(16),         ARM_X(17),
    ARM_X(18), ARM_X(19),         ARM_X(20),
    ARM_X(21), ARM_X(22),         ARM_X(23),
    ARM_X(24), ARM_X(25),         ARM_X(26),
    ARM_X(27), ARM_X(28),         ARM_X(29),
    ARM_X(30), ARM("sp", 31, 31), ARM("pc", NO_REGISTER, 32),
};

static const struct cpu_register ppc64_registers[] = {
    POWER_R(0),          POWER_R(1),           POWER_R(2),
    POWER_R(3),          POWER_R(4),           POWER_R(5),
    POWER_R(6),          POWER_R(7),           POWER_R(8),
    POWER_R(9),          POWER_R(10),          POWER_R(11),
    POWER_R(12),         POWER_R(13),          POWER_R(14),
    POWER_R(15),         POWER_R(16),          POWER_R(17),
    POWER_R(18),         POWER_R(19),          POWER_R(20),
    POWER_R(21),         POWER_R(22),          POWER_R(23),
    POWER_R(24),         POWER_R(25),          POWER_R(26),
    POWER_R(27),         POWER_R(28),          POWER_R(29),
    POWER_R(30),         POWER_R(31),          POWER("pc", NO_REGISTER, 32),
    POWER("lr", 65, 36), POWER("ctr", 66, 35),
};

static const struct cpu_register s390x_registers[] = {
    Z_R(0),
    Z_R(1),
    Z_R(2),
    Z_R(3),
    Z_R(4),
    Z_R(5),
    Z_R(6),
    Z_R(7),
    Z_R(8),
    Z_R(9),
    Z_R(10),
    Z_R(11),
    Z_R(12),
    Z_R(13),
    Z_R(14),
    Z_R(15),
    Z("pc", NO_REGISTER, 1),
};

#define REGISTERS(table) .registers = (table), .register_count = COUNT_OF(table)
#define POWER_CPU                                                                                                     \
    .elf_machine = EM_PPC64, REGISTERS(ppc64_registers), .pc = 32, .sp = 1, .frame_pointer = NO_REGISTER, .link = 33, \
    .java_sp = 14, .vm_thread = 15, .instruction_alignment = 4

static const struct cpu cpus[] = {
    {
        .name = "x86-64",
        .elf_machine = EM_X86_64,
        REGISTERS(x86_64_registers),
        .pc = 16,
        .sp = 7,
        .frame_pointer = 6,
        .link = NO_REGISTER,
        .java_sp = 7,
        .vm_thread = 6,
        .instruction_alignment = 1,
    },
    {
        .name = "aarch64",
        .elf_machine = EM_AARCH64,
        REGISTERS(aarch64_registers),
        .pc = 32,
        .sp = 31,
        .frame_pointer = 29,
        .link = 30,
        .java_sp = 20,
        .vm_thread = 19,
        .instruction_alignment = 4,
    },
    {.name = "ppc64le", POWER_CPU},
    {.name = "ppc64", POWER_CPU, .big_endian = true, .has_function_descriptors = true},
    {
        .name = "s390x",
        .elf_machine = EM_S390,
        .big_endian = true,
        REGISTERS(s390x_registers),
        .pc = 16,
        .sp = 15,
        .frame_pointer = NO_REGISTER,
        .link = 14,
        .java_sp = 5,
        .vm_thread = 13,
        .instruction_alignment = 2,
        .cfa_above_sp = 160,
    },
};

const struct cpu *cpu_find(uint16_t elf_machine, bool big_endian)
{
    for (size_t i = 0; i < COUNT_OF(cpus); i++)
        if (cpus[i].elf_machine == elf_machine && cpus[i].big_endian == big_endian)
            return &cpus[i];
    return nullptr;
}
