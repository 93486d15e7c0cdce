/* The note of a shrunk core, and shrinking itself: whatever can be opened has to give a core that can be opened. */
#include "shrink/shrink.h"
#include "support/synthetic.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct error error;
    SCOPED(dump_release) struct dump *dump = dump_of_bytes(bytes, size, VM_OPTIONAL, &error);
    SCOPED(arena_deinit) struct arena arena = {0};
    struct shrunk_core shrunk;
    if (!dump)
        return 0;
    struct core core;
    if (!shrink_dump(dump, &arena, &shrunk, &error) ||
        !core_init(&core, shrunk.image.bytes, shrunk.image.size, &(struct diagnostics){.arena = &arena}, &error) ||
        !core.is_shrunk)
        abort();
    return 0;
}
