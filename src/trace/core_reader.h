#pragma once

#include "trace/buffer.h"
#include "vm/vm.h"

/*
 * Every buffer, those of dead threads too. False if trace was off, or cannot be read, which the diagnostics then say.
 *
 * The core's observer is told only of what is safe to share: entries' ids and times, and assertions' arguments. A
 * shrunk core may lack the other bytes, or hold zeros for them.
 */
bool trace_from_core(struct trace *trace, const struct vm *vm);
