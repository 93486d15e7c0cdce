/*
 * Programs that core_pattern pipes cores to. OpenJ9 dumps through a forked child, so they file the core under the
 * child's pid, and the JVM cannot give it its usual name.
 */
#pragma once

#include "model/mapping.h"

/* The pid of that child, from the JVM's messages JVMPORT030W and JVMPORT049I. */
struct j9t_number get_dump_child_pid(const struct j9t_failure *failure);

/* Says where the core went and how to retrieve it. nullptr if the messages show no core handler. */
const char *describe_core_retrieval(const struct j9t_failure *failure, struct arena *arena);

extern const struct mapping origin_mapping;
