#include "heap/collections.h"

#include "util/text.h"
#include "vm/containers.h"

constexpr size_t MAX_WRAPPER_DEPTH = 8;
constexpr size_t MAX_TREE_DEPTH = 128;

enum collection_form : uint8_t {
    FORM_ARRAY,      /* the first `size` elements of an array, or all of it */
    FORM_RING,       /* the non-null elements of an array, from the index in `start` on */
    FORM_PAIRS,      /* an array of keys and values in turn */
    FORM_CHAIN,      /* linked nodes; those that have no item are skipped, unless `size` counts them */
    FORM_HASH_TABLE, /* an array of chains */
    FORM_TREE,
    FORM_SKIP_LIST, /* the chain from the node of an index; its head and its markers have no key */
    FORM_WRAPPER,   /* another collection */
    FORM_KEY_SET,   /* the keys of a map */
};

/* The members after `form` name fields. A subclass comes before its superclass. */
static const struct collection_layout {
    const char *class_name;
    enum collection_form form;
    const char *data, *size, *start, *next, *key, *value;
} layouts[] = {
    {"java/util/ArrayList", FORM_ARRAY, "elementData", .size = "size"},
    {"java/util/Vector", FORM_ARRAY, "elementData", .size = "elementCount"},
    {"java/util/PriorityQueue", FORM_ARRAY, "queue", .size = "size"},
    {"java/util/concurrent/PriorityBlockingQueue", FORM_ARRAY, "queue", .size = "size"},
    {"java/util/concurrent/ScheduledThreadPoolExecutor$DelayedWorkQueue", FORM_ARRAY, "queue", .size = "size"},
    {"java/util/concurrent/CopyOnWriteArrayList", FORM_ARRAY, .data = "array"},
    {"java/util/Arrays$ArrayList", FORM_ARRAY, .data = "a"},
    {"java/util/ImmutableCollections$ListN", FORM_ARRAY, .data = "elements"},
    {"java/util/ImmutableCollections$SetN", FORM_RING, "elements", .size = "size"},
    {"java/util/ArrayDeque", FORM_RING, "elements", .start = "head"},
    {"java/util/concurrent/ArrayBlockingQueue", FORM_RING, "items", "count", .start = "takeIndex"},
    {"java/util/IdentityHashMap", FORM_PAIRS, "table", .size = "size"},
    {"java/util/ImmutableCollections$MapN", FORM_PAIRS, "table", .size = "size"},
    {"java/util/LinkedList", FORM_CHAIN, "first", "size", .next = "next", .value = "item"},
    {"java/util/concurrent/LinkedBlockingQueue", FORM_CHAIN, "head", .next = "next", .value = "item"},
    {"java/util/concurrent/LinkedBlockingDeque", FORM_CHAIN, "first", "count", .next = "next", .value = "item"},
    {"java/util/concurrent/ConcurrentLinkedQueue", FORM_CHAIN, "head", .next = "next", .value = "item"},
    {"java/util/concurrent/ConcurrentLinkedDeque", FORM_CHAIN, "head", .next = "next", .value = "item"},
    {"java/util/LinkedHashMap", FORM_CHAIN, "head", "size", .next = "after", .key = "key", .value = "value"},
    {"java/util/HashMap", FORM_HASH_TABLE, "table", "size", .next = "next", .key = "key", .value = "value"},
    {"java/util/Hashtable", FORM_HASH_TABLE, "table", "count", .next = "next", .key = "key", .value = "value"},
    {"java/util/WeakHashMap", FORM_HASH_TABLE, "table", "size", .next = "next", .key = "referent", .value = "value"},
    {"java/util/concurrent/ConcurrentHashMap", FORM_HASH_TABLE, "table", .next = "next", .key = "key", .value = "val"},
    {"java/lang/ThreadLocal$ThreadLocalMap", FORM_HASH_TABLE, "table", "size", .key = "referent", .value = "value"},
    {"java/util/TreeMap", FORM_TREE, "root", "size", .key = "key", .value = "value"},
    {"java/util/concurrent/ConcurrentSkipListMap", FORM_SKIP_LIST, "head", .next = "next", .key = "key",
     .value = "val"},
    {"java/util/HashSet", FORM_KEY_SET, .data = "map"},
    {"java/util/TreeSet", FORM_KEY_SET, .data = "m"},
    {"java/util/concurrent/ConcurrentSkipListSet", FORM_KEY_SET, .data = "m"},
    {"java/util/Collections$SetFromMap", FORM_KEY_SET, .data = "m"},
    {"java/util/concurrent/ConcurrentHashMap$KeySetView", FORM_KEY_SET, .data = "map"},
    {"java/util/concurrent/CopyOnWriteArraySet", FORM_WRAPPER, .data = "al"},
    {"java/util/Collections$UnmodifiableCollection", FORM_WRAPPER, .data = "c"},
    {"java/util/Collections$SynchronizedCollection", FORM_WRAPPER, .data = "c"},
    {"java/util/Collections$UnmodifiableMap", FORM_WRAPPER, .data = "m"},
    {"java/util/Collections$SynchronizedMap", FORM_WRAPPER, .data = "m"},
};
/* From Java 9 on, Properties extends Hashtable but keeps its entries in another map. */
static const struct collection_layout properties_layout = {"java/util/Properties", FORM_WRAPPER, .data = "map"};

static const struct collection_layout *find_layout(struct vm *vm, const struct java_class *class)
{
    if (!class || class->is_array)
        return nullptr;
    if (class_extends(vm, class, properties_layout.class_name) && find_field(instance_fields(vm, class), "map"))
        return &properties_layout;
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (class_extends(vm, class, layouts[i].class_name))
            return find_field(instance_fields(vm, class), layouts[i].data) ? &layouts[i] : nullptr;
    return nullptr;
}

bool is_collection_class(struct vm *vm, const struct java_class *class)
{
    return find_layout(vm, class);
}

uint64_t read_array_element(const struct vm *vm, uint64_t array, uint64_t index)
{
    struct reader reader = reader_of(vm->core);
    const struct element_run run =
        read_array_run(vm, &reader, object_current_address(vm, array), vm->objects.reference_size, index);
    return run.count ? read_reference(vm, &reader, run.address) : 0;
}

struct collection_reader {
    struct vm *vm;
    const struct collection_layout *layout;
    struct java_collection *collection;
    uint64_t max_count, count;
    struct arena *arena;
};

/* A collection that records no size is read to its end, to count it. */
static bool should_continue(const struct collection_reader *reader)
{
    return reader->count < reader->max_count || !reader->collection->size.known;
}

static void add_entry(struct collection_reader *reader, uint64_t key, uint64_t value)
{
    if (reader->count++ < reader->max_count)
        PUSH(reader->arena, reader->collection->entries, (struct collection_entry){key, value});
}

static void add_node(struct collection_reader *reader, uint64_t node)
{
    const struct collection_layout *layout = reader->layout;
    const uint64_t key = layout->key ? object_reference(reader->vm, node, layout->key) : 0;
    uint64_t value = object_reference(reader->vm, node, layout->value);
    if (layout->form == FORM_SKIP_LIST) /* Java 8 names the field `value` */
        value = key ? value ?: object_reference(reader->vm, node, "value") : 0;
    if (value || layout->size)
        add_entry(reader, key, value);
}

static void read_chain(struct collection_reader *reader, uint64_t node)
{
    struct reader memory = reader_of(reader->vm->core);
    for (struct loop_guard guard = {}; should_continue(reader) && has_next_node(&guard, &memory, node);
         node = reader->layout->next ? object_reference(reader->vm, node, reader->layout->next) : 0)
        add_node(reader, node);
}

static void read_tree(struct collection_reader *reader, uint64_t node)
{
    uint64_t ancestors[MAX_TREE_DEPTH];
    for (size_t depth = 0; (node || depth) && reader->count < reader->max_count;) {
        if (node && depth < MAX_TREE_DEPTH) {
            ancestors[depth++] = node;
            node = object_reference(reader->vm, node, "left");
        } else {
            add_node(reader, ancestors[--depth]);
            node = object_reference(reader->vm, ancestors[depth], "right");
        }
    }
}

static void read_slots(struct collection_reader *reader, uint64_t object, uint64_t array)
{
    struct vm *vm = reader->vm;
    const struct collection_layout *layout = reader->layout;
    const struct java_class *class = object_class(vm, array);
    struct reader memory = reader_of(vm->core);
    uint64_t length =
        class && class->holds_references ? read_array_length(vm, &memory, object_current_address(vm, array)) : 0;
    if (layout->form == FORM_ARRAY) {
        length = min_u64(length, layout->size ? reader->collection->size.value : length);
        reader->collection->size = J9T_KNOWN(length);
    }
    const uint64_t start = layout->start ? object_value(vm, object, layout->start).value : 0;
    for (uint64_t i = 0; i < length && should_continue(reader); i++) {
        const uint64_t element = read_array_element(vm, array, (start + i) % length);
        if (layout->form == FORM_HASH_TABLE) /* a ConcurrentHashMap's tree bin keeps its chain in `first` */
            read_chain(reader, element ? object_reference(vm, element, "first") ?: element : 0);
        else if (layout->form == FORM_PAIRS && i % 2 == 0 && element)
            add_entry(reader, element, read_array_element(vm, array, i + 1));
        else if (layout->form == FORM_ARRAY || (layout->form == FORM_RING && element))
            add_entry(reader, 0, element);
    }
}

bool read_collection(struct vm *vm, uint64_t object, uint64_t max_count, struct java_collection *collection_ret,
                     struct arena *arena)
{
    const struct collection_layout *layout = find_layout(vm, object_class(vm, object));
    bool is_key_set = false;
    for (size_t depth = 0; layout && layout->form >= FORM_WRAPPER; depth++) {
        is_key_set |= layout->form == FORM_KEY_SET;
        object = object_reference(vm, object, layout->data);
        layout = depth < MAX_WRAPPER_DEPTH ? find_layout(vm, object_class(vm, object)) : nullptr;
    }
    if (!layout)
        return false;
    *collection_ret = (struct java_collection){
        .is_map = (layout->key || layout->form == FORM_PAIRS) && !is_key_set,
        .size = layout->size ? object_value(vm, object, layout->size) : (struct j9t_number){},
    };
    struct collection_reader reader = {vm, layout, collection_ret, max_count, 0, arena};
    const uint64_t data = object_reference(vm, object, layout->data);
    if (layout->form == FORM_CHAIN)
        read_chain(&reader, data);
    else if (layout->form == FORM_SKIP_LIST)
        read_chain(&reader, object_reference(vm, data, "node"));
    else if (layout->form == FORM_TREE)
        read_tree(&reader, data);
    else
        read_slots(&reader, object, data);
    if (!collection_ret->size.known)
        collection_ret->size = J9T_KNOWN(reader.count);
    for (size_t i = 0; is_key_set && i < collection_ret->entries.count; i++)
        collection_ret->entries.items[i] = (struct collection_entry){.value = collection_ret->entries.items[i].key};
    return true;
}
