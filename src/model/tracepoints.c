#include "model/tracepoints.h"

#include "model/assertion_meaning.h"

#include <string.h>

static const struct {
    char component[12];
    uint16_t first, last;
    bool is_scope;
    const char *description;
} tracepoints[] = {
#define EVENT(component, first, last, description) {component, first, last, false, description},
#define SCOPE(component, entry, exit, description) {component, entry, exit, true, description},
#include "model/tracepoints.def"
#undef EVENT
#undef SCOPE
};

const char *describe_tracepoint(const char *id, struct arena *arena)
{
    const char *dot = id ? strrchr(id, '.') : nullptr;
    if (!dot)
        return nullptr;
    /* A component that is linked into another is named "j9codertvm(j9jit)". */
    const char *component = arena_strndup(arena, id, strcspn(id, "(."));
    const unsigned long number = strtoul(dot + 1, nullptr, 10);
    for (size_t i = 0; i < COUNT_OF(tracepoints); i++) {
        const typeof(*tracepoints) *entry = &tracepoints[i];
        if (number < entry->first || number > entry->last || strcmp(entry->component, component) != 0)
            continue;
        if (!entry->is_scope)
            return entry->description;
        if (number == entry->first || number == entry->last)
            return arena_printf(arena, "%s: %s", number == entry->first ? "Start" : "End", entry->description);
    }
    const char *owner = get_tracepoint_component(id).description;
    return owner ? arena_printf(arena, "An event in %s", owner) : nullptr;
}
