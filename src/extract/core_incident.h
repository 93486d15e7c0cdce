#pragma once

#include "dump/dump.h"

/* Fills an empty incident with all that the core says. Its strings live in the dump's arena. */
void incident_from_core(struct dump *dump, struct j9t_incident *incident);
/* Adds the diagnostics that have come up in the dump and are not in the incident yet. */
void incident_take_diagnostics(struct j9t_incident *incident, struct dump *dump);
/* Only the version, the options, the pid and the start time. `dump->vm` must not be nullptr. */
void extract_jvm_identity(struct dump *dump, struct j9t_vm *described);
