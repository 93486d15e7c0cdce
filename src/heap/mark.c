#include "heap/mark.h"

#include "util/parallel.h"

#include <pthread.h>

enum {
    MAX_BAD_EDGE_COUNT = 100000,
    MIN_SHARED_RANGE = 1 << 14,  /* of positions: worth handing to another thread */
    MIN_SHARED_TASK_COUNT = 256, /* the same, of objects */
    TASK_BATCH_SIZE = 32,
    SHARE_INTERVAL = 1 << 7,
    CHECK_INTERVAL = 1 << 12,
};

/* Some of one object's edges. */
struct task {
    uint64_t object;
    uint32_t first, end;
};

/* Objects are marked in rounds, from the roots that are most to be trusted. */
enum round { TYPED_ROOTS, UNTYPED_FRAME_SLOTS, UNFRAMED_SLOTS, ROUND_COUNT };

struct task_stack {
    struct task *tasks;
    size_t count, capacity;
};

struct mark_worker {
    struct task_stack stack;
    struct reader reader;
    bool is_exclusive; /* nobody else has work, or can get any but from this one */
};

struct marker {
    struct core_graph *graph;
    struct marking *marking;
    enum round round;
    struct progress progress;

    atomic_size_t idle_workers;
    pthread_mutex_t lock; /* for `marking`, and all that follows */
    pthread_cond_t has_changed;
    struct task_stack shared;
    size_t busy_workers;
    address_list deferred[ROUND_COUNT];
};

static void reserve_tasks(struct task_stack *stack, size_t more)
{
    if (!stack->tasks || stack->count + more > stack->capacity) {
        stack->capacity = 2 * (stack->count + more);
        stack->tasks = xreallocarray(stack->tasks, stack->capacity, sizeof *stack->tasks);
    }
}

static void move_oldest(struct task_stack *from, struct task_stack *to, size_t count)
{
    reserve_tasks(to, count);
    memcpy(to->tasks + to->count, from->tasks, count * sizeof *to->tasks);
    to->count += count;
    from->count -= count;
    memmove(from->tasks, from->tasks + count, from->count * sizeof *from->tasks);
}

/* Waits for work. False once there is none, and nobody could make any. */
static bool wait_for_tasks(struct marker *marker, struct task_stack *own, bool was_busy)
{
    pthread_mutex_lock(&marker->lock);
    marker->busy_workers -= was_busy;
    marker->idle_workers++;
    while (!marker->shared.count && marker->busy_workers)
        pthread_cond_wait(&marker->has_changed, &marker->lock);
    marker->idle_workers--;
    if (marker->shared.count)
        move_oldest(&marker->shared, own, (marker->shared.count + 1) / 2);
    marker->busy_workers += own->count != 0;
    if (!marker->busy_workers)
        pthread_cond_broadcast(&marker->has_changed);
    pthread_mutex_unlock(&marker->lock);
    return own->count;
}

/* How many of the oldest tasks to give away. A few small ones may lie beneath a large range. */
static size_t count_shareable_tasks(const struct task_stack *own)
{
    if (own->count >= MIN_SHARED_TASK_COUNT)
        return own->count / 2;
    for (size_t i = 0; i + 1 < own->count; i++)
        if (own->tasks[i].first && own->tasks[i].end - own->tasks[i].first > MIN_SHARED_RANGE)
            return i + 1;
    return 0;
}

static bool is_only_worker(struct marker *marker)
{
    pthread_mutex_lock(&marker->lock);
    const bool is_only_one = marker->busy_workers == 1 && !marker->shared.count;
    pthread_mutex_unlock(&marker->lock);
    return is_only_one;
}

static void share_work(struct marker *marker, struct mark_worker *worker)
{
    struct task_stack *own = &worker->stack;
    const size_t count = count_shareable_tasks(own);
    if (!count)
        return;
    worker->is_exclusive = false;
    pthread_mutex_lock(&marker->lock);
    if (!marker->shared.count)
        move_oldest(own, &marker->shared, count);
    pthread_cond_broadcast(&marker->has_changed);
    pthread_mutex_unlock(&marker->lock);
}

/* A dead object's reference, or one to a copy that is being made, at least looks like an object's address. */
static bool could_be_harmless(const struct marker *marker, uint64_t target)
{
    const struct heap *heap = &marker->graph->heap;
    if (heap->collection == COLLECTION_COMPACTING)
        return true;
    if (!is_in_heap(heap->vm, target) || target % SLOT)
        return false;
    if (marker->round != TYPED_ROOTS || heap->has_uncounted_classes)
        return true;
    return heap->collection == COLLECTION_COPYING &&
           (!find_chunk(heap, target) || object_current_address(heap->vm, target) != target);
}

static void record_bad_edge(struct marker *marker, uint64_t holder, uint32_t position, uint64_t target)
{
    struct heap *heap = &marker->graph->heap;
    const bool is_in_lost_region =
        heap->regions.reader.status != READ_OK && is_in_heap(heap->vm, target) && !find_chunk(heap, target);
    /* What the walk skipped has been reported already. */
    if (find_gap(heap, target) || is_in_lost_region)
        return;
    const struct bad_edge edge = {holder, target, position, !could_be_harmless(marker, target)};
    /* Words outside any frame are often left over, and lead to dead objects. */
    if (!edge.is_certain && marker->round == UNFRAMED_SLOTS)
        return;
    pthread_mutex_lock(&marker->lock);
    if (marker->marking->bad_edges.count < MAX_BAD_EDGE_COUNT)
        PUSH(&heap->arena, marker->marking->bad_edges, edge);
    else
        marker->marking->has_more = true;
    pthread_mutex_unlock(&marker->lock);
}

/* An atomic write would slow each step along a linked list, which no other thread can help with. */
static inline bool set_mark(const struct heap *heap, uint64_t object, bool is_exclusive)
{
    const uint64_t slot = (object - heap->low) / SLOT;
    struct start_block *block = &heap->starts[slot / 32];
    const uint32_t bit = 1U << slot % 32;
    if (__atomic_load_n(&block->marks, __ATOMIC_RELAXED) & bit)
        return false;
    if (!is_exclusive)
        return !(__atomic_fetch_or(&block->marks, bit, __ATOMIC_RELAXED) & bit);
    block->marks |= bit;
    return true;
}

/* VM references of unknown type wait until everything that is certainly alive has been marked. */
static bool defer_if_untyped(struct marker *marker, uint64_t holder, uint32_t position)
{
    const struct vm_reference *reference = get_edge(marker->graph, holder, position).reference;
    const bool is_unframed = reference->kind == VIA_STACK && reference->index == NO_INDEX;
    const enum round round = reference->is_certain ? TYPED_ROOTS : is_unframed ? UNFRAMED_SLOTS : UNTYPED_FRAME_SLOTS;
    if (round <= marker->round)
        return false;
    pthread_mutex_lock(&marker->lock);
    PUSH(&marker->graph->heap.arena, marker->deferred[round], reference->target);
    pthread_mutex_unlock(&marker->lock);
    return true;
}

/* A long range goes back in two halves, so that the oldest task is a large one. */
static void push_remaining_range(struct task_stack *own, struct task rest)
{
    if (rest.end - rest.first > MIN_SHARED_RANGE) {
        const uint32_t middle = rest.first + (rest.end - rest.first) / 2 / EDGE_BATCH_SIZE * EDGE_BATCH_SIZE;
        own->tasks[own->count++] = (struct task){rest.object, middle, rest.end};
        rest.end = middle;
    }
    own->tasks[own->count++] = rest;
}

/* Gives the number of objects that it marked. */
static inline uint32_t mark_targets(struct marker *marker, struct mark_worker *worker, uint64_t holder,
                                    const struct edge_batch *batch)
{
    struct task_stack *own = &worker->stack;
    const struct heap *heap = &marker->graph->heap;
    struct task *const first = own->tasks + own->count, *next = first;
    for (uint32_t i = batch->count; i-- > 0;) {
        const uint64_t object = resolve_reference(heap, batch->targets[i]);
        if (!object) {
            record_bad_edge(marker, holder, batch->positions[i], batch->targets[i]);
        } else if ((batch->positions[i] < batch->first_vm_reference ||
                    !defer_if_untyped(marker, holder, batch->positions[i])) &&
                   set_mark(heap, object, worker->is_exclusive)) {
            prefetch_object(heap, object);
            *next++ = (struct task){object, 0, UINT32_MAX};
        }
    }
    own->count += (size_t)(next - first);
    return (uint32_t)(next - first);
}

/* Several tasks at once, so that their waits for memory overlap. Gives the number of objects that it marked. */
static uint32_t run_tasks(struct marker *marker, struct mark_worker *worker)
{
    struct task_stack *own = &worker->stack;
    struct task tasks[TASK_BATCH_SIZE];
    struct edge_batch batches[TASK_BATCH_SIZE];
    size_t count = 0;
    /* The rest of an array waits until what came before it is done, which keeps the stack small. */
    do {
        const struct task *task = &own->tasks[--own->count];
        read_edges(marker->graph, &worker->reader, task->object, task->first, ALL_EDGES, &batches[count]);
        for (uint32_t i = 0; i < batches[count].count; i++)
            prefetch_block(&marker->graph->heap, batches[count].targets[i]);
        tasks[count++] = *task;
    } while (count < TASK_BATCH_SIZE && own->count && !own->tasks[own->count - 1].first);
    reserve_tasks(own, count * (EDGE_BATCH_SIZE + 2));
    for (size_t i = 0; i < count; i++) {
        const uint32_t end = (uint32_t)min_u64(tasks[i].end, batches[i].end);
        if (tasks[i].first + EDGE_BATCH_SIZE < end)
            push_remaining_range(own, (struct task){tasks[i].object, tasks[i].first + EDGE_BATCH_SIZE, end});
    }
    uint32_t marked = 0;
    while (count--)
        marked += mark_targets(marker, worker, tasks[count].object, &batches[count]);
    return marked;
}

static void run_worker(void *context, size_t, size_t)
{

    struct marker *marker = context;
    struct mark_worker worker = {.reader = reader_of(&marker->graph->heap.core)};
    uint64_t marked = 0, reported = 0, steps = 0;
    for (bool was_busy = false; wait_for_tasks(marker, &worker.stack, was_busy); was_busy = true) {
        worker.is_exclusive = false;
        while (worker.stack.count) {
            marked += run_tasks(marker, &worker);
            if (++steps % SHARE_INTERVAL == 0 && atomic_load_explicit(&marker->idle_workers, memory_order_relaxed))
                share_work(marker, &worker);
            if (steps % CHECK_INTERVAL)
                continue;
            worker.is_exclusive = is_only_worker(marker);
            progress_add(&marker->progress, marked - reported);
            reported = marked;
        }
    }
    free(worker.stack.tasks);
    __atomic_fetch_add(&marker->marking->live_count, marked, __ATOMIC_RELAXED);
}

static void add_shared(struct marker *marker, uint64_t object)
{
    reserve_tasks(&marker->shared, 1);
    marker->shared.tasks[marker->shared.count++] = (struct task){object, 0, UINT32_MAX};
}

static int compare_bad_edges(const void *a, const void *b)
{
    const struct bad_edge *first = a, *second = b;
    return compare_u64(first->holder, second->holder) ?: compare_u64(first->position, second->position);
}

void mark_heap(struct core_graph *graph, struct marking *marking_ret)
{
    *marking_ret = (struct marking){0};
    struct marker marker = {graph, marking_ret, .lock = PTHREAD_MUTEX_INITIALIZER,
                            .has_changed = PTHREAD_COND_INITIALIZER};
    progress_start(&marker.progress, "Following references", graph->heap.total.instances);
    add_shared(&marker, ROOT);
    for (; marker.round < ROUND_COUNT; marker.round++) {
        FOR_EACH(object, marker.deferred[marker.round]) {
            if (set_mark(&graph->heap, *object, true)) {
                add_shared(&marker, *object);
                marking_ret->live_count++;
            }
        }
        if (marker.shared.count)
            run_in_parallel(get_worker_count(), run_worker, &marker);
    }
    progress_clear(&marker.progress);
    free(marker.shared.tasks);
    SORT(marking_ret->bad_edges, compare_bad_edges);
}
