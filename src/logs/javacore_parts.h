/* The parsers of a javacore's sections. */
#pragma once

#include "logs/javacore.h"

extern const struct javacore_part javacore_process_part; /* times, platform, versions, options and libraries */
extern const struct javacore_part javacore_failure_part; /* the dump event, the signal and the trace history */
extern const struct javacore_part javacore_locks_part;
extern const struct javacore_part javacore_threads_part;
extern const struct javacore_part javacore_classes_part;
extern const struct javacore_part javacore_memory_part;
