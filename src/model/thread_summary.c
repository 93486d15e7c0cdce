#include "model/thread_summary.h"

#include "model/flame_graph.h"
#include "util/map.h"
#include "util/text.h"

#include <string.h>

static constexpr size_t MAX_GROUP_COUNT = 5;
static constexpr size_t MAX_GROUP_NAME_COUNT = 3;
static constexpr size_t MAX_GROUP_FRAME_COUNT = 16;
static constexpr size_t MAX_BLOCKING_NODE_COUNT = 60;
static constexpr size_t MAX_PATTERN_COUNT = 10;
static constexpr size_t MAX_HISTORY_COUNT = 30;

static struct j9t_dump_counts count_threads(const struct j9t_thread_dump *dump)
{
    struct j9t_dump_counts counts = {
        .path = dump->path, .elapsed_ms = dump->elapsed_ms, .thread_count = dump->threads.count};
    FOR_EACH(item, dump->threads) {
        const struct j9t_java_thread *thread = *item;
        counts.virtual_count += thread->is_virtual;
        if (thread->is_idle)
            counts.idle_count++;
        else if (thread->activity == J9T_ACTIVITY_RUNNING)
            counts.running_count++;
        else if (thread->activity == J9T_ACTIVITY_NETWORK || thread->activity == J9T_ACTIVITY_FILE)
            counts.io_count++;
        else if (thread->activity == J9T_ACTIVITY_LOCK)
            counts.blocked_count++;
        else
            counts.waiting_count++;
    }
    return counts;
}

static bool is_of_interest(const struct j9t_java_thread *thread)
{
    return !thread->is_idle && !thread->is_dumping;
}

static int compare_groups(const void *left, const void *right)
{
    const struct j9t_stack_group *first = left, *second = right;
    return compare_u64(second->thread_count, first->thread_count) ?: compare_u64(first->activity, second->activity) ?: strcmp(first->thread_names.items[0], second->thread_names.items[0]);
}

static void add_stack_groups(struct j9t_thread_summary *summary, const struct j9t_thread_dump *dump,
                             struct arena *arena)
{
    SCOPED(map_deinit) struct map positions = {};
    FOR_EACH(item, dump->threads) {
        const struct j9t_java_thread *thread = *item;
        if (!is_of_interest(thread))
            continue;
        uint64_t *position = map_slot(&positions, thread->stack->hash + thread->activity);
        if (!*position || !summary->stack_groups.items) {
            PUSH(arena, summary->stack_groups,
                 (struct j9t_stack_group){.activity = thread->activity,
                                          .method = thread->stack->application_method,
                                          .java_stack = thread->stack->frames});
            *position = summary->stack_groups.count;
        }
        struct j9t_stack_group *group = &summary->stack_groups.items[*position - 1];
        group->java_stack.count = min_u64(group->java_stack.count, MAX_GROUP_FRAME_COUNT);
        group->thread_count++;
        group->unchanged_count += thread->unchanged_count > 0;
        if (group->thread_names.count < MAX_GROUP_NAME_COUNT)
            PUSH(arena, group->thread_names, thread->name ?: "");
    }
    SORT(summary->stack_groups, compare_groups);
    summary->stack_groups.count = min_u64(summary->stack_groups.count, MAX_GROUP_COUNT);
}

struct pending_node {
    const struct j9t_java_thread *thread;
    uint32_t depth;
    uint64_t thread_count;
};
typedef LIST(struct pending_node) pending_nodes;

static int compare_pending_nodes(const void *left, const void *right)
{
    const struct pending_node *first = left, *second = right;
    return compare_u64(first->thread_count + first->thread->blocked_count,
                       second->thread_count + second->thread->blocked_count)
               ?: strcmp(second->thread->name ?: "", first->thread->name ?: "");
}

/* Pushes the threads that wait directly for `owner`, with the largest subtree on top. */
static void push_waiters(pending_nodes *stack, const struct j9t_blocking_chain *chain,
                         const struct j9t_java_thread *owner, uint32_t depth, struct arena *arena)
{
    pending_nodes waiters = {};
    SCOPED(map_deinit) struct map positions = {};
    FOR_EACH(item, chain->threads) {
        const struct j9t_java_thread *thread = *item;
        if (thread->owner != owner)
            continue;
        const uint64_t key = thread->blocked_count || thread->is_deadlocked
                                 ? (uintptr_t)thread
                                 : thread->stack->hash + thread->waits_for.address;
        uint64_t *position = map_slot(&positions, key);
        if (!*position || !waiters.items) {
            PUSH(arena, waiters, (struct pending_node){thread, depth, 0});
            *position = waiters.count;
        }
        waiters.items[*position - 1].thread_count++;
    }
    SORT(waiters, compare_pending_nodes);
    FOR_EACH(waiter, waiters)
        PUSH(arena, *stack, *waiter);
}

static void add_blocking_tree(struct j9t_thread_summary *summary, const struct j9t_blocking_chain *chain,
                              struct arena *arena)
{
    pending_nodes stack = {};
    if (chain->root) {
        PUSH(arena, stack, (struct pending_node){chain->root, 0, 1});
    } else {
        PUSH(arena, summary->blocking_tree,
             (struct j9t_blocking_node){.lock = chain->waiter->waits_for.label, .blocked_count = chain->threads.count});
        push_waiters(&stack, chain, nullptr, 1, arena);
    }
    while (stack.count && summary->blocking_tree.count < MAX_BLOCKING_NODE_COUNT) {
        const struct pending_node node = stack.items[--stack.count];
        const struct j9t_java_thread *thread = node.thread;
        PUSH(arena, summary->blocking_tree,
             (struct j9t_blocking_node){.depth = node.depth,
                                        .thread = thread->name ?: "",
                                        .thread_count = node.thread_count,
                                        .blocked_count = thread->blocked_count,
                                        .lock = node.depth || thread->owner ? thread->waits_for.label : nullptr,
                                        .activity = thread->activity,
                                        .method = thread->stack->application_method,
                                        .is_deadlocked = thread->is_deadlocked});
        if (thread->blocked_count)
            push_waiters(&stack, chain, thread, node.depth + 1, arena);
    }
}

static int compare_final_counts(const void *left, const void *right)
{
    const struct j9t_name_counts *first = left, *second = right;
    const size_t last = first->thread_counts.count - 1;
    return compare_u64(second->thread_counts.items[last], first->thread_counts.items[last])
               ?: strcmp(first->name, second->name);
}

static void add_name_counts(struct j9t_thread_summary *summary, const struct j9t_incident *incident,
                            struct arena *arena)
{
    const size_t dump_count = incident->thread_dumps.count;
    SCOPED(string_map_deinit) struct string_map positions = {};
    for (size_t index = 0; index < dump_count; index++) {
        FOR_EACH(group, incident->thread_dumps.items[index]->name_patterns) {
            if ((*group)->threads.count > 1 && !(*string_map_slot(&positions, (*group)->name))) {
                PUSH(arena, summary->name_patterns,
                     (struct j9t_name_counts){(*group)->name, {ARENA_NEW(arena, uint64_t, dump_count), dump_count}});
                *string_map_slot(&positions, (*group)->name) = summary->name_patterns.count;
            }
        }
    }
    for (size_t index = 0; index < dump_count; index++) {
        FOR_EACH(group, incident->thread_dumps.items[index]->name_patterns) {
            const uint64_t *position = string_map_find(&positions, (*group)->name);
            if (position && summary->name_patterns.items)
                summary->name_patterns.items[*position - 1].thread_counts.items[index] = (*group)->threads.count;
        }
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a list with a count has items. */
    SORT(summary->name_patterns, compare_final_counts);
    summary->name_patterns.count = min_u64(summary->name_patterns.count, MAX_PATTERN_COUNT);
}

struct ranked_thread {
    const struct j9t_java_thread *last_seen;
    size_t dump_index;
    uint64_t score;
};

static int compare_scores(const void *left, const void *right)
{
    const struct ranked_thread *first = left, *second = right;
    return compare_u64(second->score, first->score)
               ?: strverscmp(first->last_seen->name ?: "", second->last_seen->name ?: "");
}

static struct j9t_number get_cpu_percent(const struct j9t_java_thread *thread)
{
    return thread->cpu_percent.known ? thread->cpu_percent : thread->top_cpu_percent;
}

static struct j9t_thread_history trace_history(const struct ranked_thread *ranked, size_t dump_count,
                                               struct arena *arena)
{
    struct thread_sample *samples = ARENA_NEW(arena, struct thread_sample, dump_count);
    size_t index = ranked->dump_index;
    for (const struct j9t_java_thread *thread = ranked->last_seen; thread; thread = thread->previous) {
        samples[index--] = (struct thread_sample){.activity = thread->activity,
                                                  .method = thread->stack->application_method,
                                                  .cpu_percent = get_cpu_percent(thread),
                                                  .is_present = true,
                                                  .is_idle = thread->is_idle,
                                                  .is_unchanged = thread->unchanged_count > 0};
    }
    return (struct j9t_thread_history){ranked->last_seen->name, {samples, dump_count}};
}

/* Selects the threads that block others, use CPU time or have work in progress, in that order. */
static void add_histories(struct j9t_thread_summary *summary, const struct j9t_incident *incident, struct arena *arena)
{
    LIST(struct ranked_thread) ranking = {};
    SCOPED(map_deinit) struct map continued = {};
    for (size_t index = incident->thread_dumps.count; index-- > 0;) {
        FOR_EACH(item, incident->thread_dumps.items[index]->threads) {
            if ((*item)->previous)
                map_add(&continued, (uintptr_t)(*item)->previous);
            uint64_t score = 0;
            if (!map_find(&continued, (uintptr_t)*item))
                for (const struct j9t_java_thread *thread = *item; thread; thread = thread->previous)
                    score +=
                        thread->blocked_count * 30 + get_cpu_percent(thread).value / 5 * 5 + is_of_interest(thread);
            if (score)
                PUSH(arena, ranking, (struct ranked_thread){*item, index, score});
        }
    }
    SORT(ranking, compare_scores);
    for (size_t i = 0; i < min_u64(ranking.count, MAX_HISTORY_COUNT); i++)
        PUSH(arena, summary->histories, trace_history(&ranking.items[i], incident->thread_dumps.count, arena));
}

struct j9t_thread_summary summarize_threads(const struct j9t_incident *incident, struct arena *arena)
{
    struct j9t_thread_summary summary = {};
    const struct j9t_thread_dump *last = nullptr;
    bool has_cpu_samples = false;
    FOR_EACH(dump, incident->thread_dumps) {
        PUSH(arena, summary.dumps, count_threads(*dump));
        last = *dump;
        FOR_EACH(thread, last->threads)
            has_cpu_samples |= (*thread)->top_cpu_percent.known;
    }
    if (!last)
        return summary;
    add_stack_groups(&summary, last, arena);
    FOR_EACH(chain, last->chains)
        if (summary.blocking_tree.count + 1 < MAX_BLOCKING_NODE_COUNT)
            add_blocking_tree(&summary, *chain, arena);
    add_name_counts(&summary, incident, arena);
    if (summary.dumps.count > 1 || has_cpu_samples)
        add_histories(&summary, incident, arena);
    add_flame_graph(&summary, incident, arena);
    return summary;
}
