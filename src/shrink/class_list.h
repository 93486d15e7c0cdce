/* The list of all loaded classes, with the module and the code source of each. */
#pragma once

#include "shrink/context.h"

void keep_all_classes(struct shrink_context *context);
