/* In preorder, the common ancestor of `low` and a later `high` is the least parent of the nodes in (low, high]. */
#include "heap/ancestor_index.h"

#include "util/macros.h"
#include "util/parallel.h"

constexpr size_t BLOCK_SIZE = 64;
constexpr size_t BLOCKS_PER_TASK = 1 << 12;

ALWAYS_INLINE size_t get_highest_bit(uint64_t value)
{
    return 63 - (size_t)__builtin_clzll(value);
}

ALWAYS_INLINE uint32_t find_minimum(const uint32_t *items, size_t first, size_t end, uint32_t minimum)
{
    for (size_t i = first; i < end; i++)
        minimum = items[i] < minimum ? items[i] : minimum;
    return minimum;
}

MULTIVERSIONED static void store_block_minima(void *context, size_t first_block, size_t end_block)
{
    const struct ancestor_index *index = context;
    for (size_t block = first_block; block < end_block; block++)
        index->minima[block] = find_minimum(index->parents + block * BLOCK_SIZE, 0, BLOCK_SIZE, UINT32_MAX);
}

static void assign_positions(const uint32_t *parents, uint32_t count, uint32_t *positions, uint32_t *parents_ret,
                             struct page_pool *pool)
{
    /* At first each node's number of descendants, and then the last position that its subtree has taken. */
    uint32_t *ends = pool_alloc(pool, count, sizeof *ends);
    for (uint32_t node = count - 1; node > 0; node--)
        ends[parents[node]] += ends[node] + 1;
    positions[0] = ends[0] = 0;
    for (uint32_t node = 1; node < count; node++) {
        const uint32_t parent = parents[node], position = ends[parent] + 1;
        ends[parent] = position + ends[node];
        positions[node] = ends[node] = position;
        parents_ret[position] = positions[parent];
    }
    pool_free(pool, ends);
}

struct ancestor_index build_ancestor_index(const uint32_t *parents, uint32_t count, uint32_t *positions_ret,
                                           struct page_pool *pool)
{
    const size_t block_count = count / BLOCK_SIZE + 1, level_count = get_highest_bit(block_count) + 1;
    struct ancestor_index index = {pool_alloc(pool, block_count * BLOCK_SIZE, sizeof(uint32_t)),
                                   pool_alloc(pool, block_count * level_count, sizeof(uint32_t)), block_count, pool};
    assign_positions(parents, count, positions_ret, index.parents, pool);
    run_on_ranges(block_count, BLOCKS_PER_TASK, store_block_minima, &index);
    uint32_t *level = index.minima;
    for (size_t width = 1; 2 * width <= block_count; width *= 2, level += block_count)
        for (size_t block = 0; block + 2 * width <= block_count; block++)
            level[block_count + block] = (uint32_t)min_u64(level[block], level[block + width]);
    return index;
}

void ancestor_index_deinit(struct ancestor_index *index)
{
    pool_free(index->pool, index->parents);
    pool_free(index->pool, index->minima);
}

ALWAYS_INLINE uint32_t find_common_ancestor(const struct ancestor_index *index, uint32_t low, uint32_t high)
{
    const size_t first = (size_t)low + 1, end = (size_t)high + 1;
    const size_t first_block = first / BLOCK_SIZE, last_block = high / BLOCK_SIZE;
    if (last_block <= first_block + 1)
        return find_minimum(index->parents, first, end, low);
    const size_t level_index = get_highest_bit(last_block - first_block - 1);
    const uint32_t *level = index->minima + level_index * index->block_count;
    uint32_t minimum = (uint32_t)min_u64(level[first_block + 1], level[last_block - ((size_t)1 << level_index)]);
    /* The blocks at the ends seldom matter, and reading their nodes would miss the cache. */
    if (index->minima[first_block] < minimum)
        minimum = find_minimum(index->parents, first, (first_block + 1) * BLOCK_SIZE, minimum);
    if (index->minima[last_block] < minimum)
        minimum = find_minimum(index->parents, last_block * BLOCK_SIZE, end, minimum);
    return minimum;
}

MULTIVERSIONED void find_common_ancestors(const struct ancestor_index *index, const struct node_pair *pairs,
                                          size_t count, uint32_t *positions_ret)
{
    for (size_t i = 0; i < count; i++)
        positions_ret[i] = find_common_ancestor(index, (uint32_t)min_u64(pairs[i].first, pairs[i].second),
                                                (uint32_t)max_u64(pairs[i].first, pairs[i].second));
}
