#pragma once

#include "util/arena.h"

/* Returns a C++ symbol as source code spells it. Any other name, or one that expands to over 4 KiB, is only copied. */
const char *demangle_symbol(struct arena *arena, const char *symbol);
