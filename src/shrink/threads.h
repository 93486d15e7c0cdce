/* Threads, their locks, and of their Java stacks the frame links and the slots that hold references. */
#pragma once

#include "shrink/context.h"
#include "vm/crash.h"

void keep_threads(struct shrink_context *context, const struct crash *crash);
/* What shows whose compiled code is at the address, if any is. */
void keep_compiled_code_owner(struct shrink_context *context, uint64_t pc);
