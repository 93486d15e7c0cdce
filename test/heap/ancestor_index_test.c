#include "heap/ancestor_index.h"
#include "support/suite.h"
#include "util/macros.h"

constexpr uint32_t MAX_NODE_COUNT = 3000;
constexpr uint32_t PAIR_COUNT = 2000;

static uint32_t get_random(unsigned *state, uint64_t limit)
{
    return (uint32_t)((uint64_t)rand_r(state) % limit);
}

static uint32_t climb_to_common_ancestor(const uint32_t *parents, struct node_pair pair)
{
    while (pair.first != pair.second)
        pair =
            (struct node_pair){(uint32_t)min_u64(pair.first, pair.second), parents[max_u64(pair.first, pair.second)]};
    return pair.first;
}

START_TEST(common_ancestor_is_the_one_that_climbing_finds)
{
    for (unsigned seed = 1; seed <= 40; seed++) {
        unsigned state = seed;
        const uint32_t count = seed == 1 ? 1 : 1 + get_random(&state, MAX_NODE_COUNT);
        const uint32_t max_distance = 1U << get_random(&state, 12);
        uint32_t parents[MAX_NODE_COUNT] = {}, positions[MAX_NODE_COUNT];
        for (uint32_t node = 1; node < count; node++)
            parents[node] = node - 1 - get_random(&state, min_u64(node, max_distance));
        SCOPED(page_pool_deinit) struct page_pool pool = {};
        SCOPED(ancestor_index_deinit)
        struct ancestor_index index = build_ancestor_index(parents, count, positions, &pool);
        uint32_t wrong_count = 0;
        for (uint32_t i = 0; i < PAIR_COUNT; i++) {
            const struct node_pair pair = {get_random(&state, count), get_random(&state, count)};
            uint32_t ancestor;
            find_common_ancestors(&index, &(struct node_pair){positions[pair.first], positions[pair.second]}, 1,
                                  &ancestor);
            wrong_count += ancestor != positions[climb_to_common_ancestor(parents, pair)];
        }
        ck_assert_msg(!wrong_count, "seed %u: %u pairs are wrong", seed, wrong_count);
    }
}
END_TEST

SUITE("ancestor index", common_ancestor_is_the_one_that_climbing_finds)
