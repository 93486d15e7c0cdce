/* The incident of a PHD file. Only its header is read: the heap is analyzed if a signature requests that. */
#pragma once

#include "dump/dump.h"

[[nodiscard]] bool incident_from_phd(const uint8_t *bytes, size_t size, const struct dump_options *options,
                                     struct arena *arena, struct j9t_incident *incident, struct error *error);
