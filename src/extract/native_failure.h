/* The native side of a failure: its module, stack and code. `dump->vm` may be nullptr. */
#pragma once

#include "dump/dump.h"

/*
 * Needs the failure's kind, signal, pc, fault address and thread. The registers are those at the signal or, if there
 * was none, the dumping thread's.
 */
void extract_native_failure(struct dump *dump, const struct registers *registers, struct j9t_failure *failure);
