#include "heap/paths.h"

#include "model/frame_roles.h"
#include "util/bits.h"
#include "util/pages.h"
#include "util/text.h"

constexpr size_t MAX_STEP_COUNT = 60;
constexpr size_t LEADING_STEP_COUNT = 40;
constexpr size_t MAX_FORMATTED_STEP_COUNT = 12;
constexpr uint32_t ARRAY_PART_COUNT = 8;
constexpr uint32_t MIN_ARRAY_PART_SIZE = 1 << 18;
constexpr uint32_t MAX_SPLIT_COUNT = 1024;
constexpr uint32_t PROGRESS_INTERVAL = 1 << 16;

enum search_phase : uint8_t {
    GLOBAL_ROOTS,
    THREAD_OBJECTS,
    APPLICATION_OBJECTS, /* in an application frame: compiled code also keeps the collections in their fields there */
    APPLICATION_FRAMES,
    OTHER_ROOTS,
    PHASE_COUNT,
};

static const struct member step_members[] = {
    MAP_VALUE("via", path_step, via, &reference_description_mapping),
    MAP_VALUE("object", path_step, object, &object_description_mapping),
    MAP_UINT64("repeats", path_step, repeats),
    MAP_UINT64("omitted_before", path_step, omitted_before),
    {},
};
static const struct mapping step_mapping = {OBJECT_MAPPING(path_step, step_members)};

json_t *heap_path_to_json(const void *path)
{
    static const struct mapping mapping = {VALUE_LIST, sizeof(struct path_step), .item = &step_mapping};
    return ((const heap_path *)path)->count ? mapping_to_json(&mapping, path) : json_null();
}

static struct reference_info describe_root(struct object_graph *graph, uint32_t position)
{
    return position == NO_INDEX ? (struct reference_info){VIA_INFERRED_ROOT, .is_certain = true, .index = NO_INDEX}
                                : graph->reader->describe_reference(graph, ROOT_OBJECT, position);
}

struct path_step create_path_step(struct object_graph *graph, object_id holder, uint32_t position, object_id target,
                                  struct arena *arena)
{
    const bool is_root = holder == ROOT_OBJECT;
    const struct reference_info info =
        is_root ? describe_root(graph, position) : graph->reader->describe_reference(graph, holder, position);
    return (struct path_step){
        holder,      target, info, format_reference(&info, is_root, arena), describe_object(graph, target, arena),
        .repeats = 1};
}

static enum search_phase get_root_phase(const struct path_search *search, const struct graph_root *root)
{
    if (search->order == ANY_ROOT)
        return OTHER_ROOTS;
    const struct reference_info info = describe_root(search->graph, root->position);
    if (info.kind < VIA_FINALIZER)
        return GLOBAL_ROOTS;
    if (info.kind == VIA_THREAD)
        return THREAD_OBJECTS;
    /* A slot outside the frames is a saved register of the innermost one. */
    if (info.kind != VIA_STACK || !info.thread->stack.count ||
        is_jdk_class(info.thread->stack.items[info.index < info.thread->stack.count ? info.index : 0].class_name))
        return OTHER_ROOTS;
    const struct graph_class *class = get_object_class(search->graph, root->target);
    return class->is_array || is_jdk_class(class->name) ? APPLICATION_FRAMES : APPLICATION_OBJECTS;
}

/* A Cleaner refers to the state of every object that registers with it, such as each Timer's queue. */
static uint32_t find_cleanable_class(const struct object_graph *graph)
{
    for (uint32_t i = 0; i < graph->classes.count; i++)
        if (graph->classes.items[i].totals.instances &&
            string_equals(graph->classes.items[i].name, "jdk/internal/ref/CleanerImpl$PhantomCleanableRef"))
            return i;
    return NO_INDEX;
}

bool path_search_init(struct path_search *search, struct object_graph *graph, const struct dominator_tree *tree,
                      enum root_order order, struct error *error)
{
    /* With a tree, the search seldom gets far. */
    if (!tree && !check_memory(graph->end * sizeof *search->queue, "a search of its references", error))
        return false;
    *search = (struct path_search){
        .graph = graph,
        .inferred_roots = tree && graph->infers_roots ? tree->inferred_roots : nullptr,
        .order = order,
        .cleanable_class = order == ANY_ROOT ? NO_INDEX : find_cleanable_class(graph),
        .queue = pages_alloc(graph->end + graph->roots.count + MAX_SPLIT_COUNT, sizeof *search->queue),
        .deferred_indexes = pages_alloc(graph->end, sizeof(uint32_t)),
        .is_queued = pages_alloc(get_bit_word_count(graph->end), sizeof(uint32_t)),
        .is_pruned = pages_alloc(get_bit_word_count(graph->end), sizeof(uint32_t)),
    };
    /* A running thread is held by the VM, so a path through a ThreadGroup or a pool would not say why it is alive. */
    FOR_EACH(root, graph->roots)
        if (get_root_phase(search, root) == THREAD_OBJECTS)
            test_and_set_bit(search->is_queued, root->target);
    return true;
}

void path_search_deinit(struct path_search *search)
{
    pages_free(search->queue);
    pages_free(search->deferred_indexes);
    pages_free(search->is_queued);
    pages_free(search->is_pruned);
    *search = (struct path_search){};
}

static void enqueue_root(struct path_search *search, struct graph_root root)
{
    if (!test_and_set_bit(search->is_queued, root.target) || search->phase == THREAD_OBJECTS)
        search->queue[search->length++] = (struct queue_entry){root.target, NO_INDEX, root.position};
}

/* Among paths of one length, the search finds the one from the earliest root. */
static void enqueue_roots(struct path_search *search)
{
    const struct object_graph *graph = search->graph;
    FOR_EACH(root, graph->roots) {
        const struct graph_class *class =
            search->phase == GLOBAL_ROOTS ? find_represented_class(graph, root->target) : nullptr;
        if (class && !is_jdk_class(class->name) && get_root_phase(search, root) == GLOBAL_ROOTS)
            enqueue_root(search, *root);
    }
    const bool is_frame_phase = search->phase == APPLICATION_OBJECTS || search->phase == APPLICATION_FRAMES;
    for (size_t i = 0; i < graph->roots.count; i++) {
        /* The outermost frame that holds an object is most likely the one that owns it. */
        const struct graph_root *root = &graph->roots.items[is_frame_phase ? graph->roots.count - 1 - i : i];
        if (get_root_phase(search, root) == search->phase)
            enqueue_root(search, *root);
    }
    for (object_id id = FIRST_OBJECT; search->phase == OTHER_ROOTS && search->inferred_roots && id < graph->end; id++)
        if (test_bit(search->inferred_roots, id))
            enqueue_root(search, (struct graph_root){id, NO_INDEX});
    search->phase++;
}

static void enqueue_targets(struct path_search *search, uint32_t holder_index, const struct reference_batch *batch)
{
    for (uint32_t i = 0; i < batch->count; i++)
        if (!test_and_set_bit(search->is_queued, batch->targets[i]))
            search->queue[search->length++] =
                (struct queue_entry){batch->targets[i], holder_index, batch->positions[i]};
}

/* One batch holds all the references of a cleanable. */
static void enqueue_deferred_references(struct path_search *search)
{
    for (uint32_t i = 0; i < search->deferred_count; i++) {
        const uint32_t holder_index = search->deferred_indexes[i];
        struct reference_batch batch;
        search->graph->reader->read_references(search->graph, &search->queue[holder_index].object, 1, 0, &batch);
        enqueue_targets(search, holder_index, &batch);
    }
    search->cleanable_class = NO_INDEX;
}

static bool should_split_array(const struct path_search *search, uint32_t end)
{
    const uint32_t part_size = (uint32_t)round_up(end / ARRAY_PART_COUNT, MIN_ARRAY_PART_SIZE);
    return search->splits_arrays && search->split_count < MAX_SPLIT_COUNT && search->next_position % part_size == 0;
}

/* Returns the first batch of the next entry to expand, which is an object. */
static const struct reference_batch *read_first_batch(struct path_search *search)
{
    const uint32_t first = search->expanded_count;
    if (first >= search->lookahead_end) {
        object_id holders[MAX_HOLDER_COUNT];
        uint32_t count = 0;
        for (; count < min_u64(search->length - first, MAX_HOLDER_COUNT) && search->queue[first + count].object;
             count++)
            holders[count] = search->queue[first + count].object;
        search->graph->reader->read_references(search->graph, holders, count, 0, search->lookahead);
        search->lookahead_first = first;
        search->lookahead_end = first + count;
        for (const struct reference_batch *batch = search->lookahead; batch < search->lookahead + count; batch++)
            for (uint32_t i = 0; i < batch->count; i++)
                __builtin_prefetch(&search->is_queued[batch->targets[i] / 32], 1);
    }
    return &search->lookahead[first - search->lookahead_first];
}

static void enqueue_references(struct path_search *search)
{
    const struct queue_entry entry = search->queue[search->expanded_count];
    const uint32_t holder_index = entry.object ? search->expanded_count : entry.holder_index;
    const object_id holder = search->queue[holder_index].object;
    if (test_bit(search->is_pruned, holder)) {
        search->expanded_count++;
        return;
    }
    if (!entry.object && !search->next_position)
        search->next_position = entry.position;
    struct reference_batch later_batch;
    if (search->next_position)
        search->graph->reader->read_references(search->graph, &holder, 1, search->next_position, &later_batch);
    const struct reference_batch *batch = search->next_position ? &later_batch : read_first_batch(search);
    if (batch->count && !search->next_position && batch->holder_class == search->cleanable_class)
        search->deferred_indexes[search->deferred_count++] = holder_index;
    else
        enqueue_targets(search, holder_index, batch);
    search->next_position += REFERENCE_BATCH_SIZE;
    if (search->next_position < batch->end) {
        if (!should_split_array(search, batch->end))
            return;
        search->split_count++;
        search->queue[search->length++] = (struct queue_entry){NO_OBJECT, holder_index, search->next_position};
    }
    search->next_position = 0;
    search->expanded_count++;
}

/* Expands what was read ahead, but no more than one batch of an array. */
static void expand_entries(struct path_search *search)
{
    do
        enqueue_references(search);
    while (search->expanded_count < search->lookahead_end && !search->next_position);
}

object_id reach_next_object(struct path_search *search)
{
    while (search->reported_count == search->length || !search->queue[search->reported_count].object) {
        if (search->reported_count < search->length)
            search->reported_count++;
        else if (search->expanded_count < search->length)
            expand_entries(search);
        else if (search->phase == OTHER_ROOTS && search->cleanable_class != NO_INDEX)
            enqueue_deferred_references(search);
        else if (search->phase < PHASE_COUNT)
            enqueue_roots(search);
        else
            return NO_OBJECT;
    }
    return search->queue[search->reported_count++].object;
}

/* From the target back to the root. */
struct folded_path {
    struct folded_step {
        object_id holder, target;
        uint32_t position, holder_class, target_class;
        uint64_t repeats, omitted_before;
    } steps[MAX_STEP_COUNT];
    size_t count;
};

static void add_step(struct folded_path *path, struct folded_step step)
{
    struct folded_step *later = path->count ? &path->steps[path->count - 1] : nullptr;
    if (later && later->holder_class == step.holder_class && later->target_class == step.target_class &&
        later->position == step.position) {
        later->repeats++;
        return;
    }
    if (path->count == MAX_STEP_COUNT) {
        struct folded_step *dropped = &path->steps[MAX_STEP_COUNT - LEADING_STEP_COUNT];
        dropped[-1].omitted_before += dropped->repeats;
        memmove(dropped, dropped + 1, (LEADING_STEP_COUNT - 1) * sizeof *dropped);
        path->count--;
    }
    path->steps[path->count++] = step;
}

heap_path build_path(struct path_search *search, struct arena *arena)
{
    struct object_graph *graph = search->graph;
    struct folded_path folded = {};
    const struct queue_entry *entry = &search->queue[search->reported_count - 1];
    for (uint32_t target_class = read_graph_object(graph, entry->object).class_index; entry;) {
        const struct queue_entry *holder =
            entry->holder_index == NO_INDEX ? nullptr : &search->queue[entry->holder_index];
        const uint32_t holder_class = holder ? read_graph_object(graph, holder->object).class_index : NO_INDEX;
        add_step(&folded, (struct folded_step){holder ? holder->object : ROOT_OBJECT, entry->object, entry->position,
                                               holder_class, target_class, .repeats = 1});
        target_class = holder_class;
        entry = holder;
    }
    heap_path path = {};
    for (size_t i = folded.count; i-- > 0;) {
        const struct folded_step *step = &folded.steps[i];
        struct path_step *added =
            PUSH(arena, path, create_path_step(graph, step->holder, step->position, step->target, arena));
        added->repeats = step->repeats;
        added->omitted_before = step->omitted_before;
    }
    return path;
}

/* Returns how many of `targets` still have no path. */
static size_t search_targets(struct path_search *search, object_list targets, bool prunes_targets, heap_path *paths,
                             struct arena *arena)
{
    uint32_t *is_target = pages_alloc(get_bit_word_count(search->graph->end), sizeof *is_target);
    size_t remaining_count = 0;
    for (size_t i = 0; i < targets.count; i++) {
        if (!paths[i].count) {
            test_and_set_bit(is_target, targets.items[i]);
            remaining_count++;
        }
        if (prunes_targets)
            test_and_set_bit(search->is_pruned, targets.items[i]);
    }
    SCOPED(progress_clear) struct progress progress;
    progress_start(&progress, "Searching from the roots", search->graph->end);
    for (object_id id; remaining_count && (id = reach_next_object(search));) {
        if (search->reported_count % PROGRESS_INTERVAL == 0)
            progress_add(&progress, PROGRESS_INTERVAL);
        for (size_t i = 0; test_bit(is_target, id) && i < targets.count; i++) {
            if (targets.items[i] == id && !paths[i].count) {
                paths[i] = build_path(search, arena);
                remaining_count--;
            }
        }
    }
    pages_free(is_target);
    return remaining_count;
}

heap_path *find_paths(struct object_graph *graph, const struct dominator_tree *tree, object_list targets,
                      enum root_order order, struct arena *arena, struct error *error)
{
    heap_path *paths = ARENA_NEW(arena, heap_path, targets.count + 1);
    /* One target seldom leads to another, and may lead to most of the heap. So the first search stops at each. */
    for (int attempt = 0; attempt < (targets.count > 1 ? 2 : 1); attempt++) {
        SCOPED(path_search_deinit) struct path_search search = {};
        if (!path_search_init(&search, graph, tree, order, error))
            return nullptr;
        if (!search_targets(&search, targets, attempt == 0, paths, arena))
            break;
    }
    return paths;
}

const char *format_path(const struct object_graph *graph, heap_path path, struct arena *arena)
{
    const char *line = nullptr;
    for (size_t i = 0; i < path.count; i++) {
        const struct path_step *step = &path.items[i];
        const struct graph_class *represented = find_represented_class(graph, step->target);
        const char *target = represented ? arena_printf(arena, "class %s", represented->name) : step->object.class_name;
        const bool is_skipped = i >= MAX_FORMATTED_STEP_COUNT / 2 && path.count - i > MAX_FORMATTED_STEP_COUNT / 2;
        if (i == 0)
            line = step->via.kind == VIA_CLASS ? target : arena_printf(arena, "%s: %s", step->via.label, target);
        else if (!is_skipped)
            line = arena_printf(arena, "%s -> %s%s%s%s", line, step->via.name ? step->via.label : "",
                                step->via.name ? ": " : "", target, step->repeats > 1 ? " (repeatedly)" : "");
        else if (i == MAX_FORMATTED_STEP_COUNT / 2)
            line = arena_printf(arena, "%s -> ...", line);
    }
    return line;
}
