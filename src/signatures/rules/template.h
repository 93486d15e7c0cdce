/*
 * A rule's texts. ${name} stands for a fact or a captured group, and $${ for itself. Between backticks the text is a
 * shell command, so there a value is quoted to suit the quotes around it.
 */
#pragma once

#include "signatures/rules/match.h"

/* nullptr if a value is not known. */
const char *expand_template(const char *template, struct evaluation *evaluation);
/* Adds the names that the template uses. False if it is malformed. */
[[nodiscard]] bool parse_template_names(const char *template, struct arena *arena, j9t_texts *names,
                                        struct error *error);
