/*
 * Why the dump was taken, and the state of the thread that caused it.
 *
 * The JVM dumps by forking a child that kills itself, so the signal and registers in such a core's notes say nothing.
 */
#pragma once

#include "vm/threads.h"

struct crash {
    bool is_understood; /* false if the records of the reason are unreadable */
    bool written_by_jvm;
    const char *event;              /* the JVM's name for it: gpf, abort, traceassert, systhrow...; or nullptr */
    struct signal_info signal;      /* number 0: there was none */
    const struct vm_thread *thread; /* that failed, or asked for the dump; nullptr if the VM does not know it */
    struct j9t_number tid;
    struct registers registers; /* at the signal, or else inside the dump code; none may be known */
    const char *text;           /* the JVM's description of a signal, as !gpinfo shows it */
    const char *compiling;      /* the method that `text` names as being compiled */
    const char *detail;         /* of the event: an exception's class */
    uint64_t exception;
    uint64_t context;                               /* the J9RASdumpContext, or 0 */
    LIST(const struct core_thread *) noted_threads; /* by tid; none if the JVM wrote the core */
};

struct crash read_crash(struct vm *vm);
/* The thread's registers at the crash or the dump, or nullptr. */
const struct registers *find_thread_registers(const struct crash *crash, const struct vm_thread *thread);
/* All that the notes say, which is right for cores that the kernel or gcore wrote. */
struct crash crash_from_notes(const struct core *core);
