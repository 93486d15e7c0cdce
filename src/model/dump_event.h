/* What a dump event or a signal says about the kind of failure, whichever file recorded it. */
#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

/* Returns the name of bit `index` of J9RASdumpContext.eventFlags as -Xdump spells it, or nullptr. */
const char *get_dump_event_name(size_t index);

/* Both accept nullptr. The detail of an exception event is the exception's class. */
bool is_dump_event_name(const char *name);
bool is_exception_event(const char *name);

/*
 * Returns J9T_FAILURE_NONE only for a known event that is no failure. An unknown or nullptr `event`, and
 * "systhrow" without a `detail` (the exception's class), give J9T_FAILURE_UNDETERMINED.
 */
enum j9t_failure_kind get_event_failure_kind(const char *event, const char *detail);

/*
 * Sets the event, and from it the exception, the OutOfMemoryError's message and a kind that is not yet determined.
 * `detail` and `exception_message` may be nullptr. Strings are copied.
 */
void apply_dump_event(struct j9t_failure *failure, struct arena *arena, const char *event, const char *detail,
                      const char *exception_message);
