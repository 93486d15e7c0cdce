#include "support/graph_analyses.h"

#include "heap/growth.h"
#include "heap/histogram.h"
#include "heap/inspect.h"
#include "heap/retained.h"
#include "heap/suspects.h"
#include "heap/waste.h"
#include "render/heap.h"
#include "util/parallel.h"

constexpr uint32_t INSPECTED_OBJECT_COUNT = 8;

static void render_result(FILE *out, void (*render)(FILE *, const json_t *), json_t *result)
{
    render(out, result);
    json_decref(result);
}

static void clear_scratch(const struct dominator_tree *tree)
{
    memset(tree->scratch, 0, tree->graph->end * sizeof *tree->scratch);
}

static uint64_t hash_edge(object_id source, object_id target)
{
    const uint64_t product = ((uint64_t)source << 32 | target) * UINT64_C(0x9e3779b97f4a7c15);
    return product ^ product >> 29;
}

static void add_edge_hashes(void *context, size_t worker, const struct graph_edge *edges, size_t count)
{
    uint64_t *sums = context;
    for (size_t i = 0; i < count; i++)
        sums[worker] += hash_edge(edges[i].source, edges[i].target);
}

bool has_consistent_edges(const struct object_graph *graph)
{
    uint64_t sums[MAX_WORKER_COUNT] = {}, difference = 0;
    visit_graph(graph, "Hashing references", (struct graph_visitor){.visit_edges = add_edge_hashes, .context = sums});
    for (size_t i = 0; i < MAX_WORKER_COUNT; i++)
        difference += sums[i];
    for (object_id id = FIRST_OBJECT; id < graph->end; id++)
        for (struct reference_iterator references = {graph, .holder = id}; next_reference(&references);)
            difference -= hash_edge(id, references.target);
    return difference == 0;
}

void run_graph_analyses(struct object_graph *graph)
{
    SCOPED(arena_deinit) struct arena arena = {};
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct error error;
    FILE *out = fopen("/dev/null", "w");
    if (!out || !has_consistent_edges(graph) || !dominator_tree_init(&tree, graph, &error))
        abort();
    const uint64_t live_size = get_retained_size(&tree, ROOT_OBJECT);
    if (graph->infers_roots ? live_size != graph->totals.bytes : live_size > graph->totals.bytes)
        abort();
    const struct histogram histogram = build_histogram(graph, HISTOGRAM_BY_LOADER, &arena);
    render_result(out, print_heap_histogram, histogram_to_json(&histogram, UINT64_MAX));
    for (object_id id = FIRST_OBJECT; id < graph->end; id += graph->end / INSPECTED_OBJECT_COUNT + 1) {
        const struct inspection inspection = inspect_object(graph, id, (struct inspect_options){}, &arena);
        render_result(out, print_heap_inspection, mapping_to_json(&inspection_mapping, &inspection));
    }
    const struct view_options options = {ROOT_OBJECT, .max_count = 3, .max_depth = 3};
    struct dominator_view view = view_dominator_tree(&tree, options, &arena);
    render_result(out, print_heap_dominators, mapping_to_json(&dominator_view_mapping, &view));
    for (enum retained_key key = RETAINED_BY_CLASS; key <= RETAINED_BY_THREAD; key++) {
        view = view_retained_sizes(&tree, key, options, &arena);
        if (view.rows.count && view.rows.items[0].retained_bytes > live_size)
            abort();
    }
    clear_scratch(&tree);
    const struct heap_waste waste = find_waste(&tree, (struct waste_options){3, true}, &arena);
    render_result(out, print_heap_waste, mapping_to_json(&heap_waste_mapping, &waste));
    clear_scratch(&tree);
    const struct field_sizes sizes = measure_fields(&tree, graph->vm, &arena);
    json_decref(growth_to_json(&(struct field_sizes){}, &sizes, &arena));
    struct heap_suspects suspects;
    if (!find_suspects(&tree, &suspects, &arena, &error))
        abort();
    FOR_EACH(suspect, suspects.suspects)
        if (!suspect->path.count)
            abort();
    render_result(out, print_heap_suspects, mapping_to_json(&heap_suspects_mapping, &suspects));
    fclose(out);
}
