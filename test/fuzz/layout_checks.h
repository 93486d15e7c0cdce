#pragma once

#include "layout/diff.h"
#include "vm/vm.h"

/* Does with a parsed layout what the commands do: resolves every field, prints it, and compares it. */
static inline void use_layout(const struct layout *layout)
{
    struct fields fields;
    fields_resolve(&fields, layout);
    const uint8_t memory[64] = {0x80};
    struct extent extent = {0, sizeof memory, memory};
    const struct core core = {.extents = {&extent, 1}};
    FOR_EACH(type, layout->types) {
        FOR_EACH(field, type->fields) {
            struct reader reader = reader_of(&core);
            read_field(&reader, 0, layout_access(layout, type, field, 4));
        }
    }
    SCOPED(arena_deinit) struct arena arena = {0};
    if (diff_layouts(layout, layout, nullptr, &arena).count != 0)
        abort();
    FILE *sink = fopen("/dev/null", "w");
    if (sink) {
        print_descriptor(sink, layout, nullptr, layout->release);
        fclose(sink);
    }
}
