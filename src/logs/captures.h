/* Capture groups as values of the model. */
#pragma once

#include "model/record.h"
#include "util/regex.h"

/* Returns an unknown number if `group` is absent or empty. */
struct j9t_number parse_group_number(const struct regex_matcher *matcher, size_t group, int base);
