/* The frames that stand for a failure, as normalized names. Each function returns nullptr if there is none. */
#pragma once

#include "fingerprint/normalize.h"

#include <j9triage/incident.h>

/* The native method that the thread was in. A log has no Java stack, but may have the method's C function. */
const char *find_native_method(struct normalizer *normalizer, const struct j9t_failure *failure);
/* The Java method that the thread was in. A thread that collects or compiles is there by chance. */
const char *find_java_method(struct normalizer *normalizer, const struct j9t_failure *failure);
/* The innermost method that is neither the JDK's nor a forwarder's, with the function that it called through JNA. */
const char *find_application_method(struct normalizer *normalizer, const struct j9t_failure *failure);
/* A recursion overflows at any of its frames, so the first by name stands for them all. */
const char *find_recursive_method(struct normalizer *normalizer, const struct j9t_failure *failure);

/* The innermost frame outside the system's libraries, unless a stack scan is needed to reach it. */
const struct j9t_native_frame *find_non_system_frame(const struct j9t_failure *failure);
/* Whether JNA or the foreign function API made the native call. */
bool is_forwarded_call(const struct j9t_failure *failure);
