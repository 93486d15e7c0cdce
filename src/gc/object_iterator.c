#include "gc/object_iterator.h"

enum {
    HEADER_BYTES = 16, /* enough for any header, and no more than any object has */
    TAG_BITS = 7,
    SINGLE_SLOT_HOLE = 3,
    SELF_FORWARDED = HEADER_FORWARDED | HEADER_HOLE,
    OLD_FORWARDING_GREW = 2,
    MIN_RUN_LENGTH = 4,
    PREFETCH_DISTANCE = 2048,
};

enum item_kind {
    ITEM_OBJECT,
    ITEM_HOLE,
    ITEM_FORWARDED,
    ITEM_UNLOADED,
    ITEM_UNLISTED,
    ITEM_INVALID,
    ITEM_UNCERTAIN,
    ITEM_MISSING
};

/* Whatever lies at one address. */
struct item {
    enum item_kind kind;
    uint32_t class_index;
    struct object_extent extent;
    uint64_t class;
};

struct header {
    uint64_t class_slot;
    uint32_t contiguous_length, discontiguous_length;
};

static inline struct header decode_header(const uint8_t *bytes, size_t reference_size, bool big_endian)
{
    return (struct header){decode_integer(bytes, reference_size, big_endian),
                           (uint32_t)decode_integer(bytes + reference_size, 4, big_endian),
                           (uint32_t)decode_integer(bytes + reference_size + 4, 4, big_endian)};
}

static bool is_valid_item(const struct item *item)
{
    return item->kind < ITEM_INVALID;
}

/* A hole of one slot may be the last thing in the core, so the second half may be absent. */
static bool read_header_bytes(struct heap_cursor *cursor, uint64_t address, uint8_t bytes[static HEADER_BYTES])
{
    cursor->reader.status = READ_OK;
    memset(bytes, 0, HEADER_BYTES);
    return read_bytes(&cursor->reader, address, HEADER_BYTES, bytes);
}

static struct item decode_object(struct heap_cursor *cursor, struct header header)
{
    const struct shape_table *shapes = cursor->shapes;
    struct item item = {.kind = ITEM_OBJECT, .class = header.class_slot & ~(uint64_t)HEADER_FLAGS};
    const struct object_shape *shape = find_object_shape(shapes, item.class);
    struct object_shape unlisted;
    if (!shape) {
        struct reader reader = reader_of(cursor->reader.core);
        if (!item.class || !read_class_shape(shapes->vm, &reader, item.class, &unlisted))
            return (struct item){.kind = reader.status == READ_CUT_OFF ? ITEM_UNCERTAIN : ITEM_INVALID};
        shape = &unlisted;
        item.kind = ITEM_UNLISTED;
    }
    if (shape->is_dying)
        item.kind = ITEM_UNLOADED;
    item.class_index = shape->index;
    item.extent = measure_object(shapes, shape, header.class_slot & HEADER_MOVED, header.contiguous_length,
                                 header.discontiguous_length);
    return item;
}

/* The forwarding pointer has replaced the class, and perhaps the length, so the size comes from the copy. */
static struct item decode_forwarded_object(struct heap_cursor *cursor, uint64_t pointer)
{
    const struct vm *vm = cursor->shapes->vm;
    const uint64_t copy = pointer & ~(uint64_t)TAG_BITS;
    uint8_t bytes[HEADER_BYTES];
    if (!is_in_heap(vm, copy))
        return (struct item){.kind = ITEM_INVALID};
    /* The collector forwards first, then copies, and only then takes the room out of its cache. */
    if (is_in_allocation_cache(cursor->chunk->caches, copy))
        return (struct item){.kind = ITEM_UNCERTAIN};
    read_header_bytes(cursor, copy, bytes);
    struct header header = decode_header(bytes, vm->objects.reference_size, vm->core->big_endian);
    const bool has_grown =
        !(header.class_slot & HEADER_HASHED) ||
        (!VALUE_OF(vm, ALG_GC_SCAVENGER_FORWARDED_HEADER_VERSION) && (pointer & OLD_FORWARDING_GREW));
    if (has_grown)
        header.class_slot &= ~(uint64_t)HEADER_MOVED;
    struct item item = decode_object(cursor, header);
    item.kind = is_valid_item(&item) && !(header.class_slot & SELF_FORWARDED) ? ITEM_FORWARDED : ITEM_UNCERTAIN;
    return item;
}

static struct item decode_hole(const struct vm *vm, uint64_t class_slot, uint64_t next_free, uint64_t size)
{
    if (class_slot == SINGLE_SLOT_HOLE)
        return (struct item){.kind = ITEM_HOLE, .extent = {SLOT, 0}};
    const bool is_hole = (class_slot & TAG_BITS) == HEADER_HOLE && (!next_free || is_in_heap(vm, next_free)) &&
                         size >= MIN_OBJECT_SIZE && size % SLOT == 0;
    return (struct item){.kind = is_hole ? ITEM_HOLE : ITEM_INVALID, .extent = {size, 0}};
}

static struct item read_item(struct heap_cursor *cursor, uint64_t address)
{
    const struct vm *vm = cursor->shapes->vm;
    const bool big_endian = vm->core->big_endian;
    uint8_t bytes[HEADER_BYTES];
    const bool is_fully_read = read_header_bytes(cursor, address, bytes);
    const struct header header = decode_header(bytes, vm->objects.reference_size, big_endian);
    /* Holes and forwarded objects keep a full pointer, with its low half in the class slot. */
    const uint64_t pointer =
        header.class_slot | (vm->objects.compressed ? (uint64_t)header.contiguous_length << 32 : 0);
    const uint64_t tag = header.class_slot & SELF_FORWARDED;
    if (!is_fully_read && header.class_slot != SINGLE_SLOT_HOLE)
        return (struct item){.kind = ITEM_MISSING};
    struct item item;
    if (tag == HEADER_FORWARDED)
        item = decode_forwarded_object(cursor, pointer);
    else if (tag == HEADER_HOLE)
        item =
            decode_hole(vm, header.class_slot, pointer & ~(uint64_t)TAG_BITS, decode_integer(bytes + 8, 8, big_endian));
    else
        item = decode_object(cursor, header);
    const struct heap_chunk *chunk = cursor->chunk;
    const uint64_t available_size =
        chunk->cell_size && item.kind != ITEM_HOLE ? chunk->cell_size : chunk->top - address;
    if (is_valid_item(&item) && item.extent.in_place > available_size)
        item.kind = ITEM_INVALID;
    return item;
}

static inline uint64_t find_next_marked(const struct heap_chunk *chunk, uint64_t address, bool big_endian)
{
    while (address < chunk->stop) {
        const uint64_t bit = (address - chunk->low) / SLOT;
        const uint64_t word = decode_integer(chunk->marks + bit / 64 * SLOT, SLOT, big_endian) >> bit % 64;
        if (word)
            return min_u64(address + (uint64_t)__builtin_ctzll(word) * SLOT, chunk->stop);
        address += (64 - bit % 64) * SLOT;
    }
    return chunk->stop;
}

static inline uint64_t get_next_address(const struct heap_chunk *chunk, uint64_t address, uint64_t size,
                                        bool big_endian)
{
    if (chunk->marks)
        return find_next_marked(chunk, address + MIN_OBJECT_SIZE, big_endian);
    return UNLIKELY(size < chunk->cell_size) ? address + chunk->cell_size : address + size;
}

/* Holes alone prove nothing: small numbers look like them. */
static bool is_run_start(struct heap_cursor *cursor, uint64_t address)
{
    bool has_object = false;
    for (uint32_t i = 0; i < MIN_RUN_LENGTH && address < cursor->chunk->top; i++) {
        const struct item item = read_item(cursor, address);
        if (!is_valid_item(&item))
            return has_object && item.kind == ITEM_MISSING;
        if (i == 0 && item.kind == ITEM_HOLE && item.extent.in_place == SLOT)
            return false;
        has_object |= item.kind != ITEM_HOLE;
        address += item.extent.in_place;
    }
    return has_object || address == cursor->chunk->top;
}

/* The first extent that ends after the address, or nullptr. */
static const struct extent *find_next_extent(const struct core *core, uint64_t address)
{
    size_t low = 0, high = core->extents.count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (core->extents.items[middle].address + core->extents.items[middle].size <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low < core->extents.count ? &core->extents.items[low] : nullptr;
}

/* It saves most of the time that a search through a large array would take. */
static bool could_be_header(const struct heap_cursor *cursor, const uint8_t *bytes)
{
    const struct shape_table *shapes = cursor->shapes;
    const struct vm *vm = shapes->vm;
    const uint64_t slot = decode_integer(bytes, vm->objects.reference_size, vm->core->big_endian);
    /* Between collections, forwarded objects are what the last one left in free memory. */
    if ((slot & SELF_FORWARDED) == HEADER_FORWARDED)
        return cursor->chunk->is_being_copied;
    return (slot & HEADER_HOLE) || find_object_shape(shapes, slot);
}

uint64_t resynchronize_cursor(struct heap_cursor *cursor, uint64_t address)
{
    const struct heap_chunk *chunk = cursor->chunk;
    const struct vm *vm = cursor->shapes->vm;
    if (chunk->marks)
        return find_next_marked(chunk, address, vm->core->big_endian);
    if (chunk->cell_size)
        return min_u64(address + (chunk->top - address) % chunk->cell_size, chunk->stop);
    const uint64_t unit = vm->objects.alignment;
    for (const struct extent *extent;
         address < chunk->stop && (extent = find_next_extent(cursor->reader.core, address));) {
        const uint64_t extent_end = extent->address + extent->size;
        address = round_up(max_u64(address, min_u64(extent->address, chunk->stop)), unit);
        for (; address < chunk->stop && address + SLOT <= extent_end; address += unit)
            if (could_be_header(cursor, extent->bytes + (address - extent->address)) && is_run_start(cursor, address))
                return address;
        address = max_u64(address, extent_end);
    }
    return chunk->stop;
}

/* Until its header is written, a new object holds old bytes, some of which may pass for objects. */
static bool is_being_allocated(const struct heap_chunk *chunk, uint64_t start, uint64_t end)
{
    enum { TYPICAL_OBJECT_SIZE = 512 };
    return chunk->top_is_in_use && (end == chunk->top || chunk->top - start <= TYPICAL_OBJECT_SIZE);
}

static void record_gap(struct heap_cursor *cursor, const struct item *item, uint64_t start, uint64_t end)
{
    const struct heap_chunk *chunk = cursor->chunk;
    const struct core *core = cursor->reader.core;
    struct heap_gap gap = {start, end, GAP_CORRUPT, READ_OK, cursor->previous};
    if (item->kind == ITEM_MISSING) {
        gap.kind = GAP_MISSING;
        gap.status = core_status_at(core, start) ?: core_status_at(core, start + HEADER_BYTES - 1);
    } else if (item->kind == ITEM_UNCERTAIN || chunk->is_uncertain || is_being_allocated(chunk, start, end)) {
        gap.kind = GAP_UNCERTAIN;
    }
    gap_list *gaps = &cursor->log->gaps;
    struct heap_gap *last = gaps->count ? &gaps->items[gaps->count - 1] : nullptr;
    if (last && last->end == start && last->kind == gap.kind)
        last->end = end;
    else
        PUSH(cursor->log->arena, *gaps, gap);
}

static void record_item(struct walk_log *log, const struct item *item)
{
    const address_list *classes = &log->unlisted_classes;
    log->forwarded_count += item->kind == ITEM_FORWARDED;
    if (item->kind == ITEM_UNLISTED && !(classes->count && classes->items[classes->count - 1] == item->class))
        PUSH(log->arena, log->unlisted_classes, item->class);
}

/* Steps over any one thing, and says whether that was an object. */
static bool consume_item(struct heap_cursor *cursor, struct heap_object *object_ret)
{
    const uint64_t address = cursor->address;
    const struct item item = read_item(cursor, address);
    if (!is_valid_item(&item)) {
        cursor->address = resynchronize_cursor(cursor, address + SLOT);
        if (cursor->log)
            record_gap(cursor, &item, address, cursor->address);
        cursor->previous = 0;
        return false;
    }
    if (cursor->log)
        record_item(cursor->log, &item);
    cursor->address = get_next_address(cursor->chunk, address, item.extent.in_place, cursor->reader.core->big_endian);
    if (item.kind != ITEM_HOLE)
        cursor->previous = address;
    *object_ret = (struct heap_object){address, item.extent.in_place + item.extent.outside, item.class_index};
    return item.kind == ITEM_OBJECT;
}

/* A cursor's way through plain objects: those in one piece, untagged, and of a listed class. */
struct stride {
    uint64_t address, stop, top;
    uint64_t largest;
    uintptr_t to_bytes; /* added to an address */
    const struct heap_chunk *chunk;
    bool is_packed;
    struct heap_object *next;
};

struct header_form {
    size_t reference_size;
    bool big_endian;
};

ALWAYS_INLINE struct stride start_stride(const struct heap_cursor *cursor, struct object_batch *batch)
{
    const struct extent *extent = cursor->reader.recent;
    const struct heap_chunk *chunk = cursor->chunk;
    struct stride stride = {
        .address = cursor->address,
        .largest = min_u64(chunk->cell_size ?: UINT64_MAX, cursor->shapes->arrays.max_inline_size),
        .top = chunk->top,
        .chunk = chunk,
        .is_packed = !chunk->marks && !chunk->cell_size,
        .next = batch->items + batch->count,
    };
    if (extent && stride.address >= extent->address && extent->size >= HEADER_BYTES) {
        stride.stop = min_u64(chunk->stop, extent->address + extent->size - HEADER_BYTES);
        stride.to_bytes = (uintptr_t)extent->bytes - extent->address;
    }
    return stride;
}

ALWAYS_INLINE void end_stride(const struct stride *stride, struct heap_cursor *cursor, struct object_batch *batch)
{
    if (stride->address != cursor->address)
        cursor->previous = stride->next[-1].address;
    cursor->address = stride->address;
    batch->count = (size_t)(stride->next - batch->items);
}

/* Nearly all of a walk's time is spent here. Arrays take no branch of their own, as it could not be foreseen. */
ALWAYS_INLINE bool read_plain_object(struct stride *stride, const struct shape_table *shapes, uint64_t size_mask,
                                     struct header_form form)
{
    const uint64_t address = stride->address;
    if (UNLIKELY(address >= stride->stop))
        return false;
    const uint8_t *bytes = (const uint8_t *)(address + stride->to_bytes); // NOLINT(performance-no-int-to-ptr)
    __builtin_prefetch(bytes + PREFETCH_DISTANCE);
    const struct header header = decode_header(bytes, form.reference_size, form.big_endian);
    const struct object_shape *shape = get_first_slot(shapes, header.class_slot);
    while (UNLIKELY(shape->plain_header != (header.class_slot & ~(uint64_t)(HEADER_FLAGS - TAG_BITS))))
        if (!shape++->class)
            return false;
    const uint64_t length = max_u64(header.contiguous_length, shapes->empty_array_length);
    const uint64_t size = (shape->rounding_size + length * shape->element_size) & size_mask;
    const uint64_t if_not_contiguous = ((uint64_t)header.contiguous_length - 1) >> 32;
    const uint64_t leaf_bytes = (header.discontiguous_length & if_not_contiguous) * shape->element_size;
    if (UNLIKELY(leaf_bytes || size - 1 >= stride->largest || size > stride->top - address))
        return false;
    *stride->next++ = (struct heap_object){address, size, shape->index};
    stride->address =
        stride->is_packed ? address + size : get_next_address(stride->chunk, address, size, form.big_endian);
    return true;
}

/* Until a cursor meets something else, or a batch is full. It is inlined once for each form of header. */
ALWAYS_INLINE void read_plain_objects(struct heap_cursor *cursors, struct object_batch *batches, size_t count,
                                      struct header_form form)
{
    const struct shape_table shapes = *cursors->shapes;
    if (shapes.empty_array_length == UINT32_MAX)
        return;
    const uint64_t size_mask = -(uint64_t)shapes.vm->objects.alignment;
    struct stride first = start_stride(cursors, batches);
    const struct heap_object *end =
        first.next + OBJECT_BATCH_SIZE - max_u64(batches[0].count, batches[count - 1].count);
    if (count == 1) {
        while (first.next < end && read_plain_object(&first, &shapes, size_mask, form))
            continue;
    } else {
        struct stride second = start_stride(cursors + 1, batches + 1);
        while (first.next < end && read_plain_object(&first, &shapes, size_mask, form) &&
               read_plain_object(&second, &shapes, size_mask, form))
            continue;
        end_stride(&second, cursors + 1, batches + 1);
    }
    end_stride(&first, cursors, batches);
}

static bool should_continue(const struct heap_cursor *cursor, const struct object_batch *batch)
{
    return batch->count < OBJECT_BATCH_SIZE && !is_at_end(cursor);
}

void read_objects_interleaved(struct heap_cursor *cursors, struct object_batch *batches, size_t count)
{
    const struct vm *vm = cursors->shapes->vm;
    const size_t last = count - 1;
    batches[0].count = batches[last].count = 0;
    for (;;) {
        if (vm->core->big_endian)
            read_plain_objects(cursors, batches, count, (struct header_form){vm->objects.reference_size, true});
        else if (vm->objects.compressed)
            read_plain_objects(cursors, batches, count, (struct header_form){4, false});
        else
            read_plain_objects(cursors, batches, count, (struct header_form){8, false});
        if (!should_continue(cursors, batches) || !should_continue(cursors + last, batches + last))
            return;
        for (size_t i = 0; i < count; i++)
            batches[i].count += consume_item(&cursors[i], &batches[i].items[batches[i].count]);
    }
}

struct heap_cursor create_heap_cursor(const struct shape_table *shapes, const struct core *core,
                                      const struct heap_chunk *chunk, uint64_t address)
{
    return (struct heap_cursor){.shapes = shapes, .chunk = chunk, .reader = reader_of(core), .address = address};
}
