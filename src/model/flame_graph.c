#include "model/flame_graph.h"

#include "model/frame_roles.h"
#include "model/thread_stack.h"
#include "util/map.h"

#include <string.h>

static constexpr size_t MAX_DEPTH = 256;
static constexpr size_t MAX_NODE_COUNT = 600;

struct weighted_stack {
    const j9t_java_stack *frames;
    uint64_t sample_count;
};
typedef LIST(struct weighted_stack) weighted_stacks;

/* A node before its label is formatted. */
struct tree_node {
    const struct j9t_java_frame *frame;
    uint32_t depth;
    uint64_t sample_count;
};
typedef LIST(struct tree_node) tree_nodes;

static const struct j9t_java_frame *get_frame_at_depth(const j9t_java_stack *frames, size_t depth)
{
    return &frames->items[frames->count - 1 - depth];
}

static int compare_methods(const struct j9t_java_frame *first, const struct j9t_java_frame *second)
{
    return strcmp(first->class_name ?: "", second->class_name ?: "")
               ?: strcmp(first->method ?: "", second->method ?: "");
}

static size_t count_common_frames(const j9t_java_stack *first, const j9t_java_stack *second)
{
    size_t depth = 0;
    while (depth < min_u64(first->count, second->count) &&
           compare_methods(get_frame_at_depth(first, depth), get_frame_at_depth(second, depth)) == 0)
        depth++;
    return depth;
}

static int compare_stacks(const void *left, const void *right)
{
    const j9t_java_stack *first = ((const struct weighted_stack *)left)->frames;
    const j9t_java_stack *second = ((const struct weighted_stack *)right)->frames;
    const size_t depth = count_common_frames(first, second);
    if (depth == first->count || depth == second->count)
        return compare_u64(second->count, first->count);
    return compare_methods(get_frame_at_depth(first, depth), get_frame_at_depth(second, depth));
}

static weighted_stacks collect_stacks(const struct j9t_incident *incident, struct arena *arena)
{
    weighted_stacks stacks = {};
    SCOPED(map_deinit) struct map positions = {};
    FOR_EACH(dump, incident->thread_dumps) {
        FOR_EACH(thread, (*dump)->threads) {
            if ((*thread)->is_idle || (*thread)->is_dumping)
                continue;
            uint64_t *position = map_slot(&positions, (*thread)->stack->hash);
            if (!*position || !stacks.items) {
                PUSH(arena, stacks, (struct weighted_stack){&(*thread)->stack->frames, 0});
                *position = stacks.count;
            }
            stacks.items[*position - 1].sample_count++;
        }
    }
    SORT(stacks, compare_stacks);
    return stacks;
}

/* In sorted order, each stack shares a prefix of nodes with the one before. */
static tree_nodes build_tree(const weighted_stacks *stacks, struct arena *arena)
{
    tree_nodes nodes = {};
    size_t path[MAX_DEPTH] = {};
    FOR_EACH(stack, *stacks) {
        const size_t shared_depth = stack == stacks->items ? 0 : count_common_frames(stack[-1].frames, stack->frames);
        for (uint32_t depth = 0; depth < min_u64(stack->frames->count, MAX_DEPTH); depth++) {
            if (depth >= shared_depth || !nodes.items) {
                path[depth] = nodes.count;
                PUSH(arena, nodes, (struct tree_node){get_frame_at_depth(stack->frames, depth), depth, 0});
            }
            nodes.items[path[depth]].sample_count += stack->sample_count;
        }
    }
    return nodes;
}

/* Ranks a child below its parent, so that a threshold keeps a tree. */
static uint64_t rank_node(const struct tree_node *node)
{
    return node->sample_count * MAX_DEPTH + (MAX_DEPTH - 1 - node->depth);
}

static int compare_ranks(const void *left, const void *right)
{
    return compare_u64(*(const uint64_t *)right, *(const uint64_t *)left);
}

void add_flame_graph(struct j9t_thread_summary *summary, const struct j9t_incident *incident, struct arena *arena)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    const weighted_stacks stacks = collect_stacks(incident, &scratch);
    const tree_nodes nodes = build_tree(&stacks, &scratch);
    LIST(uint64_t) ranks = {};
    FOR_EACH(node, nodes)
        PUSH(&scratch, ranks, rank_node(node));
    SORT(ranks, compare_ranks);
    const uint64_t min_rank = ranks.count > MAX_NODE_COUNT ? ranks.items[MAX_NODE_COUNT] + 1 : 0;
    FOR_EACH(node, nodes)
        if (rank_node(node) >= min_rank)
            PUSH(arena, summary->flame_graph,
                 (struct j9t_flame_node){node->depth, format_method_name(node->frame, arena) ?: "?", node->sample_count,
                                         is_jdk_class(node->frame->class_name)});
}
