/* Which parts of a JVM's command line and messages a report may show. */
#pragma once

#include "model/credentials.h"

/* Returns the option's name, and its value only if that has a grammar of the JVM's own that cannot hold a secret. */
const char *mask_option(struct arena *arena, const char *option);
