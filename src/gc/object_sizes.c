#include "gc/object_sizes.h"

enum {
    MAX_INSTANCE_SIZE = 1 << 24,
    MAX_ELEMENT_SHIFT = 3,
    MIN_SLOT_COUNT = 1 << 17,
    SLOTS_PER_CLASS = 2,
    HASH_SIZE = 4,
    NEAR_PREFETCH_DISTANCE = 8,
    FAR_PREFETCH_DISTANCE = 2 * NEAR_PREFETCH_DISTANCE,
    CACHE_LINE = 64,
};

static struct array_rules read_array_rules(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t model = AT(vm, extensions, MM_GCExtensionsBase, indexableObjectModel);
    const uint64_t spine =
        GET(vm, &reader, model, GC_ArrayletObjectModelBase, _largestDesirableArraySpineSize) ?: vm->objects.leaf_size;
    return (struct array_rules){
        .max_spine_size = spine,
        .max_inline_size =
            vm->objects.off_heap ? spine - vm->objects.alignment - vm->objects.contiguous_header : UINT64_MAX,
        .is_double_mapped = GET_OR_0(vm, &reader, model, GC_ArrayletObjectModelBase, _enableDoubleMapping),
        .has_spare_leaf = VALUE_OF(vm, ALG_GC_ARRAYLET_OBJECT_MODEL_VERSION) < 2,
    };
}

static bool fill_shape(const struct vm *vm, struct reader *reader, const struct java_class *class,
                       struct object_shape *shape_ret)
{
    *shape_ret = (struct object_shape){.class = class->address, .is_dying = class->is_dying};
    if (class->is_array) {
        shape_ret->fixed_size = vm->objects.contiguous_header;
        shape_ret->element_size = (uint8_t)class->element_size;
        return class->element_size != 0;
    }
    const uint64_t size = vm->objects.reference_size + class->instance_size;
    shape_ret->fixed_size = (uint32_t)max_u64(size, MIN_OBJECT_SIZE);
    /* The smallest objects have unused space whatever their fields take. */
    shape_ret->grows_when_moved =
        GET(vm, reader, class->address, J9Class, backfillOffset) == size && size >= MIN_OBJECT_SIZE;
    return class->instance_size < MAX_INSTANCE_SIZE && reader->status == READ_OK;
}

bool read_class_shape(const struct vm *vm, struct reader *reader, uint64_t class, struct object_shape *shape_ret)
{
    if (GET(vm, reader, class, J9Class, eyecatcher) != CLASS_EYECATCHER)
        return false;
    const uint64_t flags = GET(vm, reader, class, J9Class, classDepthAndFlags);
    struct java_class facts = {
        .address = class,
        .is_array = flags & VALUE_OF(vm, J9AccClassRAMArray),
        .is_dying = flags & VALUE_OF(vm, J9AccClassDying),
        .instance_size = GET(vm, reader, class, J9Class, totalInstanceSize),
    };
    if (facts.is_array) {
        const uint64_t shape = GET(vm, reader, GET(vm, reader, class, J9Class, romClass), J9ROMArrayClass, arrayShape);
        facts.element_size = (shape & 0xffff) <= MAX_ELEMENT_SHIFT ? 1U << (shape & 0xffff) : 0;
    }
    return reader->status == READ_OK && fill_shape(vm, reader, &facts, shape_ret);
}

static void add_class(struct vm *vm, struct shape_table *table, struct reader *reader, uint64_t address,
                      struct arena *arena)
{
    struct java_class nameless;
    reader->status = READ_OK;
    if (!read_nameless_class(vm, reader, address, &nameless))
        return;
    const struct java_class *class = nameless.is_array ? class_at(vm, address) : &nameless;
    struct object_shape shape;
    if (!class || find_object_shape(table, address) || !fill_shape(vm, reader, class, &shape))
        return;
    shape.index = (uint32_t)table->classes.count;
    PUSH(arena, table->classes, (struct shaped_class){address, class->super, class->depth});
    shape.plain_header = class->is_dying ? NO_HEADER : address;
    shape.rounding_size = shape.fixed_size + vm->objects.alignment - 1;
    struct object_shape *slot = get_first_slot(table, address);
    while (slot->class)
        slot++;
    *slot = shape;
}

/* An empty array has the header of a discontiguous one, which is as long as a contiguous one's, or a slot longer. */
static uint32_t get_empty_array_length(const struct shape_table *table)
{
    const struct object_model *model = &table->vm->objects;
    const uint64_t size = measure_object(table, &(struct object_shape){.element_size = 1}, false, 0, 0).in_place;
    if (size == round_up(model->contiguous_header, model->alignment))
        return 0;
    return size == round_up(model->contiguous_header + 1, model->alignment) && model->contiguous_header % SLOT == 0
               ? 1
               : UINT32_MAX;
}

/* A class far ahead, and the superclasses of a nearer one, whose own lines have come by now. */
ALWAYS_INLINE void prefetch_classes(const struct vm *vm, struct reader *reader, const struct class_list *list,
                                    size_t index)
{
    if (index + FAR_PREFETCH_DISTANCE >= list->classes.count)
        return;
    for (uint64_t offset = 0; offset < CLASS_ALIGNMENT; offset += CACHE_LINE)
        prefetch_in_extent(reader->recent, list->classes.items[index + FAR_PREFETCH_DISTANCE].address + offset);
    prefetch_in_extent(reader->recent, GET(vm, reader, list->classes.items[index + NEAR_PREFETCH_DISTANCE].address,
                                           J9Class, superclasses));
}

struct shape_table build_shape_table(struct vm *vm, address_list extra, struct arena *arena)
{
    const struct class_list *list = vm_classes(vm);
    struct shape_table table = {.vm = vm, .arrays = read_array_rules(vm)};
    table.empty_array_length = get_empty_array_length(&table);
    const uint64_t class_count = list->classes.count + extra.count;
    uint64_t first_slots = MIN_SLOT_COUNT;
    while (first_slots < SLOTS_PER_CLASS * class_count)
        first_slots *= 2;
    table.offset_mask = (first_slots - 1) * sizeof *table.slots;
    table.slots = ARENA_NEW(arena, struct object_shape, first_slots + class_count);
    struct reader reader = reader_of(vm->core);
    for (size_t i = 0; i < list->classes.count; i++) {
        prefetch_classes(vm, &reader, list, i);
        add_class(vm, &table, &reader, list->classes.items[i].address, arena);
    }
    FOR_EACH(address, extra)
        add_class(vm, &table, &reader, *address, arena);
    return table;
}

static uint64_t get_leaf_pointer_size(const struct shape_table *table, uint64_t data)
{
    const struct object_model *model = &table->vm->objects;
    const uint64_t leaves = (data + table->arrays.has_spare_leaf + model->leaf_size - 1) / model->leaf_size;
    return leaves * model->reference_size + (model->compressed ? model->alignment - model->reference_size : 0);
}

/* A hybrid arraylet keeps its last, partial leaf in its spine. */
static bool is_hybrid(const struct shape_table *table, uint64_t data)
{
    const struct object_model *model = &table->vm->objects;
    const uint64_t spine = model->discontiguous_header + get_leaf_pointer_size(table, data) + data % model->leaf_size;
    const uint64_t hash_slot_size = model->policy == GC_BALANCED ? model->alignment : 0;
    return !table->arrays.is_double_mapped &&
           round_up(spine, model->alignment) + hash_slot_size <= table->arrays.max_spine_size;
}

/* `data` is rounded up for the array's size, and exact for the place of its hash. */
static struct object_extent measure_array(const struct shape_table *table, bool is_contiguous, uint64_t data)
{
    const struct object_model *model = &table->vm->objects;
    const uint64_t padded = round_up(data, SLOT);
    if (is_contiguous && padded > table->arrays.max_inline_size)
        return (struct object_extent){model->contiguous_header, data};
    if (is_contiguous)
        return (struct object_extent){model->contiguous_header + data, 0};
    if (!data)
        return (struct object_extent){model->discontiguous_header, 0};
    /* Without arraylets, no such array can exist. */
    if (model->leaf_size < SLOT || model->leaf_size > UINT32_MAX)
        return (struct object_extent){UINT64_MAX / 2, 0};
    const uint64_t in_spine = is_hybrid(table, padded) ? data % model->leaf_size : 0;
    return (struct object_extent){model->discontiguous_header + get_leaf_pointer_size(table, data) + in_spine,
                                  data - in_spine};
}

struct object_extent measure_object(const struct shape_table *table, const struct object_shape *shape, bool is_moved,
                                    uint32_t contiguous_length, uint32_t discontiguous_length)
{
    struct object_extent extent = {shape->fixed_size, 0};
    bool grows = is_moved && shape->grows_when_moved;
    if (shape->element_size) {
        const uint64_t data = (uint64_t)(contiguous_length ?: discontiguous_length) * shape->element_size;
        extent = measure_array(table, contiguous_length, round_up(data, SLOT));
        grows =
            is_moved && round_up(measure_array(table, contiguous_length, data).in_place, HASH_SIZE) == extent.in_place;
    }
    extent.in_place =
        round_up(max_u64(extent.in_place + (grows ? SLOT : 0), MIN_OBJECT_SIZE), table->vm->objects.alignment);
    return extent;
}

uint64_t get_object_size(struct vm *vm, uint64_t object)
{
    const struct java_class *class = object_class(vm, object);
    struct reader reader = reader_of(vm->core);
    struct object_shape shape;
    if (!class || !fill_shape(vm, &reader, class, &shape))
        return 0;
    const struct shape_table table = {.vm = vm, .arrays = read_array_rules(vm)};
    const uint64_t current = object_current_address(vm, object);
    const uint64_t header = read_integer(&reader, current, vm->objects.reference_size);
    const bool is_contiguous = class->is_array && read_u32(&reader, current + vm->objects.reference_size);
    const uint32_t length = class->is_array ? read_array_length(vm, &reader, current) : 0;
    const struct object_extent extent =
        measure_object(&table, &shape, header & HEADER_MOVED, is_contiguous ? length : 0, length);
    return reader.status == READ_OK ? extent.in_place + extent.outside : 0;
}
