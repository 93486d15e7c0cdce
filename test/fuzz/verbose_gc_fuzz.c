/* A verbose GC log, through to its history in JSON. */
#include "logs/verbose_gc.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {};
    struct memory_source input = create_memory_source((const char *)bytes, size);
    SCOPED(verbose_gc_reader_deinit) struct verbose_gc_reader reader = {.input = &input.source, .arena = &arena};
    verbose_gc_reader_init(&reader);
    char chunk[100];
    while (reader.source.read(&reader.source, chunk, sizeof chunk) == sizeof chunk)
        continue;
    const struct j9t_gc_history *history = build_gc_history(&reader.records, &arena);
    if (history && history->samples.count > 240)
        abort();
    json_decref(gc_history_to_json(&history));
    return 0;
}
