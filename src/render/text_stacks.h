/* Stacks as the text report shows them, from the JSON of triage/incident_json.h. `indent` is a number of spaces. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void print_java_stack(FILE *out, const json_t *stack, size_t indent);
void print_native_stack(FILE *out, const json_t *stack, size_t indent);
