#include "fuzz/layout_checks.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(layout_deinit) struct layout layout = {0};
    struct error error;
    if (layout_from_descriptor(&layout, (const char *)bytes, size, &error))
        use_layout(&layout);
    return 0;
}
