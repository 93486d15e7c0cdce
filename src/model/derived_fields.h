#pragma once

#include "util/arena.h"

#include <j9triage/incident.h>

/* Adds what follows from an incident's facts, whichever files they came from. It may be run more than once. */
void incident_derive(struct j9t_incident *incident, struct arena *arena);
