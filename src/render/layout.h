#pragma once

#include <jansson.h>
#include <stdio.h>

/* `descriptor` follows layout.schema.json. Each type is listed with its fields' offsets and its constants. */
void render_layout(FILE *out, const json_t *descriptor);
/* `result` follows layout-diff.schema.json. */
void render_layout_diff(FILE *out, const json_t *result);
