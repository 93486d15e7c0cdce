#include "heap/dominator_tree.h"
#include "heap/phd_reader.h"
#include "support/graph_analyses.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    SCOPED(arena_deinit) struct arena arena = {};
    struct diagnostics diagnostics = {.arena = &arena};
    struct error error;
    SCOPED(release_object_graph) struct object_graph *graph = read_phd_graph(bytes, size, &diagnostics, &error);
    /* A larger heap is refused. */
    if (graph && graph->totals.bytes < MAX_RETAINED_SIZE)
        run_graph_analyses(graph);
    return 0;
}
