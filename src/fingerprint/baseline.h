/* The fingerprints of earlier reports. */
#pragma once

#include "fingerprint/index.h"

/* Adds the incidents of the saved report at `path` to `baseline`. */
[[nodiscard]] bool read_baseline(struct fingerprint_index *baseline, const char *path, struct error *error);
