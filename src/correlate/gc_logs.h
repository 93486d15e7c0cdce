/* Which JVM a verbose GC log is of. Recent releases write no pid in it, so its times have to show that. */
#pragma once

#include "correlate/match.h"

/* `log` has a GC log. `other_start_ms` is the local time at which the JVM of `other` started. */
enum jvm_match match_gc_log(const struct record *log, const struct record *other, struct j9t_number other_start_ms);
