#include "heap/waste.h"

#include "heap/collections.h"
#include "heap/owners.h"
#include "heap/values.h"
#include "util/bits.h"
#include "util/text.h"

#include <xxhash.h>

constexpr uint32_t MIN_SPARSE_LENGTH = 16;
constexpr uint32_t SPARSE_FRACTION = 4;

enum class_role : uint8_t {
    ROLE_NONE,
    ROLE_STRING,
    ROLE_PRIMITIVE_ARRAY,
    ROLE_REFERENCE_ARRAY,
    ROLE_COLLECTION,
    ROLE_BOX
};

struct waste_sum {
    uint64_t instances, bytes;
    object_id example;
    uint32_t label;
};
typedef LIST(struct waste_sum) waste_sum_list;

/* The copies of each value, by a 64-bit hash of the value. */
struct duplicate_table {
    struct map first_copies; /* from a hash to an id, or to the top bit and an index in `sums` */
    waste_sum_list sums;
};
constexpr uint64_t HAS_DUPLICATES = UINT64_C(1) << 63;

struct waste_search {
    const struct dominator_tree *tree;
    struct field_owners owners;
    enum class_role *roles;                   /* by class index */
    uint32_t *is_counted;                     /* a bit set: the parts of a String or of an empty collection */
    struct waste_sum *sums[WASTE_KIND_COUNT]; /* by label */
    struct duplicate_table duplicates[WASTE_DUPLICATE_ARRAYS + 1];
    bool is_visiting_arrays;
    struct arena arena;
};

static void add_to_sum(struct waste_sum *sum, object_id id, uint32_t label, uint64_t size)
{
    *sum = (struct waste_sum){sum->instances + 1, sum->bytes + size, sum->example ?: id,
                              sum->example ? sum->label : label};
}

static void add_waste(struct waste_search *search, enum waste_kind kind, object_id id, uint64_t size)
{
    const uint32_t label = search->owners.labels[id];
    add_to_sum(&search->sums[kind][label], id, label, size);
}

/* The first copy of a value is no waste. */
static void add_copy(struct waste_search *search, enum waste_kind kind, object_id id, uint64_t hash)
{
    struct duplicate_table *table = &search->duplicates[kind];
    uint64_t *entry = map_slot(&table->first_copies, hash);
    if (!*entry) {
        *entry = id;
        return;
    }
    if (!(*entry & HAS_DUPLICATES)) {
        *entry = HAS_DUPLICATES | table->sums.count;
        PUSH(&search->arena, table->sums, (struct waste_sum){});
    }
    const uint64_t size = get_retained_size(search->tree, id);
    add_to_sum(&table->sums.items[*entry & ~HAS_DUPLICATES], id, search->owners.labels[id], size);
    add_waste(search, kind, id, size);
}

/* Hashes the first `size` bytes of the elements. Returns 0 if they cannot be read. */
static uint64_t hash_elements(struct vm *vm, uint64_t array, uint32_t element_size, uint64_t size, uint64_t seed)
{
    struct reader reader = reader_of(vm->core);
    uint64_t hash = seed;
    for (uint64_t offset = 0; offset < size;) {
        const struct element_run run = read_array_run(vm, &reader, array, element_size, offset / element_size);
        const uint64_t run_size = min_u64(run.count * element_size, size - offset);
        const uint8_t *bytes = run_size ? read_span(&reader, run.address, run_size) : nullptr;
        if (!bytes)
            return 0;
        hash = XXH3_64bits_withSeed(bytes, run_size, hash);
        offset += run_size;
    }
    return hash;
}

static uint64_t measure_elements(const struct vm *vm, uint64_t array, const struct java_class *class)
{
    struct reader reader = reader_of(vm->core);
    return (uint64_t)read_array_length(vm, &reader, array) * class->element_size;
}

/* Returns 0 if the elements cannot be read. */
static uint64_t hash_array(struct vm *vm, uint64_t array)
{
    const struct java_class *class = object_class(vm, array);
    return class && class->is_array
               ? hash_elements(vm, array, class->element_size, measure_elements(vm, array, class), class->address)
               : 0;
}

/* In Java 8 a String may share a StringBuilder's array, of which it uses only the start. */
static void check_string(struct waste_search *search, object_id id, uint64_t address)
{
    struct object_graph *graph = search->tree->graph;
    struct vm *vm = graph->vm;
    const uint64_t reference = object_reference(vm, address, "value"), array = object_current_address(vm, reference);
    test_and_set_bit(search->is_counted, graph->reader->find_object(graph, reference));
    const struct java_class *class = object_class(vm, array);
    uint64_t count;
    uint32_t width;
    if (!class || !class->is_array || !measure_string(vm, address, measure_elements(vm, array, class), &count, &width))
        return;
    const uint64_t hash = hash_elements(vm, array, class->element_size, count * width, width);
    if (hash)
        add_copy(search, WASTE_DUPLICATE_STRINGS, id, hash);
}

static void check_collection(struct waste_search *search, object_id id, uint64_t address)
{
    const struct dominator_tree *tree = search->tree;
    struct java_collection collection;
    if (!read_collection(tree->graph->vm, address, 0, &collection, &search->arena) || collection.size.value)
        return;
    test_and_set_bit(search->is_counted, id);
    /* A set and the map inside it are one collection.  */
    const object_id parent = tree->dominators[id];
    if (parent > ROOT_OBJECT && search->roles[read_graph_object(tree->graph, parent).class_index] == ROLE_COLLECTION &&
        read_collection(tree->graph->vm, read_graph_object(tree->graph, parent).address, 0, &collection,
                        &search->arena) &&
        !collection.size.value)
        return;
    add_waste(search, WASTE_EMPTY_COLLECTIONS, id, get_retained_size(tree, id));
}

static void check_reference_array(struct waste_search *search, object_id id, const struct heap_object *object)
{
    const struct object_graph *graph = search->tree->graph;
    const uint32_t length =
        object->size >= MIN_SPARSE_LENGTH * sizeof(uint32_t) ? read_graph_object(graph, id).array_length : 0;
    if (length < MIN_SPARSE_LENGTH || test_bit(search->is_counted, search->tree->dominators[id]))
        return;
    uint64_t used_count = 0;
    const object_id class_object = graph->classes.items[object->class_index].class_object;
    for (struct reference_iterator references = {graph, .holder = id};
         used_count * SPARSE_FRACTION < length && next_reference(&references);)
        used_count += references.target != class_object;
    const uint64_t reference_size = object->size / length >= 8 ? 8 : 4;
    if (used_count * SPARSE_FRACTION < length)
        add_waste(search, WASTE_SPARSE_COLLECTIONS, id, (length - used_count) * reference_size);
}

/* Arrays come in a second pass, when it is known which belong to a String or to an empty collection. */
static void check_batch(void *context, size_t, object_id first, const struct object_batch *batch)
{
    struct waste_search *search = context;
    for (uint32_t i = 0; i < batch->count; i++) {
        const object_id id = first + i;
        const struct heap_object *object = &batch->items[i];
        const enum class_role role = search->roles[object->class_index];
        const bool is_array = role == ROLE_PRIMITIVE_ARRAY || role == ROLE_REFERENCE_ARRAY;
        if (is_array != search->is_visiting_arrays || search->owners.labels[id] == LABEL_UNREACHABLE)
            continue;
        const uint64_t hash = role == ROLE_PRIMITIVE_ARRAY && !test_bit(search->is_counted, id)
                                  ? hash_array(search->tree->graph->vm, object->address)
                                  : 0;
        if (role == ROLE_STRING)
            check_string(search, id, object->address);
        else if (role == ROLE_COLLECTION)
            check_collection(search, id, object->address);
        else if (role == ROLE_BOX)
            add_waste(search, WASTE_BOXING, id, object->size);
        else if (role == ROLE_REFERENCE_ARRAY)
            check_reference_array(search, id, object);
        else if (hash)
            add_copy(search, WASTE_DUPLICATE_ARRAYS, id, hash);
    }
}

static enum class_role get_class_role(const struct object_graph *graph, const struct graph_class *class)
{
    if (class->holds_references)
        return ROLE_REFERENCE_ARRAY;
    if (is_box_class(class->name))
        return ROLE_BOX;
    if (!graph->vm || !class->totals.instances)
        return ROLE_NONE;
    if (class->is_array)
        return ROLE_PRIMITIVE_ARRAY;
    if (string_equals(class->name, "java/lang/String"))
        return ROLE_STRING;
    /* An application's subclass may hold anything in fields of its own. */
    return starts_with(class->name, "java/") && is_collection_class(graph->vm, class_at(graph->vm, class->address))
               ? ROLE_COLLECTION
               : ROLE_NONE;
}

static int compare_sums(const void *a, const void *b)
{
    const struct waste_sum *first = a, *second = b;
    return compare_u64(second->bytes, first->bytes) ?: compare_u64(first->example, second->example);
}

static struct waste_row describe_sum(const struct waste_search *search, const struct waste_sum *sum, bool shows_value,
                                     struct arena *arena)
{
    const struct object_graph *graph = search->tree->graph;
    const struct object_description example = describe_object(graph, sum->example, arena);
    constexpr size_t MAX_VALUE_LENGTH = 80;
    return (struct waste_row){
        sum->label >= FIRST_LABEL ? search->owners.names.items[sum->label - FIRST_LABEL] : nullptr, sum->instances,
        sum->bytes, example,
        shows_value ? format_simple_object(graph->vm, example.address, MAX_VALUE_LENGTH, arena) : nullptr};
}

static struct waste_category summarize_category(const struct waste_search *search, enum waste_kind kind,
                                                struct waste_options options, struct arena *arena)
{
    struct waste_category category = {.kind = kind};
    waste_sum_list sums = {search->sums[kind], FIRST_LABEL + search->owners.names.count};
    SORT(sums, compare_sums);
    FOR_EACH(sum, sums) {
        category.instances += sum->instances;
        category.wasted_bytes += sum->bytes;
        if (sum->instances && category.owners.count < options.max_row_count)
            PUSH(arena, category.owners, describe_sum(search, sum, false, arena));
    }
    sums = kind <= WASTE_DUPLICATE_ARRAYS ? search->duplicates[kind].sums : (waste_sum_list){};
    SORT(sums, compare_sums);
    for (size_t i = 0; i < min_u64(sums.count, options.max_row_count); i++)
        PUSH(arena, category.values, describe_sum(search, &sums.items[i], options.include_sensitive, arena));
    return category;
}

struct heap_waste find_waste(const struct dominator_tree *tree, struct waste_options options, struct arena *arena)
{
    const struct object_graph *graph = tree->graph;
    struct waste_search search = {tree, .owners = find_field_owners(tree, graph->vm, arena)};

    propagate_labels(tree, search.owners.labels);
    search.roles = ARENA_NEW(&search.arena, enum class_role, graph->classes.count);
    search.is_counted = ARENA_NEW(&search.arena, uint32_t, get_bit_word_count(graph->end));
    for (size_t i = 0; i < graph->classes.count; i++)
        search.roles[i] = get_class_role(graph, &graph->classes.items[i]);
    for (size_t kind = 0; kind < WASTE_KIND_COUNT; kind++)
        search.sums[kind] = ARENA_NEW(&search.arena, struct waste_sum, FIRST_LABEL + search.owners.names.count);
    visit_objects_in_order(graph, "Checking strings and collections", check_batch, &search);
    search.is_visiting_arrays = true;
    visit_objects_in_order(graph, "Checking arrays", check_batch, &search);
    struct heap_waste waste = {graph->is_complete, graph->vm, .live_bytes = get_retained_size(tree, ROOT_OBJECT)};
    for (enum waste_kind kind = graph->vm ? 0 : WASTE_SPARSE_COLLECTIONS; kind < WASTE_KIND_COUNT; kind++)
        waste.wasted_bytes +=
            PUSH(arena, waste.categories, summarize_category(&search, kind, options, arena))->wasted_bytes;
    for (size_t kind = 0; kind < COUNT_OF(search.duplicates); kind++)
        map_deinit(&search.duplicates[kind].first_copies);
    arena_deinit(&search.arena);
    return waste;
}

static const struct member row_members[] = {
    MAP_STRING("owner", waste_row, owner),
    MAP_UINT64("instances", waste_row, instances),
    MAP_UINT64("wasted_bytes", waste_row, wasted_bytes),
    MAP_VALUE("example", waste_row, example, &object_description_mapping),
    MAP_STRING("value", waste_row, value),
    {},
};
static const struct mapping row_mapping = {OBJECT_MAPPING(waste_row, row_members)};

static const struct mapping kind_mapping = {ENUM_MAPPING(waste_kind, "duplicate-strings", "duplicate-arrays",
                                                         "empty-collections", "sparse-collections", "boxing")};
static const struct member category_members[] = {
    MAP_VALUE("kind", waste_category, kind, &kind_mapping),   MAP_UINT64("instances", waste_category, instances),
    MAP_UINT64("wasted_bytes", waste_category, wasted_bytes), MAP_LIST("owners", waste_category, owners, &row_mapping),
    MAP_LIST("values", waste_category, values, &row_mapping), {},
};
static const struct mapping category_mapping = {OBJECT_MAPPING(waste_category, category_members)};

static const struct member waste_members[] = {
    MAP_BOOLEAN("complete", heap_waste, is_complete),
    MAP_BOOLEAN("has_values", heap_waste, has_values),
    MAP_UINT64("live_bytes", heap_waste, live_bytes),
    MAP_UINT64("wasted_bytes", heap_waste, wasted_bytes),
    MAP_LIST("categories", heap_waste, categories, &category_mapping),
    {},
};
const struct mapping heap_waste_mapping = {OBJECT_MAPPING(heap_waste, waste_members)};
