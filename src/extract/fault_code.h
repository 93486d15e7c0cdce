/* The code at a fault, and at the compiled call that led to it. */
#pragma once

#include "dump/dump.h"

/* Sets the failure's `fault_code`, `call_site_code` and `access`. */
void extract_fault_code(struct dump *dump, const struct registers *registers, struct j9t_failure *failure);
