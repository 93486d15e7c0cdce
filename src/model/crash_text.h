#pragma once

#include "model/crash_values.h"

/* Splits the "Name=value" text that the JVM keeps in memory after a signal. `text` may be nullptr. */
crash_values parse_crash_text(const char *text, struct arena *arena);
