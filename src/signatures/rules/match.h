/* A rule's conditions, evaluated on one incident, directly from JSON that validate_rules has accepted. */
#pragma once

#include "signatures/rules/facts.h"
#include "util/json.h"
#include "util/regex.h"

/* A named group of a pattern that matched. */
struct capture {
    const char *name, *text;
};

struct evaluation {
    const struct j9t_incident *incident;
    struct arena *arena;
    LIST(struct capture) captures;
    struct regex_matcher *matcher; /* once it has a failed_pattern, no result can be trusted */
};

bool evaluate_condition(struct evaluation *evaluation, json_t *condition);
/* The latest capture of that name, or else the fact's first value. nullptr if it is not known. */
const char *get_template_value(struct evaluation *evaluation, const char *name);

/* A JSON integer, or a string in hex with 0x. */
bool parse_rule_number(const json_t *value, uint64_t *number_ret);
