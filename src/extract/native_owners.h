/* The Java objects that own native memory: direct buffers, Inflaters and Deflaters. */
#pragma once

#include "extract/native_memory.h"

/* Fills `memory->owners`, with one item for each class and holder. If the heap cannot be read, a diagnostic says so. */
void add_native_owners(struct dump *dump, struct core_memory *memory);
