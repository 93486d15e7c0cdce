/*
 * An object's positions are its recorded references, then its class, and then, for a loader, the classes that it
 * defined. The last two are left out for the loaders that are never unloaded, whose classes are roots.
 */
#include "heap/phd_reader.h"

#include "heap/edge_buffer.h"
#include "phd/records.h"
#include "util/parallel.h"
#include "util/text.h"

#include <inttypes.h>

constexpr uint32_t CHUNK_OBJECT_COUNT = 1 << 16;
constexpr uint64_t OBJECT_ALIGNMENT = 8;
static_assert(CHUNK_OBJECT_COUNT % PHD_CHECKPOINT_INTERVAL == 0);

struct class_layout {
    uint64_t class_object;    /* the address of the Class object, or 0 if that is a root */
    uint32_t fixed_size;      /* of an instance, or of an array's header */
    uint32_t element_size;    /* 0 for an instance */
    uint32_t min_weak_count;  /* with this many references, the first is the referent of a Reference; else 0 */
    bool has_defined_classes; /* some instance has */
};

struct phd_graph {
    struct object_graph graph; /* first, so that the reader's functions find the rest */
    struct phd *phd;
    struct class_layout *layouts; /* by class index */
    LIST(address_list) defined_classes;
    struct map loader_indexes; /* from a loader's address to its index in `defined_classes` */
};

static const struct phd_graph *get_phd_graph(const struct object_graph *graph)
{
    return (const struct phd_graph *)graph;
}

static inline object_id find_object(const struct object_graph *graph, uint64_t address)
{
    const uint32_t index = find_phd_object(get_phd_graph(graph)->phd, address);
    return index == PHD_NO_OBJECT ? NO_OBJECT : index + FIRST_OBJECT;
}

ALWAYS_INLINE void prefetch_address(const struct object_graph *graph, uint64_t address)
{
    __builtin_prefetch(find_phd_block(get_phd_graph(graph)->phd, address));
}

static struct phd_record read_record(const struct phd_graph *source, object_id id)
{
    struct phd_cursor cursor = seek_phd_record(source->phd, id - FIRST_OBJECT);
    struct phd_record record = {};
    read_phd_record(source->phd, &cursor, &record);
    return record;
}

static inline uint64_t get_record_size(const struct phd_graph *source, const struct phd_record *record)
{
    const struct class_layout *layout = &source->layouts[record->class_index];
    const uint64_t size = layout->fixed_size + (uint64_t)record->array_length * layout->element_size;
    return round_up(max_u64(record->array_size ?: size, MIN_OBJECT_SIZE), OBJECT_ALIGNMENT);
}

static struct graph_object read_object(const struct object_graph *graph, object_id id)
{
    const struct phd_record record = read_record(get_phd_graph(graph), id);
    return (struct graph_object){record.address, get_record_size(get_phd_graph(graph), &record), record.class_index,
                                 record.array_length};
}

struct position_range {
    uint32_t first, end;
    const uint64_t *defined_classes;
};

ALWAYS_INLINE struct position_range get_positions(const struct phd_graph *source, const struct phd_record *record)
{
    const struct class_layout *layout = &source->layouts[record->class_index];
    struct position_range range = {
        .first = layout->min_weak_count && record->reference_count >= layout->min_weak_count,
        .end = (uint32_t)min_u64(record->reference_count, INT32_MAX) + (layout->class_object != 0),
    };
    const uint64_t *index = layout->has_defined_classes ? map_find(&source->loader_indexes, record->address) : nullptr;
    if (UNLIKELY(index)) {
        const address_list *classes = &source->defined_classes.items[*index];
        range.end = (uint32_t)(min_u64(record->reference_count, INT32_MAX) + 1 + classes->count);
        range.defined_classes = classes->items;
    }
    return range;
}

ALWAYS_INLINE uint64_t read_target(const struct phd_graph *source, const struct phd_record *record,
                                   const struct position_range *range, uint32_t position)
{
    if (position < record->reference_count)
        return read_phd_reference(source->phd, record, position);
    if (position > record->reference_count && range->defined_classes)
        return range->defined_classes[position - record->reference_count - 1];
    return source->layouts[record->class_index].class_object;
}

MULTIVERSIONED static void flush_edges(const struct object_graph *graph, struct edge_buffer *buffer, size_t count,
                                       struct graph_visitor visitor, size_t worker)
{
    visit_buffered_edges(graph, buffer, count, find_object, visitor, worker);
}

static void visit_chunk(const struct object_graph *graph, size_t chunk, struct graph_visitor visitor, size_t worker)
{
    const struct phd_graph *source = get_phd_graph(graph);
    const struct graph_chunk objects = graph->chunks.items[chunk];
    struct phd_cursor cursor = seek_phd_record(source->phd, objects.first - FIRST_OBJECT);
    struct phd_record record = {};
    struct object_batch batch;
    struct edge_buffer buffer;
    size_t count = 0;
    for (object_id first = objects.first; first < objects.end; first += (uint32_t)batch.count) {
        batch.count = min_u64(objects.end - first, OBJECT_BATCH_SIZE);
        for (uint32_t i = 0; i < batch.count; i++) {
            read_phd_record(source->phd, &cursor, &record);
            batch.items[i] = (struct heap_object){record.address, get_record_size(source, &record), record.class_index};
            if (!visitor.visit_edges)
                continue;
            const struct position_range range = get_positions(source, &record);
            for (uint32_t position = range.first; position < range.end; position++) {
                buffer.edges[count].source = first + i;
                buffer.addresses[count] = read_target(source, &record, &range, position);
                prefetch_address(graph, buffer.addresses[count++]);
                if (count == EDGE_BUFFER_SIZE) {
                    flush_edges(graph, &buffer, count, visitor, worker);
                    count = 0;
                }
            }
        }
        if (visitor.visit_objects)
            visitor.visit_objects(visitor.context, worker, first, &batch);
    }
    if (count)
        flush_edges(graph, &buffer, count, visitor, worker);
}

static void read_holder_references(const struct object_graph *graph, object_id holder, uint32_t first,
                                   struct reference_batch *batch)
{
    const struct phd_graph *source = get_phd_graph(graph);
    const struct phd_record record = read_record(source, holder);
    const struct position_range range = get_positions(source, &record);
    batch->holder_class = record.class_index;
    batch->end = range.end;
    batch->count = 0;
    for (uint32_t i = (uint32_t)max_u64(first, range.first); i < min_u64(first + REFERENCE_BATCH_SIZE, range.end);
         i++) {
        batch->positions[batch->count] = i;
        batch->targets[batch->count] = find_object(graph, read_target(source, &record, &range, i));
        batch->count += batch->targets[batch->count] != NO_OBJECT;
    }
}

static void read_references(const struct object_graph *graph, const object_id *holders, size_t count, uint32_t first,
                            struct reference_batch *batches_ret)
{
    for (size_t i = 0; i < count; i++)
        read_holder_references(graph, holders[i], first, &batches_ret[i]);
}

static struct reference_info describe_reference(struct object_graph *graph, object_id holder, uint32_t position)
{
    struct reference_info info = {VIA_CLASS, .is_certain = true, .index = NO_INDEX};
    if (holder == ROOT_OBJECT) {
        const size_t first_thread = graph->roots.count - graph->threads.count;
        if (position >= first_thread) {
            info.kind = VIA_THREAD;
            info.thread = &graph->threads.items[position - first_thread];
        } else if (!find_represented_class(graph, graph->roots.items[position].target)) {
            info.kind = VIA_LOADER;
        }
        return info;
    }
    const struct phd_graph *source = get_phd_graph(graph);
    const struct phd_record record = read_record(source, holder);
    if (position >= record.reference_count)
        return info;
    const struct graph_class *represented = find_represented_class(graph, holder);
    const object_id target = find_object(graph, read_phd_reference(source->phd, &record, position));
    if (!represented)
        info.kind = graph->classes.items[record.class_index].is_array ? VIA_ELEMENT : VIA_FIELD;
    else if (!find_represented_class(graph, target))
        info.kind = target == represented->loader_object ? VIA_LOADER : VIA_STATIC;
    return info;
}

static void release(struct object_graph *graph)
{
    struct phd_graph *source = (struct phd_graph *)graph;
    phd_deinit(source->phd);
    map_deinit(&source->loader_indexes);
}

static const struct graph_reader phd_reader = {
    visit_chunk, find_object, read_object, read_references, describe_reference, release,
};

static uint32_t find_class_index(const struct phd *phd, uint64_t address)
{
    const uint64_t *index = address ? map_find(&phd->class_indexes[PHD_INSTANCE_CLASS], address) : nullptr;
    return index ? (uint32_t)*index : NO_INDEX;
}

static void add_classes(struct phd_graph *source)
{
    struct object_graph *graph = &source->graph;
    FOR_EACH(record, source->phd->classes) {
        const object_id object = record->name ? record->object_index + FIRST_OBJECT : NO_OBJECT;
        if (object)
            *map_slot(&graph->class_indexes, object) = graph->classes.count;
        PUSH(&graph->arena, graph->classes,
             (struct graph_class){
                 .name = record->name ?: arena_printf(&graph->arena, "<class 0x%" PRIx64 ">", record->address),
                 .address = object ? record->address : 0,
                 .class_object = object,
                 .super_index = find_class_index(source->phd, record->super_address),
                 .is_permanent = true,
             });
    }
}

/* The JVM writes the loader as a class's first reference. Java 6 wrote it last. */
static object_id find_loader(const struct phd_graph *source, object_id class_object)
{
    const struct object_graph *graph = &source->graph;
    const struct phd_record record = read_record(source, class_object);
    const uint32_t positions[] = {0, record.reference_count - 1};
    for (size_t i = 0; record.reference_count && i < COUNT_OF(positions); i++) {
        const object_id target = find_object(graph, read_phd_reference(source->phd, &record, positions[i]));
        if (target && is_subclass_of(graph, get_object_class(graph, target), "java/lang/ClassLoader"))
            return target;
    }
    return NO_OBJECT;
}

static bool is_bootstrap_loader(const char *name)
{
    return string_equals(name, "com/ibm/oti/vm/BootstrapClassLoader") ||
           string_equals(name, "jdk/internal/loader/ClassLoaders$BootClassLoader");
}

static void add_root(struct object_graph *graph, object_id target)
{
    PUSH(&graph->arena, graph->roots, (struct graph_root){target, (uint32_t)graph->roots.count});
}

static void assign_loader(struct phd_graph *source, struct graph_class *class, struct map *permanent_loaders)
{
    struct object_graph *graph = &source->graph;
    class->loader_object = find_loader(source, class->class_object);
    if (class->loader_object) {
        const struct graph_object loader = read_object(graph, class->loader_object);
        const char *name = graph->classes.items[loader.class_index].name;
        class->loader_address = loader.address;
        class->loader_name = is_bootstrap_loader(name) ? "<bootstrap>" : name;
        class->is_permanent = is_bootstrap_loader(name) || starts_with(name, "sun/misc/Launcher$") ||
                              starts_with(name, "jdk/internal/loader/ClassLoaders$");
        source->layouts[loader.class_index].has_defined_classes |= !class->is_permanent;
    }
    if (class->is_permanent) {
        add_root(graph, class->class_object);
        if (class->loader_object && map_add(permanent_loaders, class->loader_object))
            add_root(graph, class->loader_object);
        return;
    }
    if (!map_find(&source->loader_indexes, class->loader_address)) {
        *map_slot(&source->loader_indexes, class->loader_address) = source->defined_classes.count;
        PUSH(&graph->arena, source->defined_classes, (address_list){});
    }
    const uint64_t index = *map_slot(&source->loader_indexes, class->loader_address);
    PUSH(&graph->arena, source->defined_classes.items[index], class->address);
}

/* Only a compressed reference or header makes an instance size that is no multiple of 8. */
static uint32_t infer_reference_size(const struct phd *phd)
{
    FOR_EACH(class, phd->classes)
        if (class->name && class->name[0] != '[' && class->instance_size % 8)
            return 4;
    return phd->header.word_size;
}

/* Null references are not recorded, so a subclass's only reference may be a field of its own. */
static uint32_t get_min_weak_count(const struct object_graph *graph, const struct graph_class *class)
{
    if (!is_subclass_of(graph, class, "java/lang/ref/Reference"))
        return 0;
    return starts_with(class->name, "java/lang/ref/") ? 1 : 2;
}

static void define_layouts(struct phd_graph *source)
{
    static const struct {
        const char *name;
        uint32_t element_size;
    } primitives[PHD_CLASS_OF_CLASSES] = {{"[Z", 1}, {"[C", 2}, {"[F", 4}, {"[D", 8},
                                          {"[B", 1}, {"[S", 2}, {"[I", 4}, {"[J", 8}};
    struct object_graph *graph = &source->graph;
    const struct phd *phd = source->phd;
    const uint32_t reference_size = infer_reference_size(phd);
    const uint32_t array_header_size = phd->header.has_short_hashes ? 16 : 2 * reference_size;
    struct graph_class class_of_classes = {"java/lang/Class", .super_index = NO_INDEX, .is_permanent = true};
    uint32_t class_object_size = 0;
    for (size_t i = 0; i < phd->classes.count; i++) {
        if (string_equals(phd->classes.items[i].name, class_of_classes.name)) {
            class_of_classes = graph->classes.items[i];
            class_object_size = phd->classes.items[i].instance_size;
        }
    }
    for (size_t i = 0; i < phd->classes.count; i++) {
        const struct phd_class *record = &phd->classes.items[i];
        struct graph_class *class = &graph->classes.items[i];
        struct class_layout *layout = &source->layouts[i];
        const struct graph_class *component = class;
        if (i == PHD_CLASS_OF_CLASSES) {
            *class = class_of_classes;
            layout->fixed_size = class_object_size;
        } else if (record->kind == PHD_INSTANCE_CLASS) {
            layout->fixed_size = record->instance_size;
            layout->min_weak_count = get_min_weak_count(graph, class);
        } else {
            const uint32_t index = find_class_index(phd, record->address);
            const bool is_primitive = i < PHD_CLASS_OF_CLASSES;
            component = is_primitive ? &class_of_classes : index == NO_INDEX ? class : &graph->classes.items[index];
            const char *name = component->name;
            *class = (struct graph_class){
                .name = is_primitive     ? primitives[i].name
                        : name[0] == '[' ? arena_printf(&graph->arena, "[%s", name)
                                         : arena_printf(&graph->arena, "[L%s;", name),
                .loader_name = component->loader_name,
                .loader_address = component->loader_address,
                .loader_object = component->loader_object,
                .super_index = NO_INDEX,
                .is_array = true,
                .holds_references = !is_primitive,
                .is_permanent = component->is_permanent,
            };
            layout->fixed_size = array_header_size;
            layout->element_size = is_primitive ? primitives[i].element_size : reference_size;
        }
        layout->class_object = component->is_permanent ? 0 : component->address;
    }
}

struct class_counter {
    size_t class_count;
    struct object_totals *totals[MAX_WORKER_COUNT];
};

static void count_objects(void *context, size_t worker, object_id, const struct object_batch *batch)
{
    struct class_counter *counter = context;
    if (!counter->totals[worker])
        counter->totals[worker] = xcalloc(counter->class_count, sizeof(struct object_totals));
    for (size_t i = 0; i < batch->count; i++)
        add_totals(&counter->totals[worker][batch->items[i].class_index],
                   (struct object_totals){1, batch->items[i].size});
}

static void count_classes(struct object_graph *graph)
{
    struct class_counter counter = {.class_count = graph->classes.count};
    visit_graph(graph, "Counting objects", (struct graph_visitor){count_objects, .context = &counter});
    for (size_t worker = 0; worker < MAX_WORKER_COUNT; worker++) {
        for (size_t i = 0; counter.totals[worker] && i < counter.class_count; i++) {
            add_totals(&graph->classes.items[i].totals, counter.totals[worker][i]);
            add_totals(&graph->totals, counter.totals[worker][i]);
        }
        free(counter.totals[worker]);
    }
}

struct object_graph *read_phd_graph(const uint8_t *bytes, size_t size, struct diagnostics *diagnostics,
                                    struct error *error)
{
    struct phd_graph *source = xcalloc(1, sizeof *source);
    struct object_graph *graph = &source->graph;
    *graph = (struct object_graph){&phd_reader, .diagnostics = diagnostics, .infers_roots = true};
    source->phd = ARENA_NEW(&graph->arena, struct phd, 1);
    if (!phd_init(source->phd, bytes, size, diagnostics, error)) {
        release_object_graph(&graph);
        return nullptr;
    }
    graph->is_complete = source->phd->is_complete;
    graph->end = FIRST_OBJECT + source->phd->object_count;
    for (uint64_t first = FIRST_OBJECT; first < graph->end; first += CHUNK_OBJECT_COUNT)
        PUSH(&graph->arena, graph->chunks,
             (struct graph_chunk){(object_id)first, (object_id)min_u64(first + CHUNK_OBJECT_COUNT, graph->end)});
    source->layouts = ARENA_NEW(&graph->arena, struct class_layout, source->phd->classes.count);
    add_classes(source);
    SCOPED(map_deinit) struct map permanent_loaders = {};
    FOR_EACH(class, graph->classes)
        if (class->class_object)
            assign_loader(source, class, &permanent_loaders);
    define_layouts(source);
    count_classes(graph);
    return graph;
}

static object_id find_thread_object(const struct object_graph *graph, const struct j9t_java_thread *thread)
{
    const object_id id = thread->object.known ? find_object(graph, thread->object.value) : NO_OBJECT;
    return id && is_subclass_of(graph, get_object_class(graph, id), "java/lang/Thread") ? id : NO_OBJECT;
}

void add_phd_threads(struct object_graph *graph, struct j9t_thread_dump *const *dumps, size_t dump_count)
{
    j9t_java_threads best = {};
    size_t max_match_count = 0;
    for (size_t i = 0; i < dump_count; i++) {
        size_t match_count = 0;
        FOR_EACH(thread, dumps[i]->threads)
            match_count += find_thread_object(graph, *thread) != NO_OBJECT;
        if (match_count > max_match_count) {
            max_match_count = match_count;
            best = dumps[i]->threads;
        }
    }
    FOR_EACH(thread, best) {
        const object_id id = find_thread_object(graph, *thread);
        if (id) {
            add_root(graph, id);
            PUSH(&graph->arena, graph->threads, (struct graph_thread){id, (*thread)->name, (*thread)->stack->frames});
        }
    }
}
