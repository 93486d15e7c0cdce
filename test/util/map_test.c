#include "support/suite.h"
#include "util/arena.h"
#include "util/map.h"

START_TEST(maps_agree_with_an_array)
{
    enum { KEYS = 2000 };
    SCOPED(arena_deinit) struct arena arena = {0};
    SCOPED(map_deinit) struct map numbers = {0};
    SCOPED(string_map_deinit) struct string_map texts = {0};
    uint64_t counts[KEYS] = {0};
    unsigned seed = 1;
    for (int i = 0; i < 3000; i++) {
        const int key = i ? rand_r(&seed) % KEYS : 0;
        counts[key]++;
        ++*map_slot(&numbers, (uint64_t)key << 8);
        ++*string_map_slot(&texts, arena_printf(&arena, "%d", key));
    }
    for (int key = 0; key < KEYS; key++) {
        const uint64_t *by_number = map_find(&numbers, (uint64_t)key << 8);
        const uint64_t *by_text = string_map_find(&texts, arena_printf(&arena, "%d", key));
        ck_assert_uint_eq(by_number ? *by_number : UINT64_MAX, counts[key] ?: UINT64_MAX);
        ck_assert_uint_eq(by_text ? *by_text : UINT64_MAX, counts[key] ?: UINT64_MAX);
    }
}
END_TEST

SUITE("maps", maps_agree_with_an_array)
