/* A command builds one JSON result. It is printed as it is, or as the text that a function of render/ makes from it. */
#pragma once

#include "cli/command.h"
#include "model/diagnostics.h"

#include <jansson.h>

typedef void text_renderer(FILE *out, const json_t *result);

/* Returns an object that holds only `schema_version`. */
json_t *create_result(void);

/*
 * Prints `result` on standard output in the format that --format selects. `diagnostics` may be nullptr. Otherwise they
 * become the member `diagnostics` of the JSON, or follow the text on standard error. Unless is_sensitive_output,
 * credentials in the result's strings are masked first.
 */
void print_command_result(const struct arguments *arguments, json_t *result, const struct diagnostics *diagnostics,
                          text_renderer *render);
/* The same without masking, for a result that must show exactly what a file holds. */
void print_unmasked_result(const struct arguments *arguments, json_t *result, const struct diagnostics *diagnostics,
                           text_renderer *render);

/* Prints each message on standard error, for a command that fails or streams its text. */
void print_diagnostics(const struct diagnostics *diagnostics);
