#include "model/native_memory.h"

#include "util/map.h"
#include "util/text.h"

static constexpr uint32_t MAX_CATEGORY_DEPTH = 32;

static const struct member category_members[] = {
    MAP_STRING("name", j9t_memory_category, name),
    MAP_STRING("path", j9t_memory_category, path),
    MAP_UINT32("depth", j9t_memory_category, depth),
    MAP_UINT64("bytes", j9t_memory_category, bytes),
    MAP_UINT64("allocations", j9t_memory_category, allocations),
    MAP_COUNT("first_bytes", j9t_memory_category, first_bytes),
    MAP_BOOLEAN("always_grew", j9t_memory_category, always_grew),
    {},
};
static const struct mapping category_mapping = {OBJECT_MAPPING(j9t_memory_category, category_members)};

static const struct member memory_members[] = {
    MAP_LIST("categories", j9t_native_memory, categories, &category_mapping),
    MAP_UINT64("total_bytes", j9t_native_memory, total_bytes),
    MAP_UINT64("java_heap_bytes", j9t_native_memory, java_heap_bytes),
    MAP_UINT64("class_bytes", j9t_native_memory, class_bytes),
    MAP_UINT64("thread_stack_bytes", j9t_native_memory, thread_stack_bytes),
    MAP_UINT64("direct_buffer_bytes", j9t_native_memory, direct_buffer_bytes),
    MAP_UINT64("required_bytes", j9t_native_memory, required_bytes),
    MAP_COUNT("heap_committed_bytes", j9t_native_memory, heap_committed_bytes),
    MAP_COUNT("code_cache_used_bytes", j9t_native_memory, code_cache_used_bytes),
    MAP_COUNT("container_limit", j9t_native_memory, container_limit),
    MAP_COUNT("container_usage", j9t_native_memory, container_usage),
    MAP_COUNT("container_peak", j9t_native_memory, container_peak),
    MAP_COUNT("usable_memory", j9t_native_memory, usable_memory),
    MAP_UINT32("dump_count", j9t_native_memory, dump_count),
    MAP_COUNT("interval_ms", j9t_native_memory, interval_ms),
    {},
};
const struct mapping native_memory_mapping = {OBJECT_MAPPING(j9t_native_memory, memory_members)};

json_t *native_memory_to_json(const void *pointer)
{
    const struct j9t_native_memory *memory = *(const struct j9t_native_memory *const *)pointer;
    return memory ? mapping_to_json(&native_memory_mapping, memory) : json_null();
}

static uint64_t get_category_bytes(const struct j9t_native_memory *memory, const char *name)
{
    FOR_EACH(category, memory->categories)
        if (string_equals(category->name, name))
            return category->bytes;
    return 0;
}

void derive_native_memory(struct j9t_native_memory *memory, struct arena *arena)
{
    const char *paths[MAX_CATEGORY_DEPTH] = {};
    uint64_t unused_bytes = 0;
    FOR_EACH(category, memory->categories) {
        const uint32_t depth = category->depth = (uint32_t)min_u64(category->depth, MAX_CATEGORY_DEPTH - 1);
        const char *parent = depth ? paths[depth - 1] : nullptr;
        category->path = paths[depth] =
            parent ? arena_printf(arena, "%s > %s", parent, category->name) : category->name;
        category->is_leaf =
            category == &memory->categories.items[memory->categories.count - 1] || category[1].depth <= depth;
        const bool is_unused =
            starts_with(category->name, "Unused <") || string_equals(category->name, "JIT Code Cache");
        category->is_reservation = is_unused || string_equals(category->name, "Java Heap") ||
                                   string_equals(category->name, "Shared Class Cache");
        unused_bytes += is_unused ? category->bytes : 0;
        memory->total_bytes += depth ? 0 : category->bytes;
    }
    const uint64_t class_bytes = get_category_bytes(memory, "Classes");
    memory->class_bytes = class_bytes - min_u64(class_bytes, get_category_bytes(memory, "Shared Class Cache"));
    memory->java_heap_bytes = get_category_bytes(memory, "Java Heap");
    memory->thread_stack_bytes = get_category_bytes(memory, "Java Stack") + get_category_bytes(memory, "Native Stack");
    memory->direct_buffer_bytes = get_category_bytes(memory, "Direct Byte Buffers");
    memory->required_bytes =
        memory->total_bytes - min_u64(memory->total_bytes, unused_bytes) + memory->code_cache_used_bytes.value;
    memory->dump_count = 1;
}

/* The local time where there is one, since a javacore may have no other. */
static uint64_t get_dump_time_ms(const struct record *record)
{
    return record->time.known ? record->time.value * 1000 : record->incident.failure.time_ms.value;
}

static int compare_dump_times(const void *first, const void *second)
{
    const struct record *a = *(struct record *const *)first, *b = *(struct record *const *)second;
    /* Of one moment's dumps the javacore comes last, as it knows the container. */
    return compare_u64(get_dump_time_ms(a), get_dump_time_ms(b))
               ?: compare_u64(a->incident.sources.items[0].kind, b->incident.sources.items[0].kind)
                      ?: compare_u64(a->order, b->order);
}

/* A category that a dump does not list is empty. */
static void compare_with_earlier(struct j9t_native_memory *memory, const struct j9t_native_memory *earlier)
{
    SCOPED(string_map_deinit) struct string_map bytes_by_path = {};
    FOR_EACH(category, earlier->categories)
        *string_map_slot(&bytes_by_path, category->path) = category->bytes;
    FOR_EACH(category, memory->categories) {
        const uint64_t *found = string_map_find(&bytes_by_path, category->path), bytes = found ? *found : 0;
        category->always_grew = category->first_bytes.known
                                    ? category->always_grew && bytes < category->first_bytes.value
                                    : bytes < category->bytes;
        category->first_bytes = J9T_KNOWN(bytes);
    }
}

struct j9t_native_memory *merge_native_memory(const record_list *records, struct arena *arena)
{
    record_list dumps = {};
    FOR_EACH(record, *records)
        if ((*record)->incident.native_memory)
            PUSH(arena, dumps, *record);
    if (!dumps.count)
        return nullptr;
    SORT(dumps, compare_dump_times);
    const struct record *last = dumps.items[dumps.count - 1], *later = last;
    struct j9t_native_memory *memory = ARENA_NEW(arena, struct j9t_native_memory, 1);
    mapping_fill_unknown(&native_memory_mapping, memory, last->incident.native_memory, arena);
    for (size_t i = dumps.count - 1; i-- > 0;) {
        const struct record *earlier = dumps.items[i];
        memory->usable_memory =
            memory->usable_memory.known ? memory->usable_memory : earlier->incident.native_memory->usable_memory;
        const bool is_other_kind = earlier->incident.sources.items[0].kind != later->incident.sources.items[0].kind;
        if (is_other_kind && get_dump_time_ms(earlier) / 1000 == get_dump_time_ms(later) / 1000)
            continue;
        compare_with_earlier(memory, earlier->incident.native_memory);
        memory->dump_count++;
        later = earlier;
    }
    if (later != last && later->time.known == last->time.known && get_dump_time_ms(later))
        memory->interval_ms = J9T_KNOWN(get_dump_time_ms(last) - get_dump_time_ms(later));
    return memory;
}
