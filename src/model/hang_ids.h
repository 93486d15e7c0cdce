/* Which findings describe a hang. They are observations, since a JVM that hangs has not failed. */
#pragma once

#include <j9triage/incident.h>

bool is_hang_id(const char *id);

/* Makes the result of find_primary_hang the first finding, unless that is a cause. */
void move_primary_hang_first(struct j9t_incident *incident);

/* Returns the hang finding that is most likely the origin of the others, or nullptr. */
const struct j9t_finding *find_primary_hang(const struct j9t_incident *incident);
