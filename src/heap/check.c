#include "heap/check.h"

#include "heap/core_reader.h"
#include "heap/mark.h"
#include "util/parallel.h"
#include "util/text.h"

#include <inttypes.h>
#include <pthread.h>

constexpr size_t MAX_PROBLEM_COUNT = 100;
constexpr size_t MAX_REFERRER_COUNT = 5;

struct referrer {
    uint64_t holder;
    uint32_t position;
};

/* A corrupt stretch of the heap, an object with bad references, or a bad root. */
struct problem {
    uint64_t start, end; /* both ROOT for a root */
    const struct heap_gap *gap;
    const struct bad_edge *edge; /* its first */
    uint64_t edge_count;
    struct referrer referrers[MAX_REFERRER_COUNT + 1]; /* the lowest */
    uint64_t referrer_count;
};

struct check {
    struct core_graph *graph;
    struct marking marking;
    LIST(struct problem) problems;
    uint64_t counts[2]; /* of doubts and of problems, listed or not */
    uint64_t low, high; /* around all of them */
    pthread_mutex_t lock;
};

static bool is_certain(const struct problem *problem)
{
    return problem->gap || problem->edge->is_certain;
}

static void add_problem(struct check *check, struct problem problem)
{
    if (check->counts[is_certain(&problem)]++ >= MAX_PROBLEM_COUNT)
        return;
    PUSH(&check->graph->heap.arena, check->problems, problem);
    if (problem.start != ROOT) {
        check->low = min_u64(check->low, problem.start);
        check->high = max_u64(check->high, problem.end);
    }
}

static void list_problems(struct check *check)
{
    FOR_EACH(gap, check->graph->heap.gaps)
        if (gap->kind == GAP_CORRUPT)
            add_problem(check, (struct problem){gap->start, gap->end, .gap = gap});
    const struct bad_edge *edges = check->marking.bad_edges.items;
    for (size_t first = 0, end; first < check->marking.bad_edges.count; first = end) {
        const uint64_t holder = edges[first].holder;
        const struct bad_edge *shown = &edges[first];
        for (end = first + 1; end < check->marking.bad_edges.count && holder != ROOT && edges[end].holder == holder;
             end++)
            shown = shown->is_certain || !edges[end].is_certain ? shown : &edges[end];
        add_problem(check,
                    (struct problem){holder, holder + (holder != ROOT), .edge = shown, .edge_count = end - first});
    }
}

static void add_referrer(struct problem *problem, struct referrer referrer)
{
    size_t at = min_u64(problem->referrer_count++, MAX_REFERRER_COUNT);
    for (; at && problem->referrers[at - 1].holder > referrer.holder; at--)
        problem->referrers[at] = problem->referrers[at - 1];
    problem->referrers[at] = referrer;
}

static void find_referrers_in_object(struct check *check, struct reader *reader, uint64_t holder)
{
    struct edge_batch batch;
    batch.end = 1;
    for (uint32_t first = 0; first < batch.end; first += EDGE_BATCH_SIZE) {
        read_edges(check->graph, reader, holder, first, ALL_EDGES, &batch);
        for (uint32_t i = 0; i < batch.count; i++) {
            const uint64_t target = resolve_reference(&check->graph->heap, batch.targets[i]) ?: batch.targets[i];
            if (target < check->low || target >= check->high)
                continue;
            FOR_EACH(problem, check->problems) {
                if (target < problem->start || target >= problem->end)
                    continue;
                pthread_mutex_lock(&check->lock);
                add_referrer(problem, (struct referrer){holder, batch.positions[i]});
                pthread_mutex_unlock(&check->lock);
            }
        }
    }
}

static void find_referrers_in_chunk(void *context, size_t index, size_t)
{
    struct check *check = context;
    const struct heap *heap = &check->graph->heap;
    struct reader reader = reader_of(&heap->core);
    struct heap_cursor cursor = create_chunk_cursor(heap, &heap->chunks.items[index]);
    for (struct object_batch batch; read_objects(&cursor, &batch);)
        for (size_t i = 0; i < batch.count; i++)
            if (is_marked(heap, batch.items[i].address))
                find_referrers_in_object(check, &reader, batch.items[i].address);
}

static struct heap_referrer describe_referrer(const struct core_graph *graph, uint64_t holder, uint32_t position,
                                              struct arena *arena)
{
    const struct reference_info info = describe_core_edge(graph, holder, position);
    return (struct heap_referrer){describe_core_object(graph->heap.vm, holder, arena),
                                  format_reference(&info, holder == ROOT, arena)};
}

/* ".next of demo/Node@0x10", or "a JNI global reference" */
static const char *format_referrer(const struct heap_referrer *referrer, struct arena *arena)
{
    return referrer->object.address ? arena_printf(arena, "%s of %s", referrer->via.label, referrer->object.label)
                                    : referrer->via.label;
}

static const char *format_defect(const struct heap_problem *problem, struct arena *arena)
{
    if (problem->kind == PROBLEM_BAD_HEADER)
        return arena_printf(arena,
                            "The object at 0x%" PRIx64 " has a corrupt header%s; the next valid one is %s further on.",
                            problem->address.value,
                            problem->header.known ? arena_printf(arena, " (0x%" PRIx64 ")", problem->header.value) : "",
                            format_size(arena, problem->skipped_bytes.value));
    const uint64_t other_count = problem->bad_reference_count.value - 1;
    return arena_printf(arena, "There is no object at 0x%" PRIx64 ", the target of %s.%s", problem->target.value,
                        format_referrer(&problem->source, arena),
                        other_count ? arena_printf(arena, " It has %" PRIu64 " more like that.", other_count) : "");
}

static void add_explanation(struct heap_problem *problem, struct arena *arena)
{
    const uint64_t address = problem->address.value;
    PUSH(arena, problem->explanation, format_defect(problem, arena));
    if (problem->is_overrun_likely)
        PUSH(arena, problem->explanation,
             arena_printf(arena, "The array %s ends exactly there, so it was probably overrun.",
                          problem->previous.label));
    else if (problem->previous.address)
        PUSH(arena, problem->explanation,
             arena_printf(arena, "The object before 0x%" PRIx64 " is %s.", address, problem->previous.label));
    FOR_EACH(referrer, problem->referrers)
        PUSH(arena, problem->explanation,
             arena_printf(arena, "0x%" PRIx64 " is referred to by %s.", address, format_referrer(referrer, arena)));
    if (problem->referrer_count > problem->referrers.count)
        PUSH(arena, problem->explanation,
             arena_printf(arena, "%" PRIu64 " more references lead there.",
                          problem->referrer_count - problem->referrers.count));
}

static struct heap_problem describe_problem(const struct core_graph *graph, const struct problem *problem,
                                            bool include_sensitive, struct arena *arena)
{
    struct vm *vm = graph->heap.vm;
    const uint64_t previous =
        problem->gap ? problem->gap->previous : find_previous_object(&graph->heap, problem->start);
    struct heap_problem result = {
        .kind = problem->gap             ? PROBLEM_BAD_HEADER
                : problem->start == ROOT ? PROBLEM_BAD_ROOT
                                         : PROBLEM_BAD_REFERENCE,
        .address = {problem->start != ROOT, problem->start},
        .previous = describe_core_object(vm, previous, arena),
        .referrer_count = problem->referrer_count,
    };
    if (problem->gap) {
        struct reader reader = reader_of(vm->core);
        const struct java_class *class = object_class(vm, previous);
        result.skipped_bytes = J9T_KNOWN(problem->end - problem->start);
        result.header =
            (struct j9t_number){include_sensitive, read_integer(&reader, problem->start, vm->objects.reference_size)};
        /* Native code gets the elements of primitive arrays, and a write past their end lands in the next object. */
        result.is_overrun_likely = class && class->is_array && !class->holds_references &&
                                   previous + result.previous.size.value == problem->start;
    } else {
        result.source = describe_referrer(graph, problem->start, problem->edge->position, arena);
        result.target = J9T_KNOWN(problem->edge->target);
        result.bad_reference_count = J9T_KNOWN(problem->edge_count);
    }
    for (size_t i = 0; i < min_u64(problem->referrer_count, MAX_REFERRER_COUNT); i++)
        PUSH(arena, result.referrers,
             describe_referrer(graph, problem->referrers[i].holder, problem->referrers[i].position, arena));
    add_explanation(&result, arena);
    return result;
}

struct heap_check check_heap(struct core_graph *graph, bool include_sensitive, struct arena *arena)
{
    struct heap *heap = &graph->heap;
    struct check check = {.graph = graph, .low = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER};
    mark_heap(graph, &check.marking);
    list_problems(&check);
    if (check.high) {
        struct reader reader = reader_of(&heap->core);
        find_referrers_in_object(&check, &reader, ROOT);
        run_in_parallel(heap->chunks.count, find_referrers_in_chunk, &check);
    }
    if (check.marking.has_more)
        report_warning(heap->vm->diagnostics, "heap-problems-uncounted",
                       "There are more bad references than were counted.");
    struct heap_check result = {
        .is_complete = heap->regions.reader.status == READ_OK && !heap->has_uncounted_classes &&
                       heap->collection != COLLECTION_COMPACTING,
        .checked = {heap->total.instances, check.marking.live_count},
        .problem_count = check.counts[true],
        .doubt_count = check.counts[false],
    };
    FOR_EACH(gap, heap->gaps)
        result.is_complete &= gap->kind == GAP_CORRUPT;
    FOR_EACH(problem, check.problems) {
        heap_problem_list *list = is_certain(problem) ? &result.problems : &result.doubts;
        PUSH(arena, *list, describe_problem(graph, problem, include_sensitive, arena));
    }
    return result;
}

static const struct mapping kind_mapping = {ENUM_MAPPING(heap_problem_kind, "bad-header", "bad-reference", "bad-root")};
static const struct member problem_members[] = {
    MAP_VALUE("kind", heap_problem, kind, &kind_mapping),
    MAP_ADDRESS("address", heap_problem, address),
    MAP_COUNT("skipped_bytes", heap_problem, skipped_bytes),
    MAP_ADDRESS("header", heap_problem, header),
    MAP_VALUE("object", heap_problem, source.object, &object_description_mapping),
    MAP_VALUE("via", heap_problem, source.via, &reference_description_mapping),
    MAP_ADDRESS("target", heap_problem, target),
    MAP_COUNT("bad_references", heap_problem, bad_reference_count),
    MAP_VALUE("previous", heap_problem, previous, &object_description_mapping),
    MAP_BOOLEAN("overrun_likely", heap_problem, is_overrun_likely),
    MAP_LIST("referrers", heap_problem, referrers, &heap_referrer_mapping),
    MAP_UINT64("referrer_count", heap_problem, referrer_count),
    MAP_STRINGS("explanation", heap_problem, explanation),
    {},
};
static const struct mapping problem_mapping = {OBJECT_MAPPING(heap_problem, problem_members)};

static const struct member checked_members[] = {
    MAP_UINT64("headers", checked_counts, header_count),
    MAP_UINT64("live_objects", checked_counts, live_object_count),
    {},
};
static const struct mapping checked_mapping = {OBJECT_MAPPING(checked_counts, checked_members)};

static const struct member check_members[] = {
    MAP_BOOLEAN("complete", heap_check, is_complete),
    MAP_VALUE("checked", heap_check, checked, &checked_mapping),
    MAP_UINT64("problem_count", heap_check, problem_count),
    MAP_LIST("problems", heap_check, problems, &problem_mapping),
    MAP_UINT64("doubt_count", heap_check, doubt_count),
    MAP_LIST("doubts", heap_check, doubts, &problem_mapping),
    {},
};
const struct mapping heap_check_mapping = {OBJECT_MAPPING(heap_check, check_members)};
