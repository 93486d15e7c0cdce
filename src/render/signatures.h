/* `result` follows signatures.schema.json. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void render_signature_list(FILE *out, const json_t *result);
void render_signature_details(FILE *out, const json_t *result);
