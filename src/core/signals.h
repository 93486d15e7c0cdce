/* What Linux hands to a signal handler. */
#pragma once

#include "core/reader.h"

/* The target's numbers, which are the same on every CPU that we read. */
enum linux_signal {
    LINUX_SIGQUIT = 3,
    LINUX_SIGILL = 4,
    LINUX_SIGTRAP = 5,
    LINUX_SIGABRT = 6,
    LINUX_SIGBUS = 7,
    LINUX_SIGFPE = 8,
    LINUX_SIGSEGV = 11,
    LINUX_SIGSTOP = 19,
};

enum { SIGNAL_INFO_SIZE = 24, SIGNAL_CODE_KERNEL = 0x80 };

/* nullptr for a signal that does not dump core. */
const char *linux_signal_name(uint32_t number);

struct signal_info decode_signal_info(const uint8_t bytes[static SIGNAL_INFO_SIZE], bool big_endian);
bool read_signal_info(struct reader *reader, uint64_t address, struct signal_info *signal_ret);
bool read_ucontext(struct reader *reader, uint64_t address, struct registers *registers_ret);

/* What the kernel leaves on a stack when it calls a handler. */
struct signal_frame {
    uint64_t ucontext;
    struct registers registers; /* of the code that was interrupted */
};

/* Whether a handler was called with this stack pointer, as it is after the handler's return. */
bool signal_frame_at(const struct core *core, uint64_t sp, struct signal_frame *frame_ret);
/* The nearest one above the registers' stack pointer, on whatever stack that is. Call again for nested signals. */
bool find_signal_frame(const struct core *core, const struct registers *registers, struct signal_frame *frame_ret);
/* What a memory fault was, where the CPU told the kernel and the kernel saved it. */
enum j9t_access signal_frame_access(const struct core *core, uint64_t ucontext);
