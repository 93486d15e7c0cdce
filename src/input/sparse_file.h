/* Decompressed data, at the cost of its non-zero pages. The temporary file has no name, so nothing is left behind. */
#pragma once

#include "input/stream.h"
#include "util/file.h"

constexpr uint64_t DECOMPRESSION_MEMORY_BUDGET = 256 << 20;

/*
 * Maps the rest of `stream`. Pages stay in memory, and are subtracted from `*memory_budget`, while that lasts. The
 * others go to $TMPDIR or /var/tmp. A stream that ends early gives a short file.
 */
[[nodiscard]] bool map_stream(struct mapped_file *file, struct stream *stream, uint64_t *memory_budget,
                              struct error *error);
