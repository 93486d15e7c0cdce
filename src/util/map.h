/* Hash maps to 64-bit values: one from integers and one from strings. Both start as {0}. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct map {
    struct map_entry {
        uint64_t key, value;
    } *entries;
    size_t capacity, count;
    struct map_entry zero_key; /* its `key` is 1 when it is in use */
};

void map_deinit(struct map *map);
/* nullptr if the key is absent. Like map_slot's, the pointer holds until the next addition. */
uint64_t *map_find(const struct map *map, uint64_t key);
/* The key's value, added as 0 if it was absent. */
uint64_t *map_slot(struct map *map, uint64_t key) __attribute__((returns_nonnull));
/* For use as a set: false if the key was there already. */
bool map_add(struct map *map, uint64_t key);
/* For use as a cache of things that live elsewhere. nullptr if the key is absent. */
void *map_find_pointer(const struct map *map, uint64_t key);
void map_put_pointer(struct map *map, uint64_t key, const void *pointer);

/* Keys are not copied, and must outlive the map. */
struct string_map {
    struct map by_hash;
    struct string_map_entry {
        const char *key;
        uint64_t value;
    } *entries; /* in the order of addition */
    size_t count;
};

void string_map_deinit(struct string_map *map);
uint64_t *string_map_find(const struct string_map *map, const char *key);
uint64_t *string_map_slot(struct string_map *map, const char *key) __attribute__((returns_nonnull));
