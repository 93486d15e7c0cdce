/* Decodes a vmState: the JVM component that a thread was in, and its activity. Both return nullptr if unknown. */
#pragma once

#include "util/arena.h"

const char *get_vm_state_component(uint64_t state);
/* The numbers of the JIT's optimizations depend on `release`, which may be nullptr. */
const char *describe_vm_state(uint64_t state, const char *release, struct arena *arena);
