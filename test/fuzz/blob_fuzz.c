#include "fuzz/layout_checks.h"
#include "layout/blob.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(layout_deinit) struct layout layout = {0};
    struct error error;
    if (layout_from_blob(&layout, bytes, size, &error))
        use_layout(&layout);
    return 0;
}
