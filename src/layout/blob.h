/* The DDR blob: the layouts that OpenJ9 ships as j9ddr.dat, and loads into its own memory. */
#pragma once

#include "layout/layout.h"
#include "util/error.h"

enum { BLOB_HEADER_SIZE = 20 };

/* The size of the blob that starts with this header, or 0 if it is none. */
uint64_t blob_size(const uint8_t header[static BLOB_HEADER_SIZE]);
/* The layout keeps no pointer into the bytes. */
[[nodiscard]] bool layout_from_blob(struct layout *layout, const uint8_t *bytes, size_t size, struct error *error);
