/* A core's ELF headers and notes, and everything that a verdict reads through them without a JVM. */
#include "support/synthetic.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    struct core core;
    struct error error;
    /* Once in place, where ASan sees the end of the bytes. */
    if (!core_init(&core, bytes, size, &(struct diagnostics){.arena = &arena}, &error))
        return 0;
    FOR_EACH(extent, core.extents)
        if (extent->bytes < bytes || extent->size > size - (size_t)(extent->bytes - bytes))
            abort();
    SCOPED(dump_release) struct dump *dump = dump_of_bytes(bytes, size, VM_OPTIONAL, &error);
    if (dump)
        judge_dump(dump);
    return 0;
}
