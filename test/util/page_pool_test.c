#include "support/suite.h"
#include "util/macros.h"
#include "util/pages.h"

#include <string.h>

constexpr size_t MEBIBYTE = 1 << 20;

static bool is_filled_with(const uint8_t *bytes, size_t size, uint8_t value)
{
    return bytes[0] == value && memcmp(bytes, bytes + 1, size - 1) == 0;
}

START_TEST(reused_memory_is_zeroed_and_belongs_to_one_array)
{
    SCOPED(page_pool_deinit) struct page_pool pool = {};
    pool_free(&pool, memset(pool_alloc(&pool, 16, MEBIBYTE), 1, 16 * MEBIBYTE));
    ck_assert_uint_ge(pool.pages.count, 7);
    const size_t sizes[] = {100, 5 * MEBIBYTE, 20 * MEBIBYTE};
    uint8_t *arrays[COUNT_OF(sizes)];
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        arrays[i] = pool_alloc(&pool, sizes[i], 1);
        ck_assert(is_filled_with(arrays[i], sizes[i], 0));
        memset(arrays[i], (int)i + 2, sizes[i]);
    }
    ck_assert_uint_eq(pool.pages.count, 0);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        ck_assert(is_filled_with(arrays[i], sizes[i], (uint8_t)(i + 2)));
        pool_free(&pool, arrays[i]);
    }
}
END_TEST

START_TEST(unwritten_memory_stays_out_of_the_pool)
{
    SCOPED(page_pool_deinit) struct page_pool pool = {};
    pool_free(&pool, memset(pages_alloc(64, MEBIBYTE), 1, 5 * MEBIBYTE));
    ck_assert_uint_le(pool.pages.count, 3);
}
END_TEST

START_TEST(shrunk_array_keeps_its_start)
{
    for (size_t size = 1; size <= 16 * MEBIBYTE; size = size * 2 + MEBIBYTE - 1) {
        SCOPED(page_pool_deinit) struct page_pool pool = {};
        uint8_t *array = memset(pages_alloc(32, MEBIBYTE), 1, 32 * MEBIBYTE);
        pool_shrink(&pool, array, size);
        ck_assert_uint_ge(pool.pages.count, 6);
        pages_free(pool_alloc(&pool, 32, MEBIBYTE));
        ck_assert(is_filled_with(array, size, 1));
        pool_free(&pool, array);
    }
}
END_TEST

SUITE("page pool", reused_memory_is_zeroed_and_belongs_to_one_array, unwritten_memory_stays_out_of_the_pool,
      shrunk_array_keeps_its_start)
