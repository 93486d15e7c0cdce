#include "heap/paths.h"
#include "support/suite.h"

/* The root holds an array, whose element `i` is the object FIRST_ELEMENT + i. Only the first element holds another. */
constexpr uint32_t ARRAY_LENGTH = 600'000;
constexpr object_id ARRAY = FIRST_OBJECT;
constexpr object_id FIRST_ELEMENT = ARRAY + 1;
constexpr object_id NESTED_OBJECT = FIRST_ELEMENT + ARRAY_LENGTH;

static void read_references(const struct object_graph *, const object_id *holders, size_t count, uint32_t first,
                            struct reference_batch *batches_ret)
{
    for (size_t i = 0; i < count; i++) {
        struct reference_batch *batch = &batches_ret[i];
        batch->end = holders[i] == ARRAY ? ARRAY_LENGTH : holders[i] == FIRST_ELEMENT;
        batch->count = batch->holder_class = 0;
        for (uint32_t position = first; position < min_u64(batch->end, first + REFERENCE_BATCH_SIZE); position++) {
            batch->positions[batch->count] = position;
            batch->targets[batch->count++] = holders[i] == ARRAY ? FIRST_ELEMENT + position : NESTED_OBJECT;
        }
    }
}

/* Returns how many objects are reached before NESTED_OBJECT. */
static uint32_t search_all_objects(bool splits_arrays)
{
    static const struct graph_reader reader = {.read_references = read_references};
    struct object_graph graph = {&reader, .roots = {&(struct graph_root){ARRAY, 0}, 1}, .end = NESTED_OBJECT + 1};
    SCOPED(path_search_deinit) struct path_search search = {};
    struct error error;
    ck_assert(path_search_init(&search, &graph, nullptr, ANY_ROOT, &error));
    search.splits_arrays = splits_arrays;
    uint32_t count = 0, nested_index = 0, correct_element_count = 0;
    for (object_id id; (id = reach_next_object(&search)); count++) {
        const struct queue_entry entry = search.queue[search.reported_count - 1];
        if (id == NESTED_OBJECT)
            nested_index = count;
        else if (id != ARRAY)
            correct_element_count +=
                search.queue[entry.holder_index].object == ARRAY && entry.position == id - FIRST_ELEMENT;
    }
    ck_assert_uint_eq(count, ARRAY_LENGTH + 2);
    ck_assert_uint_eq(correct_element_count, ARRAY_LENGTH);
    return nested_index;
}

START_TEST(search_is_breadth_first)
{
    ck_assert_uint_eq(search_all_objects(false), ARRAY_LENGTH + 1);
}
END_TEST

START_TEST(split_array_is_searched_in_parts_and_completely)
{
    ck_assert_uint_lt(search_all_objects(true), ARRAY_LENGTH / 2);
}
END_TEST

SUITE("heap paths", search_is_breadth_first, split_array_is_searched_in_parts_and_completely)
