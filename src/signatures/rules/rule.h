/* Signatures that are written in JSON. A rule here is one item of a file that validate_rules has accepted. */
#pragma once

#include "signatures/plugin_host.h"
#include "util/json.h"
#include "util/regex.h"

/* Its strings are the rule's own. It has no `examine`. */
struct j9t_signature get_rule_signature(const json_t *rule);

/* Reports the rule's finding if it matches. If a pattern exceeds the match limit, returns it and reports nothing. */
const char *evaluate_rule(const json_t *rule, struct signature_context *state, struct regex_matcher *matcher,
                          struct arena *scratch);
