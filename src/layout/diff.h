#pragma once

#include "layout/descriptor.h"

/* `before` is nullptr for something new, and `after` for something that is gone. */
struct layout_change {
    const char *type;   /* "constant" for one of those, since they move between owners */
    const char *member; /* nullptr where the type itself, or its size, changed */
    const char *before, *after;
};
typedef LIST(struct layout_change) layout_changes;

/* `selection` may be nullptr. */
layout_changes diff_layouts(const struct layout *old, const struct layout *new,
                            const struct layout_selection *selection, struct arena *arena);
