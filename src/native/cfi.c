/* One step by .eh_frame. libdw reads the tables, and the rules that it gives are applied here. */
#include "native/steps.h"

#include <dwarf.h>

enum { LARGEST_COPY = 256 << 20, DEEPEST_EXPRESSION = 16 };

/*
 * libdw wants a file, but needs only its first page and the segment with the tables. Where the loader has kept their
 * distance, the core's own bytes will do: libelf writes to an image only to expand a section, and this has none.
 */
static Elf *open_in_core(const struct core *core, struct image *image)
{
    const Elf64_Phdr *index = image_header(image, PT_GNU_EH_FRAME);
    const Elf64_Phdr *segment = index ? image_segment_at(image, image->bias + index->p_vaddr) : nullptr;
    if (!segment || segment->p_offset > LARGEST_COPY)
        return nullptr;
    const struct span head = peek(core, image->module.base);
    const struct span tables = peek(core, image->bias + segment->p_vaddr);
    if (!head.bytes || !tables.bytes || tables.size < segment->p_filesz || head.size < sizeof(Elf64_Ehdr))
        return nullptr;
    const uint64_t size = segment->p_offset + segment->p_filesz;
    if (head.size >= size && head.bytes + segment->p_offset == tables.bytes && (uintptr_t)head.bytes % 8 == 0 &&
        decode_integer(head.bytes + offsetof(Elf64_Ehdr, e_shoff), 8, core->big_endian) >= size)
        return image->in_core.elf = elf_memory((char *)head.bytes, size);
    if (size > LARGEST_COPY || size < sizeof(Elf64_Ehdr))
        return nullptr;
    char *copy = image->in_core.copy = xcalloc(size, 1);
    memcpy(copy, head.bytes, min_u64(min_u64(head.size, size), 4096));
    memcpy(copy + segment->p_offset, tables.bytes, segment->p_filesz);
    memset(copy + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));
    memset(copy + offsetof(Elf64_Ehdr, e_shnum), 0, sizeof(Elf64_Half));
    return image->in_core.elf = elf_memory(copy, size);
}

static Dwarf_CFI *cfi_of(struct native *native, struct image *image)
{
    if (!image->sought_cfi) {
        image->sought_cfi = true;
        image->cfi = dwarf_getcfi_elf(open_in_core(native->core, image));
        if (!image->cfi)
            image->cfi = dwarf_getcfi_elf(image_file(native, image));
    }
    return image->cfi;
}

static Dwarf_Frame *rules_at(struct native *native, uint64_t address)
{
    if (map_add(&native->rules_by_pc, address)) {
        struct image *image = image_at(native, address);
        Dwarf_CFI *cfi = image ? cfi_of(native, image) : nullptr;
        Dwarf_Frame *rules;
        if (cfi && dwarf_cfi_addrframe(cfi, address - image->bias, &rules) == 0) {
            PUSH(native->arena, native->rules, rules);
            map_put_pointer(&native->rules_by_pc, address, rules);
        }
    }
    return map_find_pointer(&native->rules_by_pc, address);
}

bool has_unwind_rules(struct native *native, uint64_t address)
{
    return rules_at(native, address);
}

/* libdw does not tell where a function's rules begin, so this asks .eh_frame_hdr's sorted index. */
bool native_function_start(struct native *native, uint64_t address, uint64_t *start_ret)
{
    enum { COUNT_ENCODING = 2, TABLE_ENCODING = 3, COUNT = 8, TABLE = 12, ENTRY_SIZE = 8 };
    const struct image *image = rules_at(native, address) ? image_at(native, address) : nullptr;
    const Elf64_Phdr *header = image ? image_header(image, PT_GNU_EH_FRAME) : nullptr;
    if (!header)
        return false;
    const uint64_t origin = image->bias + header->p_vaddr;
    const struct span index = constant_bytes_at(native, origin);
    if (index.size < TABLE || index.bytes[COUNT_ENCODING] != DW_EH_PE_udata4 ||
        index.bytes[TABLE_ENCODING] != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return false;
    const bool big_endian = native->core->big_endian;
    uint64_t low = 0;
    uint64_t high = min_u64(decode_integer(index.bytes + COUNT, 4, big_endian), (index.size - TABLE) / ENTRY_SIZE);
    while (low < high) {
        const uint64_t middle = (low + high) / 2;
        const int32_t offset = (int32_t)decode_integer(index.bytes + TABLE + middle * ENTRY_SIZE, 4, big_endian);
        if (origin + (uint64_t)offset <= address) {
            *start_ret = origin + (uint64_t)offset;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low > 0;
}

struct machine {
    const struct walk *walk;
    const struct registers *registers;
    uint64_t cfa;
    uint64_t stack[DEEPEST_EXPRESSION];
    size_t depth;
    bool is_value; /* rather than the address of one */
};

static size_t register_index(const struct cpu *cpu, uint64_t dwarf)
{
    for (size_t i = 0; dwarf != NO_REGISTER && i < cpu->register_count; i++)
        if (cpu->registers[i].dwarf == dwarf)
            return i;
    return NO_REGISTER;
}

static bool push(struct machine *machine, uint64_t value)
{
    if (machine->depth == DEEPEST_EXPRESSION)
        return false;
    machine->stack[machine->depth++] = value;
    return true;
}

static bool push_register(struct machine *machine, uint64_t dwarf, uint64_t offset)
{
    const size_t index = register_index(machine->walk->cpu, dwarf);
    return has_register(machine->registers, index) && push(machine, machine->registers->value[index] + offset);
}

static bool combine(struct machine *machine, uint8_t operation)
{
    if (machine->depth < 2)
        return false;
    const uint64_t right = machine->stack[--machine->depth];
    const uint64_t left = machine->stack[--machine->depth];
    switch (operation) {
    case DW_OP_plus:
        return push(machine, left + right);
    case DW_OP_minus:
        return push(machine, left - right);
    case DW_OP_mul:
        return push(machine, left * right);
    case DW_OP_and:
        return push(machine, left & right);
    case DW_OP_shl:
        return push(machine, right < 64 ? left << right : 0);
    case DW_OP_ge:
        return push(machine, (int64_t)left >= (int64_t)right);
    default:
        return false;
    }
}

/* The operations that compilers and linkers use in unwind tables: for PLTs, and for frames that realign the stack. */
static bool operate(struct machine *machine, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return push(machine, (uint64_t)op->atom - DW_OP_lit0);
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return push(machine, op->number);
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return push_register(machine, (uint64_t)op->atom - DW_OP_breg0, op->number);
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return push(machine, machine->cfa);
    case DW_OP_bregx:
        return push_register(machine, op->number, op->number2);
    case DW_OP_regx:
        machine->is_value = true;
        return push_register(machine, op->number, 0);
    case DW_OP_stack_value:
        machine->is_value = true;
        return true;
    case DW_OP_plus_uconst:
        return push(machine, op->number) && combine(machine, DW_OP_plus);
    case DW_OP_deref:
        return machine->depth && peek_word(machine->walk->native->core, machine->stack[machine->depth - 1],
                                           &machine->stack[machine->depth - 1]);
    default:
        return combine(machine, op->atom);
    }
}

static bool evaluate(struct machine *machine, const Dwarf_Op *ops, size_t count, uint64_t *result_ret)
{
    machine->depth = 0;
    machine->is_value = false;
    for (size_t i = 0; i < count; i++)
        if (!operate(machine, &ops[i]))
            return false;
    *result_ret = machine->depth ? machine->stack[machine->depth - 1] : 0;
    return machine->depth;
}

enum recovery { UNDEFINED, UNCHANGED, RECOVERED, LOST };

static enum recovery recover(struct machine *machine, Dwarf_Frame *rules, int dwarf, uint64_t *value_ret,
                             uint64_t *slot_ret)
{
    Dwarf_Op storage[3];
    Dwarf_Op *ops;
    size_t count;
    *slot_ret = 0;
    if (dwarf_frame_register(rules, dwarf, storage, &ops, &count) != 0)
        return LOST;
    if (!count)
        return ops ? UNDEFINED : UNCHANGED;
    if (!evaluate(machine, ops, count, value_ret))
        return LOST;
    if (machine->is_value)
        return RECOVERED;
    *slot_ret = *value_ret;
    return peek_word(machine->walk->native->core, *slot_ret, value_ret) ? RECOVERED : LOST;
}

/* A register without a rule keeps its value: libdw's own list of those that calls preserve lacks some. */
static void recover_registers(struct machine *machine, Dwarf_Frame *rules, struct registers *registers)
{
    const struct cpu *cpu = machine->walk->cpu;
    for (size_t i = 0; i < cpu->register_count; i++) {
        uint64_t value;
        uint64_t slot;
        if (i == cpu->pc || i == cpu->sp)
            continue;
        const enum recovery recovery = recover(machine, rules, cpu->registers[i].dwarf, &value, &slot);
        if (recovery == RECOVERED)
            set_register(registers, i, value);
        if (recovery == LOST)
            registers->known &= ~(UINT64_C(1) << i);
    }
}

enum step step_by_cfi(const struct walk *walk, const struct frame_state *frame, struct frame_state *caller_ret)
{
    const struct cpu *cpu = walk->cpu;
    Dwarf_Frame *rules = frame->sp_is_inexact ? nullptr : rules_at(walk->native, place_of(walk, frame));
    struct machine machine = {.walk = walk, .registers = &frame->registers};
    Dwarf_Op *ops;
    size_t count;
    if (!rules || dwarf_frame_cfa(rules, &ops, &count) != 0 || !evaluate(&machine, ops, count, &machine.cfa))
        return STEP_FAILED;
    const int return_column = dwarf_frame_info(rules, nullptr, nullptr, nullptr);
    uint64_t pc = 0;
    uint64_t slot;
    const enum recovery recovery = recover(&machine, rules, return_column, &pc, &slot);
    if (recovery == UNDEFINED && register_index(cpu, (uint64_t)return_column) != NO_REGISTER)
        return STEP_OUTERMOST;
    if (recovery == UNCHANGED && frame->is_interrupted && has_register(&frame->registers, cpu->link))
        pc = frame->registers.value[cpu->link];
    else if (recovery != RECOVERED)
        return STEP_FAILED;
    *caller_ret = (struct frame_state){.registers = frame->registers, .return_slot = slot};
    inherit_trust(frame, J9T_TRUST_CFI, caller_ret);
    recover_registers(&machine, rules, &caller_ret->registers);
    set_register(&caller_ret->registers, cpu->pc, plain_address(cpu, pc));
    set_register(&caller_ret->registers, cpu->sp, machine.cfa - cpu->cfa_above_sp);
    /* Only a function that has called nothing yet can do without a frame. */
    const bool rises = sp_of(walk, caller_ret) + frame->is_interrupted > sp_of(walk, frame);
    return rises && is_any_code(walk->native, pc_of(walk, caller_ret)) ? STEP_MADE : STEP_FAILED;
}
