/* `scratch` counts each object's children whose sizes it still lacks. An object without any is complete. */
#include "heap/retained_sums.h"

#include "util/bits.h"
#include "util/pages.h"
#include "util/parallel.h"

constexpr uint32_t RANGE_SIZE = 1 << 18;
constexpr uint32_t PREFETCH_DISTANCE = 16;
constexpr uint32_t QUEUE_SIZE = 1024;
constexpr uint32_t CACHE_SIZE = 64;
/* Ids that differ by less are probably in the CPU's cache together. */
constexpr uint32_t NEAR_DISTANCE = 1024;
static_assert(RANGE_SIZE % 32 == 0, "a word of a bit set belongs to one range");

ALWAYS_INLINE void set_retained_size(const struct dominator_tree *tree, object_id id, uint64_t size)
{
    tree->retained_low[id] = (uint32_t)(size / SIZE_UNIT);
    if (UNLIKELY(tree->retained_high))
        tree->retained_high[id] = (uint8_t)(size / SIZE_UNIT >> 32);
}

static void add_retained_size_atomically(const struct dominator_tree *tree, object_id id, uint64_t size)
{
    const uint64_t units = size / SIZE_UNIT;
    const uint32_t old_low = __atomic_fetch_add(&tree->retained_low[id], (uint32_t)units, __ATOMIC_RELAXED);
    if (UNLIKELY(tree->retained_high))
        __atomic_fetch_add(&tree->retained_high[id], (uint8_t)((old_low + units) >> 32), __ATOMIC_RELAXED);
}

static void store_shallow_sizes(void *context, size_t, struct object_run run)
{
    const struct dominator_tree tree = *(const struct dominator_tree *)context;
    for (uint32_t i = 0; i < run.count; i++)
        set_retained_size(&tree, run.first + i, get_run_size(run, i));
}

/* Task 0 counts the children, while task 1 stores the sizes. */
static void prepare_sums(void *context, size_t task, size_t)
{
    const struct dominator_tree tree = *(const struct dominator_tree *)context;
    const object_id end = tree.graph->end;
    if (task) {
        visit_object_runs(tree.objects, store_shallow_sizes, context);
        return;
    }
    for (object_id id = FIRST_OBJECT; id < end; id++) {
        __builtin_prefetch(&tree.scratch[tree.dominators[min_u64(id + 4 * (uint64_t)PREFETCH_DISTANCE, end - 1)]], 1);
        tree.scratch[tree.dominators[id]]++;
    }
}

struct summation {
    struct dominator_tree tree;
    uint32_t *is_deferred; /* a bit set: complete objects whose dominators lie in another range */
};

/* Returns whether that completed `parent`. */
ALWAYS_INLINE bool add_to_parent(const struct dominator_tree *tree, object_id id, object_id parent)
{
    set_retained_size(tree, parent, get_retained_size(tree, parent) + get_retained_size(tree, id));
    return --tree->scratch[parent] == 0;
}

/* A collector copies a parent before its children, so a descending sweep meets most objects complete. */
static void sum_within_range(void *context, size_t first, size_t end)
{
    const struct summation summation = *(const struct summation *)context;
    const struct dominator_tree *tree = &summation.tree;
    first = max_u64(first, FIRST_OBJECT);
    for (object_id swept = (object_id)end; swept-- > first;) {
        if (tree->scratch[swept])
            continue;
        for (object_id id = swept;;) {
            const object_id parent = tree->dominators[id];
            if (parent - first >= end - first) {
                test_and_set_bit(summation.is_deferred, id);
                break;
            }
            if (!add_to_parent(tree, id, parent) | (parent < swept))
                break;
            id = parent;
        }
    }
}

/* The total of some complete children of `parent`. */
struct partial_sum {
    object_id parent;
    uint32_t child_count;
    uint64_t size;
};

/*
 * Applies `sum` on any thread, and goes on upward through near dominators. Returns the sum that is left for a distant
 * one; its `child_count` is 0 if there is none.
 */
ALWAYS_INLINE struct partial_sum apply_sum(const struct dominator_tree *tree, struct partial_sum sum)
{
    for (;;) {
        const object_id id = sum.parent;
        /* The last children need no atomic operation, since no other thread will write to the object. */
        if (__atomic_load_n(&tree->scratch[id], __ATOMIC_ACQUIRE) == sum.child_count) {
            sum.size += get_retained_size(tree, id);
            set_retained_size(tree, id, sum.size);
            tree->scratch[id] = 0;
        } else {
            add_retained_size_atomically(tree, id, sum.size);
            if (__atomic_sub_fetch(&tree->scratch[id], sum.child_count, __ATOMIC_ACQ_REL))
                return (struct partial_sum){};
            sum.size = get_retained_size(tree, id);
        }
        if (id <= ROOT_OBJECT)
            return (struct partial_sum){};
        sum.parent = tree->dominators[id];
        sum.child_count = 1;
        if (sum.parent - id + NEAR_DISTANCE >= 2 * NEAR_DISTANCE)
            return sum;
    }
}

/* Sums wait in `items` so that their parents can be prefetched. */
struct sum_queue {
    struct partial_sum items[QUEUE_SIZE + 32 + CACHE_SIZE];
    /* Merges the sums for an object with many children, for which the workers would contend. */
    struct partial_sum cache[CACHE_SIZE];
};

/* Returns the new length of `queue`. */
ALWAYS_INLINE size_t enqueue_sum(struct sum_queue *queue, size_t length, struct partial_sum sum)
{
    struct partial_sum *cached = &queue->cache[sum.parent % CACHE_SIZE];
    const struct partial_sum old = queue->items[length] = *cached;
    const uint64_t hit_mask = -(uint64_t)(old.parent == sum.parent);
    *cached = (struct partial_sum){sum.parent, sum.child_count + (old.child_count & (uint32_t)hit_mask),
                                   sum.size + (old.size & hit_mask)};
    return length + ((old.child_count & ~hit_mask) != 0);
}

ALWAYS_INLINE void prefetch_parent(const struct dominator_tree *tree, object_id parent)
{
    __builtin_prefetch(&tree->scratch[parent], 1);
    __builtin_prefetch(&tree->retained_low[parent], 1);
    __builtin_prefetch(&tree->dominators[parent]);
}

/* Replaces the sums in `queue` with those that they leave, and returns its new length. */
static size_t apply_sums(const struct summation *summation, struct sum_queue *queue, size_t length, bool uses_cache)
{
    const struct dominator_tree tree = summation->tree;
    size_t new_length = 0;
    for (size_t i = 0; i < min_u64(length, PREFETCH_DISTANCE); i++)
        prefetch_parent(&tree, queue->items[i].parent);
    for (size_t i = 0; i < length; i++) {
        if (i + PREFETCH_DISTANCE < length)
            prefetch_parent(&tree, queue->items[i + PREFETCH_DISTANCE].parent);
        const struct partial_sum left = apply_sum(&tree, queue->items[i]);
        if (left.child_count && uses_cache)
            new_length = enqueue_sum(queue, new_length, left);
        else if (left.child_count)
            queue->items[new_length++] = left;
    }
    return new_length;
}

static void sum_deferred(void *context, size_t first, size_t end)
{
    const struct summation *summation = context;
    const struct dominator_tree tree = summation->tree;
    struct sum_queue queue = {};
    size_t length = 0;
    for (size_t word = first / 32; word * 32 < end; word++) {
        for (uint32_t bits = summation->is_deferred[word]; bits; bits &= bits - 1) {
            const object_id id = (object_id)(word * 32 + (size_t)__builtin_ctz(bits));
            length =
                enqueue_sum(&queue, length, (struct partial_sum){tree.dominators[id], 1, get_retained_size(&tree, id)});
        }
        while (length >= QUEUE_SIZE)
            length = apply_sums(summation, &queue, length, true);
    }
    for (size_t i = 0; i < CACHE_SIZE; i++)
        if (queue.cache[i].child_count)
            queue.items[length++] = queue.cache[i];
    while (length)
        length = apply_sums(summation, &queue, length, false);
}

/* Returns the first object from `id` on that is incomplete, or else the end. */
static object_id find_incomplete_object(const struct dominator_tree *tree, object_id id)
{
    static const uint32_t zeros[256];
    const object_id end = tree->graph->end;
    while (end - id >= COUNT_OF(zeros) && memcmp(&tree->scratch[id], zeros, sizeof zeros) == 0)
        id += COUNT_OF(zeros);
    while (id < end && !tree->scratch[id])
        id++;
    return id;
}

/* What stays incomplete are the cycles of unreachable objects. Each is cut above its first object. */
static void break_cycles(const struct dominator_tree *tree)
{
    const object_id top = tree->graph->infers_roots ? ROOT_OBJECT : NO_OBJECT;
    for (object_id id = FIRST_OBJECT; (id = find_incomplete_object(tree, id)) < tree->graph->end;) {
        const object_id last = tree->dominators[id];
        tree->dominators[id] = top;
        tree->scratch[top]++;
        if (tree->graph->infers_roots)
            test_and_set_bit(tree->inferred_roots, id);
        for (struct partial_sum sum = {last, .child_count = 1}; sum.child_count;)
            sum = apply_sum(tree, sum);
    }
}

void sum_retained_sizes(const struct dominator_tree *tree)
{
    const object_id end = tree->graph->end;
    struct summation summation = {*tree, pages_alloc(get_bit_word_count(end), sizeof(uint32_t))};
    run_in_parallel(2, prepare_sums, &summation.tree);
    run_on_ranges(end, RANGE_SIZE, sum_within_range, &summation);
    run_on_ranges(end, RANGE_SIZE, sum_deferred, &summation);
    pages_free(summation.is_deferred);
    break_cycles(tree);
}
