#pragma once

#include <jansson.h>
#include <stdio.h>

/* `result` follows shrink.schema.json. */
void render_shrink(FILE *out, const json_t *result);
