#include "extract/native_owners.h"

#include "heap/core_reader.h"
#include "heap/holders.h"
#include "util/text.h"
#include "vm/objects.h"

/* What zlib allocates for a stream with the JDK's parameters. */
static constexpr uint64_t DEFLATER_BYTES = 268000;
static constexpr uint64_t INFLATER_BYTES = 40000;
/* Each path costs its length, so further objects are only counted. */
static constexpr uint64_t MAX_TRACED_COUNT = 100000;

enum owner_kind : uint8_t { OWNER_NONE, OWNER_BUFFER, OWNER_DEFLATER, OWNER_INFLATER, OWNER_KIND_COUNT };

static const char *const class_names[OWNER_KIND_COUNT] = {
    [OWNER_BUFFER] = "java/nio/DirectByteBuffer",
    [OWNER_DEFLATER] = "java/util/zip/Deflater",
    [OWNER_INFLATER] = "java/util/zip/Inflater",
};

struct owner_search {
    struct object_graph *graph;
    struct core_memory *memory;
    struct arena *arena;
    enum owner_kind *kinds;            /* by class index */
    struct map bytes_by_object;        /* of the owners */
    struct string_map index_by_holder; /* 1 + an index into the result */
    struct native_owner unreached[OWNER_KIND_COUNT];
};

/* Returns 0 for a view of another buffer, a mapped file, and a stream that was closed. */
static uint64_t measure_native_bytes(struct vm *vm, enum owner_kind kind, uint64_t object)
{
    if (kind == OWNER_BUFFER)
        return object_reference(vm, object, "cleaner") && !object_reference(vm, object, "fd")
                   ? object_value(vm, object, "capacity").value
                   : 0;
    if (!object_value(vm, object_reference(vm, object, "zsRef"), "address").value)
        return 0;
    return kind == OWNER_DEFLATER ? DEFLATER_BYTES : INFLATER_BYTES;
}

static void collect_owners(void *context, size_t, object_id first, const struct object_batch *batch)
{
    struct owner_search *search = context;
    for (object_id id = first; id < first + batch->count; id++) {
        const struct graph_object object = read_graph_object(search->graph, id);
        const enum owner_kind kind = search->kinds[object.class_index];
        const uint64_t bytes = kind ? measure_native_bytes(search->graph->vm, kind, object.address) : 0;
        if (!bytes)
            continue;
        *map_slot(&search->bytes_by_object, id) = bytes;
        search->unreached[kind].count++;
        search->unreached[kind].bytes += bytes;
    }
}

static struct native_owner *find_group(struct owner_search *search, enum owner_kind kind, heap_path path,
                                       struct arena *scratch)
{
    const char *holder = "other holders, which were not traced";
    if (path.count) {
        const struct holder found = find_holder(search->graph, path, path.count, class_names[kind], scratch);
        holder = found.description ?: "the JDK";
    }
    const char *key = arena_printf(scratch, "%d %s", kind, holder);
    uint64_t *slot = string_map_find(&search->index_by_holder, key);
    if (!slot || !search->memory->owners.count) {
        PUSH(search->arena, search->memory->owners,
             (struct native_owner){class_names[kind], arena_strdup(search->arena, holder),
                                   path.count ? format_path(search->graph, path, search->arena) : nullptr,
                                   .is_estimate = kind != OWNER_BUFFER});
        slot = string_map_slot(&search->index_by_holder, arena_strdup(search->arena, key));
        *slot = search->memory->owners.count;
    }
    return &search->memory->owners.items[*slot - 1];
}

static bool trace_owners(struct owner_search *search, struct error *error)
{
    SCOPED(path_search_deinit) struct path_search paths = {};
    if (!path_search_init(&paths, search->graph, nullptr, PREFER_GLOBAL_ROOTS, error))
        return false;
    uint64_t reached_count = 0;
    for (object_id id; reached_count < search->bytes_by_object.count && (id = reach_next_object(&paths));) {
        const uint64_t *bytes = map_find(&search->bytes_by_object, id);
        if (!bytes)
            continue;
        SCOPED(arena_deinit) struct arena scratch = {};
        const enum owner_kind kind = search->kinds[read_graph_object(search->graph, id).class_index];
        const heap_path path = reached_count++ < MAX_TRACED_COUNT ? build_path(&paths, &scratch) : (heap_path){};
        struct native_owner *group = find_group(search, kind, path, &scratch);
        group->count++;
        group->bytes += *bytes;
        search->unreached[kind].count--;
        search->unreached[kind].bytes -= *bytes;
    }
    return true;
}

static bool search_graph(struct owner_search *search, struct error *error)
{
    const struct object_graph *graph = search->graph;
    search->kinds = ARENA_NEW(search->arena, enum owner_kind, graph->classes.count);
    for (size_t i = 0; i < graph->classes.count; i++)
        for (enum owner_kind kind = OWNER_BUFFER; kind < OWNER_KIND_COUNT; kind++)
            search->kinds[i] =
                is_subclass_of(graph, &graph->classes.items[i], class_names[kind]) ? kind : search->kinds[i];
    visit_objects_in_order(graph, "Finding native memory's owners", collect_owners, search);
    if (search->bytes_by_object.count && !trace_owners(search, error))
        return false;
    for (enum owner_kind kind = OWNER_BUFFER; kind < OWNER_KIND_COUNT; kind++) {
        const struct native_owner *unreached = &search->unreached[kind];
        if (unreached->count)
            PUSH(search->arena, search->memory->owners,
                 (struct native_owner){class_names[kind], .count = unreached->count, .bytes = unreached->bytes,
                                       .is_estimate = kind != OWNER_BUFFER});
    }
    return true;
}

static int compare_owners(const void *first, const void *second)
{
    const struct native_owner *a = first, *b = second;
    return compare_u64(b->bytes, a->bytes) ?: strcmp(a->holder ?: "", b->holder ?: "");
}

void add_native_owners(struct dump *dump, struct core_memory *memory)
{
    struct error error;
    SCOPED(release_object_graph) struct object_graph *graph = read_core_graph(dump->vm, GRAPH_REFERENCES, &error);
    struct owner_search search = {.graph = graph, .memory = memory, .arena = &dump->arena};
    if (!graph || !search_graph(&search, &error))
        report_warning(&dump->diagnostics, "heap-not-analysed", "The owners of native memory are not listed: %s.",
                       error.message);
    SORT(memory->owners, compare_owners);
    map_deinit(&search.bytes_by_object);
    string_map_deinit(&search.index_by_holder);
}
