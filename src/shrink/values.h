/* Kinds of value that cannot be application data, wherever they are found. */
#pragma once

#include "shrink/context.h"

/* Whether the value is an object, a class, a method, a thread or the VM. If so, that is kept. */
bool keep_target(struct shrink_context *context, uint64_t value);
/* The same for a register, which may also be a small number or an address in native code or a VM structure. */
bool keep_register_value(struct shrink_context *context, uint64_t value);
/* `stacks` are where the application's numbers lie among the addresses. */
void keep_nonsensitive_reads(struct shrink_context *context, const byte_ranges *stacks);
