#include "core/signals.h"

const char *linux_signal_name(uint32_t number)
{
    static const char *const names[] = {
        [LINUX_SIGQUIT] = "SIGQUIT",
        [LINUX_SIGILL] = "SIGILL",
        [LINUX_SIGTRAP] = "SIGTRAP",
        [LINUX_SIGABRT] = "SIGABRT",
        [LINUX_SIGBUS] = "SIGBUS",
        [LINUX_SIGFPE] = "SIGFPE",
        [LINUX_SIGSEGV] = "SIGSEGV",
        [24] = "SIGXCPU",
        [25] = "SIGXFSZ",
        [31] = "SIGSYS",
    };
    return number < COUNT_OF(names) ? names[number] : nullptr;
}

struct signal_info decode_signal_info(const uint8_t bytes[static SIGNAL_INFO_SIZE], bool big_endian)
{
    struct signal_info signal = {
        .number = (uint32_t)decode_integer(bytes, 4, big_endian),
        .code = (int32_t)decode_integer(bytes + 8, 4, big_endian),
    };
    /* For a signal that was sent, or a protection fault, that word is no address. */
    const bool is_memory_fault = signal.number == LINUX_SIGSEGV || signal.number == LINUX_SIGBUS;
    if (is_memory_fault && signal.code > 0 && signal.code != SIGNAL_CODE_KERNEL)
        signal.address = J9T_KNOWN(decode_integer(bytes + 16, 8, big_endian));
    return signal;
}

bool read_signal_info(struct reader *reader, uint64_t address, struct signal_info *signal_ret)
{
    uint8_t bytes[SIGNAL_INFO_SIZE];
    if (!read_bytes(reader, address, sizeof bytes, bytes))
        return false;
    *signal_ret = decode_signal_info(bytes, reader->core->big_endian);
    return true;
}

bool read_ucontext(struct reader *reader, uint64_t address, struct registers *registers_ret)
{
    const struct cpu *cpu = reader->core->cpu;
    struct registers registers = {0};
    for (size_t i = 0; i < cpu->register_count; i++) {
        const uint64_t slot = address + cpu->registers[i].ucontext_offset;
        /* `shrink` removes the registers that hold data. */
        if (i == cpu->sp || !reader->core->is_shrunk || core_status_at(reader->core, slot) != READ_REMOVED)
            set_register(&registers, i, read_u64(reader, slot));
    }
    if (reader->status != READ_OK)
        return false;
    *registers_ret = registers;
    return true;
}
