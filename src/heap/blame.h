/* What holds each leak suspect. */
#pragma once

#include "heap/loader_leaks.h"
#include "heap/suspects.h"

struct blame_context {
    struct accumulation_search *search; /* has an accumulation for each suspect */
    sample_list samples;
    struct arena *arena;
};

/* Gives each suspect its object, path, holder and summary. */
[[nodiscard]] bool blame_suspects(const struct blame_context *context, struct heap_suspects *result,
                                  struct error *error);
