/* A core that is small, and safe to share. docs/shrink.md says what stays in it. */
#pragma once

#include "dump/dump.h"
#include "shrink/image.h"

/* What must be equal in a shrunk core and its original. */
struct verdict_summary {
    const char *cause; /* a signature's id, or nullptr */
    const char *fingerprint;
    const char *fingerprint_text;
    const char *java_stack; /* as JSON */
};

struct shrunk_core {
    struct core_image image;
    uint64_t part_sizes[PART_COUNT];
    uint64_t original_bytes; /* of memory */
    struct verdict_summary before, after;
    struct {
        bool cause, fingerprint, java_stack;
    } differences; /* between `before` and `after` */
};

bool has_same_verdict(const struct shrunk_core *shrunk);

/* The dump must be newly opened. The result lives in the arena. It fails only if it cannot read what it has made. */
[[nodiscard]] bool shrink_dump(struct dump *dump, struct arena *arena, struct shrunk_core *shrunk_ret,
                               struct error *error);
