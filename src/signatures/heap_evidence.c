#include "signatures/heap_evidence.h"

#include "dump/heap_dump.h"
#include "heap/check.h"
#include "heap/core_reader.h"
#include "heap/phd_reader.h"
#include "model/incident_json.h"
#include "model/mapping_reader.h"
#include "signatures/leak_verdict.h"

#include <inttypes.h>

constexpr size_t MAX_PROBLEM_COUNT = 2;
constexpr size_t MAX_LINE_COUNT = 3;

/* What a shrunk core keeps in place of the heap. */
struct saved_leak {
    struct j9t_heap_leak leak;
    retainer_list retainers;
};

static const struct mapping kind_mapping = {ENUM_MAPPING(j9t_leak_kind, nullptr, "retained", "thread-local",
                                                         "executor-queue", "finalizer-queue", "class-loaders",
                                                         "jni-global"),
                                            .fallback = J9T_LEAK_RETAINED};
static const struct member saved_members[] = {
    MAP_VALUE("kind", saved_leak, leak.kind, &kind_mapping),
    MAP_STRING("culprit", saved_leak, leak.culprit),
    MAP_STRING("holder", saved_leak, leak.holder),
    MAP_STRING("summary", saved_leak, leak.summary),
    MAP_UINT64("live_bytes", saved_leak, leak.live_bytes),
    MAP_STRINGS("evidence", saved_leak, leak.evidence),
    MAP_LIST("retainers", saved_leak, retainers, &retainer_mapping),
    {},
};
static const struct mapping saved_mapping = {OBJECT_MAPPING(saved_leak, saved_members)};

static bool find_leak(struct object_graph *graph, const struct j9t_incident *incident, struct saved_leak *result,
                      struct arena *arena, struct error *error)
{
    SCOPED(dominator_tree_deinit) struct dominator_tree tree = {};
    struct heap_suspects suspects;
    if (!graph || !dominator_tree_init(&tree, graph, error) || !find_suspects(&tree, &suspects, arena, error))
        return false;
    *result = (struct saved_leak){summarize_leak(&suspects, incident, arena), suspects.retainers};
    return true;
}

static bool find_leak_in_vm(struct vm *vm, const struct j9t_incident *incident, struct saved_leak *result,
                            struct arena *arena, struct error *error)
{
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(vm, GRAPH_REFERENCES, error);
    return find_leak(graph, incident, result, arena, error);
}

/* With a VM of its own, so that `shrink` retains neither what the analysis reads nor what it caches. */
static bool save_leak(struct dump *dump, const struct j9t_incident *incident, struct saved_leak *result,
                      struct arena *arena, struct error *error)
{
    struct core core = dump->core;
    core.observer = nullptr;
    struct diagnostics diagnostics = {.arena = arena};
    struct vm *vm = vm_create(&core, dump->options.layout_path, &diagnostics, error);
    const bool is_found = vm && find_leak_in_vm(vm, incident, result, arena, error);
    vm_destroy(vm);
    if (!is_found)
        return false;
    json_auto_t *json = mapping_to_json(&saved_mapping, result);
    char *text = json_dumps(json, JSON_COMPACT);
    dump->core.saved_heap_leak = arena_strdup(&dump->arena, text);
    free(text);
    return true;
}

static bool find_leak_in_core(struct dump *dump, const struct j9t_incident *incident, struct saved_leak *result,
                              struct arena *arena, struct error *error)
{
    const char *saved = dump->core.saved_heap_leak;
    if (saved) {
        json_auto_t *json = json_read_bytes(saved, strlen(saved), error);
        return json && mapping_read_tree(&saved_mapping, result, json, arena, error);
    }
    return dump->options.saves_heap_leak ? save_leak(dump, incident, result, arena, error)
                                         : find_leak_in_vm(dump->vm, incident, result, arena, error);
}

static bool find_leak_in_phd(const char *path, const struct mapped_file *piped_phd, struct j9t_incident *incident,
                             struct saved_leak *result, struct arena *arena, struct error *error)
{
    SCOPED(heap_dump_close) struct heap_dump dump = {};
    if (piped_phd ? !heap_dump_read_phd(&dump, piped_phd, error)
                  : !heap_dump_open(&dump, path, CONTENT_MASK(CONTENT_PHD), &(struct dump_options){}, GRAPH_REFERENCES,
                                    error))
        return false;
    add_phd_threads(dump.graph, incident->thread_dumps.items, incident->thread_dumps.count);
    FOR_EACH(diagnostic, dump.diagnostics->list)
        PUSH(arena, incident->diagnostics, *diagnostic)->message = arena_strdup(arena, diagnostic->message);
    return find_leak(dump.graph, incident, result, arena, error);
}

void analyze_heap_leak(struct dump *dump, const struct mapped_file *piped_phd, struct j9t_incident *incident,
                       struct arena *arena)
{
    struct saved_leak result = {};
    struct error error = {};
    bool is_found = dump && dump->vm && find_leak_in_core(dump, incident, &result, arena, &error);
    FOR_EACH(source, incident->sources)
        if (!is_found && source->kind == J9T_SOURCE_PHD)
            is_found = find_leak_in_phd(source->path, piped_phd, incident, &result, arena, &error);
    if (!is_found) {
        if (error.code != ERROR_NONE)
            PUSH(arena, incident->diagnostics,
                 (struct j9t_diagnostic){"heap-not-analysed",
                                         .message =
                                             arena_printf(arena, "The heap was not analyzed: %s.", error.message)});
        return;
    }
    struct j9t_heap_leak *leak = ARENA_NEW(arena, struct j9t_heap_leak, 1);
    *leak = result.leak;
    incident->heap_leak = leak;
    incident->retainers.items = result.retainers.items;
    incident->retainers.count = result.retainers.count;
}

static void add_corruption_evidence(struct dump *dump, struct j9t_finding *finding, struct arena *arena)
{
    struct error error;
    SCOPED(core_graph_deinit) struct core_graph graph = {};
    if (!core_graph_init(&graph, dump->vm, nullptr, &error)) {
        report_warning(&dump->diagnostics, "heap-not-analysed", "The heap was not analyzed: %s.", error.message);
        return;
    }
    const struct heap_check check = check_heap(&graph, dump->options.include_sensitive, arena);
    for (size_t i = 0; i < min_u64(check.problems.count, MAX_PROBLEM_COUNT); i++) {
        const j9t_texts lines = check.problems.items[i].explanation;
        for (size_t j = 0; j < min_u64(lines.count, MAX_LINE_COUNT); j++)
            PUSH(arena, finding->evidence, lines.items[j]);
    }
    if (check.problems.count && check.problems.items[0].is_overrun_likely)
        finding->summary = arena_printf(arena, "%s Here the array %s was probably overrun.", finding->summary,
                                        check.problems.items[0].previous.label);
    if (check.problem_count > MAX_PROBLEM_COUNT)
        PUSH(arena, finding->evidence,
             arena_printf(arena, "The heap has %" PRIu64 " more problems.", check.problem_count - MAX_PROBLEM_COUNT));
    if (!check.problem_count)
        PUSH(arena, finding->evidence,
             arena_printf(arena, "No certain corruption was found in %s.%s",
                          check.is_complete ? "the heap" : "what could be checked of the heap",
                          check.doubt_count ? " `heap check` lists some references that may be invalid." : ""));
}

void add_heap_evidence(struct dump *dump, const struct j9t_incident *incident, struct j9t_finding *finding,
                       enum j9t_heap_evidence kind, struct arena *arena)
{
    if (kind == J9T_HEAP_LEAK_SUSPECTS && incident->heap_leak)
        FOR_EACH(line, incident->heap_leak->evidence)
            PUSH(arena, finding->evidence, *line);
    /* Only a leak changes the verdict, so a shrunk core keeps nothing of a check. */
    if (kind == J9T_HEAP_CORRUPTION && dump && dump->vm && !dump->options.saves_heap_leak)
        add_corruption_evidence(dump, finding, arena);
}
