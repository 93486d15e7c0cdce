/* Derives the totals of one dump's native memory, and the growth over several. */
#pragma once

#include "model/mapping.h"
#include "model/record.h"

#include <j9triage/memory.h>

extern const struct mapping native_memory_mapping;
/* For a MAP_CUSTOM row of a pointer to it. */
json_t *native_memory_to_json(const void *pointer);

/* Fills the paths, flags and totals from the categories' names, depths and sizes. */
void derive_native_memory(struct j9t_native_memory *memory, struct arena *arena);

/* Returns the last dump's memory with the growth since the first, or nullptr if no record has any. */
struct j9t_native_memory *merge_native_memory(const record_list *records, struct arena *arena);
