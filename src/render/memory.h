/* Native memory and the history of the heap. */
#pragma once

#include "render/document.h"

/* The result of `memory`. */
void render_memory(FILE *out, const json_t *result);

/* For an incident's `native_memory` and `gc_history`, either of which may be nullptr. */
void add_memory_blocks(struct arena *arena, block_list *blocks, const json_t *incident);
