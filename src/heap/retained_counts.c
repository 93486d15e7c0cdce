#include "heap/retained_counts.h"

#include "util/bits.h"
#include "util/parallel.h"

constexpr uint64_t MIN_SAMPLE_COUNT = 256;
/* Adjacent objects are often alike. With counters of their own, their increments need not wait for each other. */
constexpr size_t LANE_COUNT = 4;

struct worker_counts {
    alignas(64) struct arena arena;
    struct retained_counts counts;
    const uint64_t *palette;
    uint32_t *code_counts; /* not yet in `counts`: by label, then by code in `palette`, and then by lane */
};

struct count_pass {
    struct worker_counts workers[MAX_WORKER_COUNT];
    const struct accumulation_search *search;
    const uint32_t *labels;
    size_t class_count, label_count;
    unsigned sample_shift;
};

static void flush_code_counts(const struct count_pass *pass, struct worker_counts *worker)
{
    uint32_t *lanes = worker->code_counts;
    for (size_t label = 0; worker->palette && label < pass->label_count; label++) {
        for (size_t code = 0; code < PALETTE_SIZE; code++, lanes += LANE_COUNT) {
            uint64_t count = 0;
            for (size_t lane = 0; lane < LANE_COUNT; lane++) {
                count += lanes[lane];
                lanes[lane] = 0;
            }
            worker->counts.live_count += label == LABEL_UNREACHABLE ? 0 : count;
            if (!count || label < FIRST_LABEL)
                continue;
            const uint64_t entry = worker->palette[code];
            add_totals(
                &worker->counts.classes[(label - FIRST_LABEL) * pass->class_count + get_entry_class(entry)].retained,
                (struct object_totals){count, count * get_entry_size(entry)});
        }
    }
}

ALWAYS_INLINE void count_children(const struct count_pass *pass, struct worker_counts *worker, struct object_run run)
{
    const struct dominator_tree tree = *pass->search->tree;
    struct class_counts *counts = worker->counts.classes;
    FOR_EACH(accumulation, pass->search->accumulations) {
        uint32_t indexes[OBJECT_BATCH_SIZE];
        const object_id point = accumulation->point;
        const size_t count =
            point ? find_matching_items(tree.dominators + run.first, run.count, point, point, indexes) : 0;
        for (size_t i = 0; i < count; i++)
            add_totals(&counts[get_run_class(run, indexes[i])].children,
                       (struct object_totals){1, get_retained_size(&tree, run.first + indexes[i])});
        counts += pass->class_count;
    }
}

/* An object is sampled once for each multiple of the interval among its addresses, so in proportion to its size. */
static void sample_objects(const struct count_pass *pass, struct worker_counts *worker, struct object_run run)
{
    const unsigned shift = pass->sample_shift;
    if ((run.address + run.size) >> shift == run.address >> shift)
        return;
    uint64_t address = run.address;
    for (uint32_t i = 0; i < run.count; address += get_run_size(run, i++)) {
        const uint64_t sample_count = ((address + get_run_size(run, i)) >> shift) - (address >> shift);
        if (sample_count && pass->labels[run.first + i] >= FIRST_LABEL)
            PUSH(&worker->arena, worker->counts.samples, (struct heap_sample){run.first + i, sample_count << shift});
    }
}

MULTIVERSIONED static void count_run(void *context, size_t worker_index, struct object_run run)
{
    struct count_pass *pass = context;
    struct worker_counts *worker = &pass->workers[worker_index];
    if (!worker->palette) {
        worker->counts.classes =
            ARENA_NEW(&worker->arena, struct class_counts, pass->search->accumulations.count * pass->class_count + 1);
        worker->code_counts = ARENA_NEW(&worker->arena, uint32_t, pass->label_count * PALETTE_SIZE * LANE_COUNT);
    }
    if (worker->palette != run.palette)
        flush_code_counts(pass, worker);
    worker->palette = run.palette;
    uint32_t *code_counts = worker->code_counts;
    const uint32_t *labels = pass->labels + run.first;
    for (size_t i = 0; i < run.count; i++)
        code_counts[(labels[i] * PALETTE_SIZE + run.codes[i]) * LANE_COUNT + i % LANE_COUNT]++;
    count_children(pass, worker, run);
    sample_objects(pass, worker, run);
}

static int compare_samples(const void *a, const void *b)
{
    return compare_u64(((const struct heap_sample *)a)->id, ((const struct heap_sample *)b)->id);
}

struct retained_counts count_retained_objects(const struct accumulation_search *search, const uint32_t *labels,
                                              struct arena *arena)
{
    const struct dominator_tree *tree = search->tree;
    struct count_pass pass = {
        .search = search,
        .labels = labels,
        .class_count = tree->graph->classes.count,
        .label_count = FIRST_LABEL + search->accumulations.count,
        .sample_shift = 64 - (unsigned)__builtin_clzll(get_retained_size(tree, ROOT_OBJECT) / MIN_SAMPLE_COUNT / 2 | 1),
    };
    visit_object_runs(tree->objects, count_run, &pass);
    const size_t item_count = search->accumulations.count * pass.class_count;
    struct retained_counts result = {.classes = ARENA_NEW(arena, struct class_counts, item_count + 1)};
    for (struct worker_counts *worker = pass.workers; worker < pass.workers + MAX_WORKER_COUNT; worker++) {
        flush_code_counts(&pass, worker);
        for (size_t i = 0; worker->palette && i < item_count; i++) {
            add_totals(&result.classes[i].retained, worker->counts.classes[i].retained);
            add_totals(&result.classes[i].children, worker->counts.classes[i].children);
        }
        FOR_EACH(sample, worker->counts.samples)
            PUSH(arena, result.samples, *sample);
        result.live_count += worker->counts.live_count;
        arena_deinit(&worker->arena);
    }
    SORT(result.samples, compare_samples);
    return result;
}
