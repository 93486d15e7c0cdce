#include "model/class_listing.h"

#include "model/mapping.h"
#include "util/map.h"
#include "util/text.h"

#include <string.h>

static int compare_classes(const void *left, const void *right)
{
    const struct loaded_class *first = left, *second = right;
    return strcmp(first->name ?: "", second->name ?: "") ?: compare_u64(first->loader.address, second->loader.address) ?: compare_u64(first->address, second->address);
}

/* Lambdas and redefined classes share names within one loader. That makes no duplicate. */
static void count_copies(loaded_classes *classes)
{
    struct loaded_class *items = classes->items;
    for (size_t start = 0, end = 1; start < classes->count; start = end++) {
        uint64_t loader_count = 1;
        for (; end < classes->count && string_equals(items[end].name, items[start].name); end++)
            loader_count += items[end].loader.address != items[end - 1].loader.address;
        for (size_t i = start; i < end; i++)
            items[i].copy_count = loader_count;
    }
}

static int compare_loaders(const void *left, const void *right)
{
    const struct listed_loader *first = left, *second = right;
    return compare_u64(second->class_count, first->class_count) ?: compare_u64(first->address, second->address);
}

struct class_listing create_class_listing(loaded_classes classes, bool only_duplicates, struct arena *arena)
{
    SORT(classes, compare_classes);
    count_copies(&classes);
    struct class_listing listing = {};
    SCOPED(map_deinit) struct map positions = {};
    FOR_EACH(class, classes) {
        if (only_duplicates && class->copy_count == 1)
            continue;
        PUSH(arena, listing.classes, *class);
        uint64_t *position = map_slot(&positions, class->loader.address);
        if (!*position || !listing.loaders.items) {
            PUSH(arena, listing.loaders, class->loader);
            *position = listing.loaders.count;
        }
        listing.loaders.items[*position - 1].class_count++;
    }
    SORT(listing.loaders, compare_loaders);
    return listing;
}

static const struct member loader_reference_members[] = {
    MAP_RAW_ADDRESS("address", listed_loader, address),
    MAP_STRING("class", listed_loader, class_name),
    {},
};
static const struct mapping loader_reference_mapping = {OBJECT_MAPPING(listed_loader, loader_reference_members)};

static const struct member class_members[] = {
    MAP_STRING("name", loaded_class, name),
    MAP_RAW_ADDRESS("address", loaded_class, address),
    MAP_STRING("state", loaded_class, state),
    MAP_VALUE("loader", loaded_class, loader, &loader_reference_mapping),
    MAP_STRING("source", loaded_class, source),
    MAP_UINT64("copies", loaded_class, copy_count),
    {},
};
static const struct mapping class_mapping = {OBJECT_MAPPING(loaded_class, class_members)};

static const struct member loader_members[] = {
    MAP_RAW_ADDRESS("address", listed_loader, address),
    MAP_STRING("class", listed_loader, class_name),
    MAP_UINT64("classes", listed_loader, class_count),
    {},
};
static const struct mapping loader_mapping = {OBJECT_MAPPING(listed_loader, loader_members)};

static const struct member listing_members[] = {
    MAP_LIST("classes", class_listing, classes, &class_mapping),
    MAP_LIST("loaders", class_listing, loaders, &loader_mapping),
    {},
};

json_t *class_listing_to_json(const struct class_listing *listing)
{
    return mapping_to_json(&(struct mapping){OBJECT_MAPPING(class_listing, listing_members)}, listing);
}
