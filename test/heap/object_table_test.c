#include "heap/object_table.h"
#include "support/suite.h"

#include <stdatomic.h>

constexpr uint32_t BATCH_COUNT = 1500;
constexpr object_id END = FIRST_OBJECT + BATCH_COUNT * OBJECT_BATCH_SIZE;
constexpr uint64_t MAX_ARRAY_SIZE = 24 + 8 * (uint64_t)UINT32_MAX;

/* The first objects are of a few kinds, and the later ones of more than a palette holds. */
static struct heap_object create_object(object_id id)
{
    const uint32_t kind = id % (id < END / 2 ? 7 : 1000);
    return (struct heap_object){id, kind == 1 ? MAX_ARRAY_SIZE : 16 + kind / 3 * SIZE_UNIT,
                                kind == 2 ? MAX_CLASS_COUNT - 1 : kind % 3};
}

/* Where the object would lie if its batch had no holes. */
static uint64_t get_packed_address(object_id id)
{
    const object_id first = id - (id - FIRST_OBJECT) % OBJECT_BATCH_SIZE;
    uint64_t address = create_object(first).address;
    for (object_id earlier = first; earlier < id; earlier++)
        address += create_object(earlier).size;
    return address;
}

static void add_correct_ids(void *context, size_t, struct object_run run)
{
    uint64_t size = 0, id_sum = 0;
    for (uint32_t i = 0; i < run.count; i++) {
        const struct heap_object expected = create_object(run.first + i);
        size += expected.size;
        if (get_run_class(run, i) == expected.class_index && get_run_size(run, i) == expected.size)
            id_sum += run.first + i;
    }
    if (run.size == size && run.address == get_packed_address(run.first))
        atomic_fetch_add((_Atomic uint64_t *)context, id_sum);
}

START_TEST(runs_give_each_object_once_with_its_class_and_size)
{
    struct object_table *table = object_table_create(END);
    uint64_t expected_sum = 0;
    for (uint32_t index = 0; index < BATCH_COUNT; index++) {
        const object_id first = FIRST_OBJECT + index * OBJECT_BATCH_SIZE;
        struct object_batch batch = {.count = index % 10 ? OBJECT_BATCH_SIZE : index % OBJECT_BATCH_SIZE};
        for (uint32_t i = 0; i < batch.count; i++) {
            batch.items[i] = create_object(first + i);
            expected_sum += first + i;
        }
        add_table_objects(table, index % 3, first, &batch);
    }
    _Atomic uint64_t sum = 0;
    visit_object_runs(table, add_correct_ids, (void *)&sum);
    object_table_destroy(table);
    ck_assert_uint_eq(sum, expected_sum);
}
END_TEST

SUITE("object table", runs_give_each_object_once_with_its_class_and_size)
