#include "extract/native_memory.h"

#include "extract/native_owners.h"
#include "native/native.h"
#include "util/text.h"
#include "vm/memory_categories.h"
#include "vm/memory_tags.h"
#include "vm/objects.h"

#include <inttypes.h>

static constexpr size_t MAX_CALL_SITE_LENGTH = 256;
static constexpr uint64_t MALLOC_HEAP_SIZE = UINT64_C(64) << 20;

static const struct member call_site_members[] = {
    MAP_STRING("name", call_site, name),
    MAP_STRING("category", call_site, category),
    MAP_UINT64("bytes", call_site, bytes),
    MAP_UINT64("blocks", call_site, block_count),
    {},
};
static const struct mapping call_site_mapping = {OBJECT_MAPPING(call_site, call_site_members)};

static const struct member mapped_members[] = {
    MAP_UINT64("file_bytes", mapped_memory, file_bytes),
    MAP_UINT64("anonymous_bytes", mapped_memory, anonymous_bytes),
    MAP_UINT64("malloc_arena_count", mapped_memory, malloc_arena_count),
    MAP_UINT64("malloc_arena_bytes", mapped_memory, malloc_arena_bytes),
    MAP_UINT64("uncategorized_bytes", mapped_memory, uncategorized_bytes),
    {},
};
static const struct mapping mapped_mapping = {OBJECT_MAPPING(mapped_memory, mapped_members)};

static const struct member owner_members[] = {
    MAP_STRING("class", native_owner, class_name),
    MAP_UINT64("instances", native_owner, count),
    MAP_UINT64("bytes", native_owner, bytes),
    MAP_BOOLEAN("estimated", native_owner, is_estimate),
    MAP_STRING("holder", native_owner, holder),
    MAP_STRING("path", native_owner, path),
    {},
};
static const struct mapping owner_mapping = {OBJECT_MAPPING(native_owner, owner_members)};

static const struct member core_members[] = {
    MAP_LIST("call_sites", core_memory, call_sites, &call_site_mapping),
    MAP_VALUE("mapped", core_memory, mapped, &mapped_mapping),
    MAP_LIST("owners", core_memory, owners, &owner_mapping),
    {},
};
const struct mapping core_memory_mapping = {OBJECT_MAPPING(core_memory, core_members)};

const struct j9t_native_memory *extract_native_memory(struct dump *dump, struct error *error)
{
    const struct vm *vm = dump->vm;
    struct reader reader = reader_of(vm->core);
    const memory_categories categories = read_memory_categories(vm, &reader, &dump->arena);
    if (reader.status != READ_OK || !categories.count) {
        error_set(error, reader.status == READ_REMOVED || reader.status == READ_OK ? ERROR_NOT_FOUND : ERROR_CORRUPT,
                  "the JVM's memory categories cannot be read: %s",
                  reader.status == READ_OK ? "they are empty" : reader_failure(&reader, &dump->arena));
        return nullptr;
    }
    struct j9t_native_memory *memory = ARENA_NEW(&dump->arena, struct j9t_native_memory, 1);
    FOR_EACH(category, categories)
        PUSH(&dump->arena, memory->categories,
             (struct j9t_memory_category){.name = category->name,
                                          .depth = category->depth,
                                          .bytes = category->bytes,
                                          .allocations = category->allocations});
    const uint64_t extensions = GET(vm, &reader, vm->address, J9JavaVM, gcExtensions);
    const uint64_t usable = GET(vm, &reader, extensions, MM_GCExtensionsBase, usablePhysicalMemory);
    memory->usable_memory = (struct j9t_number){usable != 0, usable};
    derive_native_memory(memory, &dump->arena);
    return memory;
}

/* A name is shown only from a library's image, since a corrupt tag could point at application data. */
static const char *name_call_site(struct dump *dump, uint64_t address)
{
    const struct module *module = native_module_at(dump->native, address);
    if (!module)
        return arena_printf(&dump->arena, "0x%" PRIx64, address);
    struct reader reader = reader_of(&dump->core);
    const char *name = read_c_string(&reader, address, MAX_CALL_SITE_LENGTH, &dump->arena);
    return name && *name ? get_base_name(name)
                         : arena_printf(&dump->arena, "%s+0x%" PRIx64, module->name, address - module->base);
}

static int compare_call_sites(const void *first, const void *second)
{
    const struct call_site *a = first, *b = second;
    return compare_u64(b->bytes, a->bytes) ?: strcmp(a->name, b->name);
}

/* Returns the size of the glibc heap that starts at `start`, or 0. Its header has the arena, a link and two sizes. */
static uint64_t read_malloc_heap_size(const struct core *core, uint64_t start)
{
    struct reader reader = reader_of(core);
    const uint64_t arena = read_u64(&reader, start), previous = read_u64(&reader, start + SLOT);
    const uint64_t size = read_u64(&reader, start + UINT64_C(2) * SLOT);
    const uint64_t writable_size = read_u64(&reader, start + UINT64_C(3) * SLOT);
    const bool is_heap = arena && arena % MALLOC_HEAP_SIZE < 256 && previous % MALLOC_HEAP_SIZE == 0 && size &&
                         size <= writable_size && writable_size <= MALLOC_HEAP_SIZE;
    return is_heap && reader.status == READ_OK ? size : 0;
}

static uint64_t measure_overlap(const struct segment *segment, uint64_t start, uint64_t end)
{
    const uint64_t from = max_u64(segment->address, start), to = min_u64(segment->address + segment->size, end);
    return to - min_u64(from, to);
}

/* The categories hold sizes and no addresses, so what they lack is found by subtraction. */
static struct mapped_memory measure_mapped_memory(const struct dump *dump, const struct j9t_native_memory *memory)
{
    const struct core *core = &dump->core;
    struct mapped_memory mapped = {};
    FOR_EACH(mapping, core->mappings)
        mapped.file_bytes += mapping->end - mapping->start;
    uint64_t outside_heap = 0, reserved_until = 0, reserved_from = 0;
    FOR_EACH(segment, core->segments) {
        if (core_mapping_at(core, segment->address))
            continue;
        mapped.anonymous_bytes += segment->size;
        outside_heap +=
            segment->size - measure_overlap(segment, dump->vm->objects.heap_start, dump->vm->objects.heap_end);
        /* Adjacent heaps may be one segment. The unused rest of each is only reserved. */
        outside_heap -= min_u64(outside_heap, measure_overlap(segment, reserved_from, reserved_until));
        for (uint64_t start = round_up(segment->address, MALLOC_HEAP_SIZE); start - segment->address < segment->present;
             start += MALLOC_HEAP_SIZE) {
            const uint64_t size = read_malloc_heap_size(core, start);
            if (!size)
                continue;
            mapped.malloc_arena_count++;
            mapped.malloc_arena_bytes += size;
            reserved_from = start + size;
            reserved_until = start + MALLOC_HEAP_SIZE;
            outside_heap -= min_u64(outside_heap, measure_overlap(segment, reserved_from, reserved_until));
        }
    }
    uint64_t categorized = memory->total_bytes;
    FOR_EACH(category, memory->categories)
        if (string_equals(category->name, "Java Heap") || string_equals(category->name, "Shared Class Cache"))
            categorized -= min_u64(categorized, category->bytes);
    mapped.uncategorized_bytes = outside_heap - min_u64(outside_heap, categorized);
    return mapped;
}

struct core_memory extract_core_memory(struct dump *dump, const struct j9t_native_memory *memory)
{
    struct core_memory result = {.mapped = measure_mapped_memory(dump, memory)};
    const allocation_site_list sites = find_allocation_sites(dump->vm, &dump->arena);
    FOR_EACH(site, sites)
        PUSH(&dump->arena, result.call_sites,
             (struct call_site){name_call_site(dump, site->name),
                                read_category_name(dump->vm, site->category, &dump->arena), site->bytes,
                                site->block_count});
    SORT(result.call_sites, compare_call_sites);
    add_native_owners(dump, &result);
    return result;
}
