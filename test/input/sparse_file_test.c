#include "input/sparse_file.h"
#include "support/suite.h"
#include "util/arena.h"

enum { PAGE = 4096, FULL_PAGES = 1000, SIZE = 3 * FULL_PAGES * PAGE + 17 };

struct striped_stream {
    struct stream stream;
    size_t position;
};

static uint8_t get_byte(size_t offset)
{
    return offset / PAGE % 3 == 1 ? (uint8_t)(offset / PAGE + offset) : 0;
}

static size_t produce(struct stream *stream, uint8_t *bytes_ret, size_t capacity)
{
    struct striped_stream *striped = (struct striped_stream *)stream;
    const size_t size = min_u64(min_u64(capacity, 1000), SIZE - striped->position);
    for (size_t i = 0; i < size; i++)
        bytes_ret[i] = get_byte(striped->position++);
    return size;
}

static uint64_t measure_memory_use(uint64_t budget)
{
    struct striped_stream striped = {{.produce = produce, .limits = &(struct read_limits){0}}, 0};
    SCOPED(mapped_file_close) struct mapped_file file = {0};
    struct error error;
    uint64_t remaining = budget;
    ck_assert(map_stream(&file, &striped.stream, &remaining, &error));
    ck_assert_uint_eq(file.size, SIZE);
    size_t mismatch_count = 0;
    for (size_t i = 0; i < SIZE; i++)
        mismatch_count += file.bytes[i] != get_byte(i);
    ck_assert_uint_eq(mismatch_count, 0);
    return budget - remaining;
}

START_TEST(zero_pages_use_no_memory)
{
    ck_assert_uint_eq(measure_memory_use(SIZE), (uint64_t)FULL_PAGES * PAGE);
}
END_TEST

START_TEST(spills_to_disk_past_the_budget)
{
    const uint64_t budget = (uint64_t)FULL_PAGES * 3 / 4 * PAGE, used = measure_memory_use(budget);
    ck_assert(used > 0 && used <= budget);
    ck_assert_uint_eq(measure_memory_use(0), 0);
}
END_TEST

SUITE("sparse file", zero_pages_use_no_memory, spills_to_disk_past_the_budget)
