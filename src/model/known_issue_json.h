/* The JSON of an incident's `known_issues` and `known_issue_search`. */
#pragma once

#include "model/mapping.h"

extern const struct mapping known_issue_mapping, known_issue_search_mapping;
