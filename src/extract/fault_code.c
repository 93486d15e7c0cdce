#include "extract/fault_code.h"

#include "core/signals.h"
#include "dump/disassembly.h"
#include "native/disassemble.h"
#include "util/text.h"
#include "vm/stack_start.h"

#include <elf.h>

static constexpr size_t PRECEDING_INSTRUCTION_COUNT = 6;
static constexpr size_t FOLLOWING_INSTRUCTION_COUNT = 3; /* with the current one */
static constexpr uint64_t MAX_SIGNAL_FRAME_DISTANCE = 16 << 10;

/* Marks the instruction that ends at the address. */
static j9t_instructions disassemble_preceding_instruction(struct dump *dump, uint64_t address)
{
    j9t_instructions code = disassemble_with_notes(dump, address, PRECEDING_INSTRUCTION_COUNT + 1,
                                                   FOLLOWING_INSTRUCTION_COUNT - 1, dump->options.include_sensitive);
    struct j9t_instruction *last = nullptr;
    FOR_EACH(instruction, code) {
        instruction->is_current = false;
        last = instruction->address < address ? instruction : last;
    }
    if (!last)
        return (j9t_instructions){0};
    last->is_current = true;
    return code;
}

/* After a jump into data, "code" would be the application's memory. */
static bool is_code_address(struct dump *dump, uint64_t address)
{
    return native_is_code(dump->native, address) || (dump->vm && is_in_code_cache(dump->vm, address));
}

/* The kernel wrote the signal's frame just below the interrupted stack pointer, unless the handler has its own stack.
 */
static enum j9t_access read_saved_access(const struct core *core, const struct registers *registers)
{
    const struct cpu *cpu = core->cpu;
    const uint64_t sp = registers->value[cpu->sp] & ~UINT64_C(7);
    struct signal_frame frame;
    for (uint64_t below = 0; below < MAX_SIGNAL_FRAME_DISTANCE; below += 8)
        if (signal_frame_at(core, sp - below, &frame) &&
            memcmp(frame.registers.value, registers->value, cpu->register_count * sizeof *registers->value) == 0)
            return signal_frame_access(core, frame.ucontext);
    return J9T_ACCESS_UNKNOWN;
}

/* Linux on s390x reports only the page of a fault. */
static bool is_fault_at_pc(struct dump *dump, const struct j9t_failure *failure)
{
    constexpr uint64_t S390X_PAGE_SIZE = 4096;
    const uint64_t pc = failure->pc.value;
    if (dump->core.cpu->elf_machine != EM_S390)
        return failure->fault_address.value == pc;
    return failure->fault_address.value == pc - pc % S390X_PAGE_SIZE && !is_code_address(dump, pc);
}

static enum j9t_access find_access(struct dump *dump, const struct registers *registers,
                                   const struct j9t_failure *failure)
{
    if (!string_equals(failure->signal, "SIGSEGV") && !string_equals(failure->signal, "SIGBUS"))
        return J9T_ACCESS_UNKNOWN;
    if (!failure->fault_address.known)
        return J9T_ACCESS_UNKNOWN; /* the signal may have been sent, or raised for want of stack */
    if (is_fault_at_pc(dump, failure))
        return J9T_ACCESS_EXECUTE;
    const enum j9t_access saved = read_saved_access(&dump->core, registers);
    if (saved != J9T_ACCESS_UNKNOWN || !is_code_address(dump, failure->pc.value))
        return saved;
    const instruction_list code = disassemble(dump->native, failure->pc.value, 1, &dump->arena);
    return code.count ? code.items[0].access : J9T_ACCESS_UNKNOWN;
}

/* Where the innermost Java frame is compiled and has made a call, the address that it returns to. Else 0. */
static uint64_t find_compiled_return_address(struct dump *dump, const struct registers *registers,
                                             const struct j9t_failure *failure)
{
    const j9t_native_stack *native = &failure->native_stack;
    const struct j9t_native_frame *last = native->count ? &native->items[native->count - 1] : nullptr;
    if (last && last->owner == J9T_OWNER_COMPILED_JAVA && last->trust != J9T_TRUST_SCAN)
        return last->trust == J9T_TRUST_CONTEXT ? 0 : last->pc.value;
    const struct vm_thread *thread = dump->vm ? thread_at(dump->vm, failure->thread.address.value) : nullptr;
    if (!thread || failure->java_stack_is_stale)
        return 0;
    SCOPED(arena_deinit) struct arena scratch = {0};
    const struct java_stack stack = thread_java_stack(dump->vm, thread, registers, &scratch);
    FOR_EACH(frame, stack.frames)
        if (frame->kind == FRAME_COMPILED || frame->kind == FRAME_BYTECODE)
            return frame->kind == FRAME_COMPILED ? frame->pc : 0;
    return 0;
}

/* s390x raises these signals after it has advanced the pc, and so does x86 for int3. */
static bool is_pc_past_instruction(const struct cpu *cpu, const struct j9t_failure *failure)
{
    if (cpu->elf_machine == EM_S390)
        return string_equals(failure->signal, "SIGILL") || string_equals(failure->signal, "SIGFPE");
    return cpu->elf_machine == EM_X86_64 && string_equals(failure->signal, "SIGTRAP") &&
           failure->signal_code.value == SIGNAL_CODE_KERNEL;
}

static j9t_instructions disassemble_fault(struct dump *dump, const struct j9t_failure *failure)
{
    if (is_pc_past_instruction(dump->core.cpu, failure))
        return disassemble_preceding_instruction(dump, failure->pc.value);
    const j9t_instructions code = disassemble_with_notes(dump, failure->pc.value, PRECEDING_INSTRUCTION_COUNT,
                                                         FOLLOWING_INSTRUCTION_COUNT, dump->options.include_sensitive);
    FOR_EACH(instruction, code)
        if (instruction->is_current)
            return code;
    return (j9t_instructions){0};
}

void extract_fault_code(struct dump *dump, const struct registers *registers, struct j9t_failure *failure)
{
    const uint64_t pc = failure->pc.value;
    /* A signal that was sent, as by abort(), arrives after a system call that says nothing. */
    const bool was_sent = failure->signal_code.known && (int32_t)failure->signal_code.value <= 0;
    if (failure->pc.known && !was_sent && !string_equals(failure->signal, "SIGABRT") && is_code_address(dump, pc))
        failure->fault_code = disassemble_fault(dump, failure);
    if (failure->pc.known)
        failure->access = find_access(dump, registers, failure);
    const uint64_t return_address = find_compiled_return_address(dump, registers, failure);
    if (return_address && is_code_address(dump, return_address))
        failure->call_site_code = disassemble_preceding_instruction(dump, return_address);
}
