/* Trace assertions and JIT assertions on the console. */
#pragma once

#include "logs/console.h"

extern const struct line_kind assertion_line_kinds[];
