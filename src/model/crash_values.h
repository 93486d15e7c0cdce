/* The named values that the JVM prints after a signal, which are the same on the console and in a javacore. */
#pragma once

#include "model/record.h"

enum { MAX_CRASH_VALUE_COUNT = 160 };

struct crash_value {
    const char *name, *text;
};
typedef LIST(struct crash_value) crash_values;

/* Whether it is a value that we use. */
bool is_crash_value_name(const char *name);

/* nullptr if there is none of that name. */
struct crash_value *find_crash_value(const crash_values *values, const char *name);

/* Fills the signal, registers and module, and what they show of the platform. Call it before the stack is finished. */
void apply_crash_values(struct arena *arena, const crash_values *values, struct j9t_incident *incident);
/* Names the first frame after the symbol among the values, if it has no name. */
void apply_crash_symbol(struct arena *arena, const crash_values *values, struct j9t_failure *failure);
