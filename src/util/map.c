#include "util/map.h"

#include "util/arena.h"

#include <string.h>
#include <xxhash.h>

void map_deinit(struct map *map)
{
    free(map->entries);
    *map = (struct map){0};
}

static struct map_entry *probe_entry(const struct map *map, uint64_t key)
{
    size_t index = (key * UINT64_C(0x9e3779b97f4a7c15)) >> (__builtin_clzll(map->capacity) + 1);
    while (map->entries[index].key && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

uint64_t *map_find(const struct map *map, uint64_t key)
{
    if (key == 0)
        return map->zero_key.key ? (uint64_t *)&map->zero_key.value : nullptr;
    if (!map->entries)
        return nullptr;
    struct map_entry *entry = probe_entry(map, key);
    return entry->key ? &entry->value : nullptr;
}

static void grow_map(struct map *map)
{
    const struct map old = *map;
    map->capacity = old.entries ? old.capacity * 2 : 16;
    map->entries = xcalloc(map->capacity, sizeof *map->entries);
    for (size_t i = 0; old.entries && i < old.capacity; i++)
        if (old.entries[i].key)
            *probe_entry(map, old.entries[i].key) = old.entries[i];
    free(old.entries);
}

uint64_t *map_slot(struct map *map, uint64_t key)
{
    if (!map->entries || map->count * 2 >= map->capacity)
        grow_map(map);
    struct map_entry *entry = key ? probe_entry(map, key) : &map->zero_key;
    map->count += !entry->key;
    entry->key = key ? key : 1;
    return &entry->value;
}

bool map_add(struct map *map, uint64_t key)
{
    const size_t before = map->count;
    map_slot(map, key);
    return map->count > before;
}

void *map_find_pointer(const struct map *map, uint64_t key)
{
    const uint64_t *value = map_find(map, key);
    return value ? (void *)(uintptr_t)*value : nullptr; // NOLINT(performance-no-int-to-ptr): it was one
}

void map_put_pointer(struct map *map, uint64_t key, const void *pointer)
{
    *map_slot(map, key) = (uintptr_t)pointer;
}

void string_map_deinit(struct string_map *map)
{
    map_deinit(&map->by_hash);
    free(map->entries);
    *map = (struct string_map){0};
}

/* Strings with one hash take the following hashes. `free_hash_ret` is where an absent key belongs. */
static uint64_t *find_string_slot(const struct string_map *map, const char *key, uint64_t *free_hash_ret)
{
    uint64_t hash = XXH3_64bits(key, strlen(key));
    for (const uint64_t *index; map->entries && (index = map_find(&map->by_hash, hash)); hash++)
        if (strcmp(map->entries[*index].key, key) == 0)
            return &map->entries[*index].value;
    *free_hash_ret = hash;
    return nullptr;
}

uint64_t *string_map_find(const struct string_map *map, const char *key)
{
    uint64_t unused;
    return find_string_slot(map, key, &unused);
}

uint64_t *string_map_slot(struct string_map *map, const char *key)
{
    uint64_t hash = 0;
    uint64_t *value = find_string_slot(map, key, &hash);
    if (value)
        return value;
    if (!map->entries || (map->count & (map->count - 1)) == 0)
        map->entries = xreallocarray(map->entries, map->count * 2, sizeof *map->entries);
    *map_slot(&map->by_hash, hash) = map->count;
    map->entries[map->count] = (struct string_map_entry){.key = key};
    return &map->entries[map->count++].value;
}
