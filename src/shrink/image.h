/* A shrunk core as the bytes of an ELF file, before compression. */
#pragma once

#include "shrink/selection.h"

struct core_image {
    uint8_t *bytes;
    uint8_t *parts; /* an enum part for each byte */
    size_t size;
};

/* `notes` gives the CPU, the segments, threads, mapped files and symbols. The image lives in the arena. */
struct core_image build_core_image(struct selection *selection, const struct core *notes, struct arena *arena);

/* As the kernel lays it out, with zeros for all that `signal` does not say. */
void encode_signal_info(const struct signal_info *signal, bool big_endian, uint8_t bytes_ret[static 24]);
