/* Parses the batch output of Linux's `top -H`: each thread's use of the CPU, sampled over time. */
#pragma once

#include "model/record.h"
#include "util/error.h"

/* Appends to `record->cpu_samples`. `bytes` may be in any encoding that decode_text accepts. */
[[nodiscard]] bool parse_top_output(const char *bytes, size_t size, struct arena *arena, struct record *record,
                                    struct error *error);
