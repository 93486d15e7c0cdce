/* The command line without its values, and the properties that name the release. */
#pragma once

#include "shrink/context.h"

void keep_options(struct shrink_context *context);
/* An option with its value masked, unless that is a size or a choice of the JVM's own. nullptr if nothing may stay. */
const char *mask_shrunk_option(struct arena *arena, const char *option);
