#pragma once

#include "core/peek.h"
#include "shrink/image.h"

/* Compresses `image` into one zstd frame, which lives in `arena`. */
[[nodiscard]] bool compress_core_image(const struct core_image *image, struct arena *arena, struct span *frame_ret,
                                       struct error *error);
