#pragma once

#include "util/arena.h"

/*
 * Describes the tracepoint `id`, such as "j9vm.682", without the JDK's format files and so without its arguments.
 * An uncommon one is described by its component. Returns nullptr if that is unknown too.
 */
const char *describe_tracepoint(const char *id, struct arena *arena);
