#include "heap/suspects.h"

#include "heap/blame.h"
#include "model/incident_json.h"
#include "util/pages.h"
#include "util/text.h"

constexpr size_t MAX_USAGE_COUNT = 5;

struct suspect_analysis {
    struct dominator_tree *tree;
    struct accumulation_search search;
    uint32_t *labels;                  /* FIRST_LABEL plus the index of the suspect that retains the object */
    const uint32_t *canonical_classes; /* by class index: the first class of the same name that has instances */
    struct retained_counts counts;
    struct arena *arena;
};

static void suspect_analysis_deinit(struct suspect_analysis *analysis)
{
    accumulation_search_deinit(&analysis->search);
}

static int compare_usages(const void *a, const void *b)
{
    const struct class_usage *first = a, *second = b;
    return compare_u64(second->bytes, first->bytes) ?: strcmp(first->class_name, second->class_name);
}

/* A class that several loaders define counts as one. */
static const uint32_t *map_canonical_classes(const struct object_graph *graph, struct arena *arena)
{
    uint32_t *indexes = ARENA_NEW(arena, uint32_t, graph->classes.count + 1);
    SCOPED(string_map_deinit) struct string_map first_numbers = {}; /* index + 1 */
    for (uint32_t i = 0; i < graph->classes.count; i++) {
        if (!graph->classes.items[i].totals.instances)
            continue;
        uint64_t *number = string_map_slot(&first_numbers, graph->classes.items[i].name);
        *number = *number ?: i + 1;
        indexes[i] = (uint32_t)*number - 1;
    }
    return indexes;
}

/* Returns the counts of the suspect at `index`, by canonical class. */
static const struct class_counts *sum_class_counts(const struct suspect_analysis *analysis, size_t index,
                                                   struct arena *arena)
{
    const size_t class_count = analysis->tree->graph->classes.count;
    struct class_counts *sums = ARENA_NEW(arena, struct class_counts, class_count + 1);
    for (size_t i = 0; i < class_count; i++) {
        const struct class_counts *counts = &analysis->counts.classes[index * class_count + i];
        add_totals(&sums[analysis->canonical_classes[i]].retained, counts->retained);
        add_totals(&sums[analysis->canonical_classes[i]].children, counts->children);
    }
    return sums;
}

static struct class_usage create_usage(const struct suspect_analysis *analysis, size_t class_index,
                                       struct object_totals totals)
{
    return (struct class_usage){arena_strdup(analysis->arena, analysis->tree->graph->classes.items[class_index].name),
                                totals.instances, totals.bytes};
}

/* Application classes say most about a leak, and the JDK's containers least. */
enum class_rank : uint8_t { RANK_CONTAINER, RANK_JDK, RANK_APPLICATION };

static enum class_rank rank_class(const struct graph_class *class)
{
    return is_container_class(class) ? RANK_CONTAINER : is_application_class(class) ? RANK_APPLICATION : RANK_JDK;
}

/* Starts as {.best = NO_INDEX}. */
struct class_vote {
    struct map weights; /* by class index */
    uint32_t best;
    uint64_t best_weight;
};

static void class_vote_deinit(struct class_vote *vote)
{
    map_deinit(&vote->weights);
}

static void add_vote(struct class_vote *vote, uint32_t class_index, uint64_t weight)
{
    const uint64_t total = class_index == NO_INDEX ? 0 : (*map_slot(&vote->weights, class_index) += weight);
    if (total > vote->best_weight) {
        vote->best = class_index;
        vote->best_weight = total;
    }
}

static uint32_t get_canonical_class(const struct suspect_analysis *analysis, object_id id)
{
    return analysis->canonical_classes[read_graph_object(analysis->tree->graph, id).class_index];
}

/* Returns the index of the class that most of the suspect's bytes lie under, outermost and best ranked; or NO_INDEX. */
static uint32_t find_element_class(const struct suspect_analysis *analysis, size_t index)
{
    const struct dominator_tree *tree = analysis->tree;
    const struct accumulation *accumulation = &analysis->search.accumulations.items[index];
    SCOPED(class_vote_deinit) struct class_vote vote = {.best = NO_INDEX};
    FOR_EACH(sample, analysis->counts.samples) {
        uint32_t outermost = NO_INDEX;
        enum class_rank rank = RANK_JDK;
        object_id id = sample->id;
        for (size_t i = 0; i < MAX_CLIMB_LENGTH && analysis->labels[id] == FIRST_LABEL + index; i++) {
            const uint32_t class_index = get_canonical_class(analysis, id);
            const enum class_rank class_rank = rank_class(&tree->graph->classes.items[class_index]);
            if (class_rank >= rank && (id != accumulation->point || outermost == NO_INDEX)) {
                outermost = class_index;
                rank = class_rank;
            }
            id = tree->dominators[id];
        }
        add_vote(&vote, outermost, sample->weight);
    }
    return vote.best;
}

/* Returns the index of the innermost application class that retains a tenth of the suspect, or NO_INDEX. */
static uint32_t find_inner_class(const struct suspect_analysis *analysis, size_t index, uint32_t element_class)
{
    const struct dominator_tree *tree = analysis->tree;
    const struct accumulation *accumulation = &analysis->search.accumulations.items[index];
    SCOPED(class_vote_deinit) struct class_vote vote = {.best = NO_INDEX};
    FOR_EACH(sample, analysis->counts.samples) {
        object_id id = sample->id;
        for (size_t i = 0; i < MAX_CLIMB_LENGTH && analysis->labels[id] == FIRST_LABEL + index; i++) {
            const uint32_t class_index = get_canonical_class(analysis, id);
            if (rank_class(&tree->graph->classes.items[class_index]) == RANK_APPLICATION) {
                if (class_index != element_class && id != accumulation->point)
                    add_vote(&vote, class_index, sample->weight);
                break;
            }
            id = tree->dominators[id];
        }
    }
    return vote.best_weight >= accumulation->retained_bytes / 10 ? vote.best : NO_INDEX;
}

static const char *format_usage(const struct class_usage *usage, struct arena *arena)
{
    return arena_printf(arena, "%s %s", format_quantity(usage->instances, arena),
                        get_stable_class_name(usage->class_name, arena) ?: "?");
}

static void describe_contents(const struct suspect_analysis *analysis, size_t index, struct suspect *suspect)
{
    const struct object_graph *graph = analysis->tree->graph;
    const uint32_t element_class = find_element_class(analysis, index);
    const uint32_t inner_class = find_inner_class(analysis, index, element_class);
    SCOPED(arena_deinit) struct arena scratch = {};
    const struct class_counts *counts = sum_class_counts(analysis, index, &scratch);
    struct class_usage outer = {}, inner = {};
    for (size_t i = 0; i < graph->classes.count; i++) {
        if (counts[i].children.instances)
            PUSH(analysis->arena, suspect->children, create_usage(analysis, i, counts[i].children));
        if (!counts[i].retained.instances)
            continue;
        const struct class_usage usage =
            *PUSH(analysis->arena, suspect->contents, create_usage(analysis, i, counts[i].retained));
        const bool is_largest = usage.bytes >= suspect->retained_bytes / 10 && usage.bytes > inner.bytes &&
                                rank_class(&graph->classes.items[i]) != RANK_CONTAINER;
        if (i == element_class)
            outer = usage;
        else if (inner_class == NO_INDEX ? is_largest : i == inner_class)
            inner = usage;
    }
    SORT(suspect->children, compare_usages);
    SORT(suspect->contents, compare_usages);
    suspect->children.count = min_u64(suspect->children.count, MAX_USAGE_COUNT);
    suspect->contents.count = min_u64(suspect->contents.count, MAX_USAGE_COUNT);
    if (!outer.class_name && suspect->contents.count)
        outer = suspect->contents.items[0];
    suspect->element_class = outer.class_name;
    suspect->contents_summary = format_usage(&outer, analysis->arena);
    if (inner.class_name && inner.class_name != outer.class_name)
        suspect->contents_summary = arena_printf(analysis->arena, "%s with %s", suspect->contents_summary,
                                                 format_usage(&inner, analysis->arena));
}

static void count_suspects(struct suspect_analysis *analysis, struct heap_suspects *result)
{
    analysis->counts = count_retained_objects(&analysis->search, analysis->labels, &analysis->search.arena);
    result->live.instances = analysis->counts.live_count;
    analysis->canonical_classes = map_canonical_classes(analysis->tree->graph, &analysis->search.arena);
    for (size_t i = 0; i < analysis->search.accumulations.count; i++) {
        const struct accumulation *accumulation = &analysis->search.accumulations.items[i];
        describe_contents(
            analysis, i,
            PUSH(analysis->arena, result->suspects,
                 (struct suspect){.instances = accumulation->instances,
                                  .retained_bytes = accumulation->retained_bytes,
                                  .percent = compute_percent(accumulation->retained_bytes, result->live.bytes)}));
    }
}

bool find_suspects(struct dominator_tree *tree, struct heap_suspects *result, struct arena *arena, struct error *error)
{
    *result = (struct heap_suspects){tree->graph->is_complete, tree->graph->infers_roots,
                                     .live.bytes = get_retained_size(tree, ROOT_OBJECT)};
    SCOPED(suspect_analysis_deinit) struct suspect_analysis analysis = {.tree = tree, .arena = arena};
    result->retainers = find_accumulations(&analysis.search, tree, arena);
    analysis.labels = tree->scratch;
    propagate_labels(tree, analysis.labels);
    count_suspects(&analysis, result);
    struct loader_candidates loaders = find_leaked_loaders(tree, analysis.labels, analysis.counts.samples, arena);
    /* The searches for paths need the memory. */
    pages_free(tree->scratch);
    tree->scratch = analysis.labels = nullptr;
    if (!blame_suspects(&(struct blame_context){&analysis.search, analysis.counts.samples, arena}, result, error) ||
        (loaders.loaders.count && !find_loader_holder(tree, &loaders, arena, error)))
        return false;
    result->loader_leak = loaders.leak;
    return true;
}

static const struct member child_members[] = {
    MAP_STRING("class", class_usage, class_name),
    MAP_UINT64("instances", class_usage, instances),
    MAP_UINT64("retained_bytes", class_usage, bytes),
    {},
};
static const struct mapping child_mapping = {OBJECT_MAPPING(class_usage, child_members)};
static const struct member content_members[] = {
    MAP_STRING("class", class_usage, class_name),
    MAP_UINT64("instances", class_usage, instances),
    MAP_UINT64("bytes", class_usage, bytes),
    {},
};
static const struct mapping content_mapping = {OBJECT_MAPPING(class_usage, content_members)};

static const struct member suspect_members[] = {
    MAP_VALUE("object", suspect, object, &object_description_mapping),
    MAP_UINT64("instances", suspect, instances),
    MAP_UINT64("retained_bytes", suspect, retained_bytes),
    MAP_UINT32("percent", suspect, percent),
    MAP_STRING("summary", suspect, summary),
    MAP_VALUE("holder", suspect, holder, &holder_mapping),
    MAP_LIST("holds", suspect, children, &child_mapping),
    MAP_STRING("contents_summary", suspect, contents_summary),
    MAP_LIST("contents", suspect, contents, &content_mapping),
    MAP_CUSTOM("path", suspect, path, heap_path_to_json),
    {},
};
static const struct mapping suspect_mapping = {OBJECT_MAPPING(suspect, suspect_members)};

static bool is_loader_leak_absent(const void *value)
{
    return !((const struct loader_leak *)value)->loader_class;
}

static const struct member loader_leak_members[] = {
    MAP_STRING("loader_class", loader_leak, loader_class),
    MAP_UINT64("loader_count", loader_leak, loader_count),
    MAP_UINT32("percent", loader_leak, percent),
    MAP_STRING("duplicate_class", loader_leak, duplicate_class),
    MAP_STRING("pinned_class", loader_leak, pinned_class),
    MAP_VALUE("holder", loader_leak, holder, &holder_mapping),
    MAP_CUSTOM("path", loader_leak, path, heap_path_to_json),
    {},
};
static const struct mapping loader_leak_mapping = {OBJECT_MAPPING(loader_leak, loader_leak_members),
                                                   .is_absent = is_loader_leak_absent};

static const struct member result_members[] = {
    MAP_BOOLEAN("complete", heap_suspects, is_complete),
    MAP_BOOLEAN("inferred_roots", heap_suspects, has_inferred_roots),
    MAP_VALUE("live", heap_suspects, live, &object_totals_mapping),
    MAP_LIST("suspects", heap_suspects, suspects, &suspect_mapping),
    MAP_VALUE("class_loader_leak", heap_suspects, loader_leak, &loader_leak_mapping),
    MAP_LIST("retainers", heap_suspects, retainers, &retainer_mapping),
    {},
};
const struct mapping heap_suspects_mapping = {OBJECT_MAPPING(heap_suspects, result_members)};
