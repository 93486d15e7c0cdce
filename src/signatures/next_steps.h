#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

/* Says what to collect, and where there is no cause, what to try. `cause` may be nullptr. */
void add_next_steps(struct j9t_incident *incident, const struct j9t_finding *cause, struct arena *arena);
