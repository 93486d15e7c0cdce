/* Why the dump was written: the JVM's record of a signal, or its event and exception. */
#pragma once

#include "shrink/context.h"
#include "vm/crash.h"

void keep_crash(struct shrink_context *context, const struct crash *crash, const struct j9t_failure *failure);
