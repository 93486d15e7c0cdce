/* A layout as JSON, for cores whose blob is lost. docs/layouts.md has the format. */
#pragma once

#include "layout/layout.h"
#include "util/error.h"

#include <stdio.h>

[[nodiscard]] bool layout_from_descriptor(struct layout *layout, const char *text, size_t size, struct error *error);
/* Whether the bytes are a descriptor or a j9ddr.dat is seen from their start. */
[[nodiscard]] bool layout_from_bytes(struct layout *layout, const uint8_t *bytes, size_t size, struct error *error);

/* Limits a descriptor to some types and constants, which are the maps' keys. */
struct layout_selection {
    struct string_map types, constants;
};

/* One field a line, so that descriptors compare well. `selection` and `release` may be nullptr. */
void print_descriptor(FILE *out, const struct layout *layout, const struct layout_selection *selection,
                      const char *release);
