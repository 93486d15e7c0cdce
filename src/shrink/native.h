/* Library headers, return addresses, and the registers that hold no data. No code, and no other stack words. */
#pragma once

#include "core/signals.h"
#include "shrink/context.h"
#include "vm/crash.h"

void keep_libraries(struct shrink_context *context);
void keep_native_stacks(struct shrink_context *context, const struct crash *crash);
void keep_ucontext(struct shrink_context *context, const struct signal_frame *frame);
void keep_symbol_at(struct shrink_context *context, uint64_t address);
/* Fills in the notes' threads and mapped files. Call it last: it keeps a register that points to what is kept. */
void select_notes(struct shrink_context *context);
