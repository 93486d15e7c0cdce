/* The VM's singleton structures and its lists. */
#pragma once

#include "shrink/context.h"

void keep_vm(struct shrink_context *context);
void keep_bound_natives(struct shrink_context *context);
