#include "model/thread_blocking.h"

#include "model/thread_dump.h"
#include "model/thread_stack.h"
#include "util/map.h"
#include "util/text.h"

static bool waits_for_class(const struct j9t_java_thread *thread)
{
    return thread->waits_for.kind == J9T_LOCK_CLASS_INITIALIZATION;
}

static void infer_owner(struct j9t_java_thread *waiter, struct j9t_java_thread *owner)
{
    const bool awaits_same_class = waiter->waits_for.address && waiter->waits_for.address == owner->waits_for.address;
    if (waits_for_class(waiter) && waiter->owner_state == J9T_OWNER_STATE_UNKNOWN && waiter != owner &&
        !awaits_same_class) {
        set_lock_owner(waiter, owner);
        waiter->is_owner_inferred = true;
    }
}

/*
 * Only some releases name the initializing thread in a javacore. It is one that runs a static initializer. If all of
 * those wait for classes, they wait for each other, in some order.
 */
static void infer_initializing_threads(const struct j9t_thread_dump *dump)
{
    SCOPED(arena_deinit) struct arena scratch = {};
    j9t_java_threads initializers = {}, other_waiters = {};
    size_t waiting_count = 0;
    FOR_EACH(thread, dump->threads) {
        if (find_frame((*thread)->stack, nullptr, "<clinit>", SIZE_MAX)) {
            PUSH(&scratch, initializers, *thread);
            waiting_count += waits_for_class(*thread);
        } else if (waits_for_class(*thread)) {
            PUSH(&scratch, other_waiters, *thread);
        }
    }
    const size_t count = initializers.count;
    if (!count || (count > 1 && waiting_count < count))
        return;
    for (size_t i = 0; i < count; i++)
        infer_owner(initializers.items[i], initializers.items[(i + 1) % count]);
    FOR_EACH(thread, other_waiters)
        infer_owner(*thread, initializers.items[0]);
    /* A thread that is initializing a subclass has no such frame while it waits for the superclass. */
    if (count == 1 && other_waiters.count)
        infer_owner(initializers.items[0], other_waiters.items[0]);
}

void resolve_implicit_waits(struct j9t_thread_dump *dump)
{
    SCOPED(map_deinit) struct map threads_by_object = {};
    FOR_EACH(thread, dump->threads)
        if ((*thread)->object.known)
            map_put_pointer(&threads_by_object, (*thread)->object.value, *thread);
    bool has_class_waiter = false;
    FOR_EACH(item, dump->threads) {
        struct j9t_java_thread *thread = *item;
        struct j9t_lock *lock = &thread->waits_for;
        if (lock->kind == J9T_LOCK_SYNCHRONIZER &&
            find_frame(thread->stack, "java/util/concurrent/FutureTask", "get", 8))
            lock->kind = J9T_LOCK_TASK;
        if (lock->kind == J9T_LOCK_NOTIFICATION &&
            (string_equals(lock->class_name, "java/lang/J9VMInternals$ClassInitializationLock") ||
             find_frame(thread->stack, "java/lang/J9VMInternals", "initialize", 3)))
            lock->kind = J9T_LOCK_CLASS_INITIALIZATION;
        if (lock->kind == J9T_LOCK_NOTIFICATION && find_frame(thread->stack, "java/lang/Thread", "join", 6)) {
            lock->kind = J9T_LOCK_JOIN;
            struct j9t_java_thread *joined = map_find_pointer(&threads_by_object, lock->address);
            if (joined)
                set_lock_owner(thread, joined);
        }
        has_class_waiter |= lock->kind == J9T_LOCK_CLASS_INITIALIZATION;
    }
    if (has_class_waiter && dump->source_kind == J9T_SOURCE_JAVACORE && dump->has_all_threads)
        infer_initializing_threads(dump);
}

/* A thread that waits for its own read lock is a finding of its own, not a deadlock. */
static struct j9t_java_thread *get_permanent_blocker(const struct j9t_java_thread *thread)
{
    const bool can_time_out =
        thread->is_timed && thread->waits_for.kind != J9T_LOCK_MONITOR && !thread->is_in_reported_cycle;
    return can_time_out || (thread->owner == thread && thread->is_owner_reader) ? nullptr : thread->owner;
}

void find_deadlocks(struct j9t_thread_dump *dump, struct arena *arena)
{
    SCOPED(map_deinit) struct map path_starts = {};
    FOR_EACH(start, dump->threads) {
        struct j9t_java_thread *thread = (*start)->owner ? *start : nullptr;
        for (; thread && !map_find(&path_starts, (uintptr_t)thread); thread = get_permanent_blocker(thread))
            map_put_pointer(&path_starts, (uintptr_t)thread, start);
        if (!thread || map_find_pointer(&path_starts, (uintptr_t)thread) != start)
            continue;
        j9t_java_threads cycle = {};
        for (; !thread->is_deadlocked; thread = thread->owner) {
            thread->is_deadlocked = true;
            PUSH(arena, cycle, thread);
        }
        j9t_java_threads *added = PUSH(arena, dump->deadlocks, cycle);
        if (j9t_is_timed_cycle(dump->deadlocks.items)) {
            *added = dump->deadlocks.items[0];
            dump->deadlocks.items[0] = cycle;
        }
    }
}

struct chain_builder {
    struct j9t_thread_dump *dump;
    struct arena *arena;
    struct map chains_by_root, chains_by_lock;
};

static struct j9t_blocking_chain *get_chain(struct chain_builder *builder, struct map *chains, uint64_t key)
{
    struct j9t_blocking_chain *chain = map_find_pointer(chains, key);
    if (!chain) {
        chain = *PUSH(builder->arena, builder->dump->chains, ARENA_NEW(builder->arena, struct j9t_blocking_chain, 1));
        map_put_pointer(chains, key, chain);
    }
    return chain;
}

static bool waits_for_unowned_lock(const struct j9t_java_thread *thread)
{
    return !thread->owner && thread->activity == J9T_ACTIVITY_LOCK && thread->waits_for.address;
}

/* Follows the owners from `start` to the end of its chain, and adds the threads on the way, outermost first. */
static void add_path(struct chain_builder *builder, struct j9t_java_thread *start, struct arena *scratch)
{
    j9t_java_threads path = {};
    static const struct j9t_blocking_chain on_path = {};
    struct j9t_java_thread *end = start;
    for (; end->owner && !end->chain && !map_find(&builder->chains_by_root, (uintptr_t)end); end = end->owner)
        (*PUSH(scratch, path, end))->chain = &on_path;
    struct j9t_blocking_chain *chain = (struct j9t_blocking_chain *)end->chain;
    if (!chain && waits_for_unowned_lock(end)) {
        chain = get_chain(builder, &builder->chains_by_lock, end->waits_for.address);
        PUSH(scratch, path, end);
    } else if (!chain || chain == &on_path) {
        chain = get_chain(builder, &builder->chains_by_root, (uintptr_t)end);
        chain->root = end;
        end->chain = nullptr;
    }
    while (path.count) {
        struct j9t_java_thread *thread = path.items[--path.count];
        if (thread != chain->root)
            (*PUSH(builder->arena, chain->threads, thread))->chain = chain;
    }
}

static void count_blocked_threads(struct j9t_blocking_chain *chain)
{
    /* Where there is no cycle, a thread follows its owner in the list. */
    for (size_t i = chain->threads.count; i-- > 0;) {
        const struct j9t_java_thread *thread = chain->threads.items[i];
        if (thread->owner)
            thread->owner->blocked_count += 1 + thread->blocked_count;
    }
    if (chain->root)
        ((struct j9t_java_thread *)chain->root)->blocked_count = chain->threads.count;
    SCOPED(map_deinit) struct map counts_by_lock = {};
    uint64_t max_count = 0;
    FOR_EACH(thread, chain->threads) {
        if ((*thread)->owner != chain->root)
            continue;
        const uint64_t count = *map_slot(&counts_by_lock, (*thread)->waits_for.address) += 1 + (*thread)->blocked_count;
        if (count > max_count && (!chain->waiter || chain->waiter->waits_for.address != (*thread)->waits_for.address))
            chain->waiter = *thread;
        max_count = max_u64(max_count, count);
    }
}

static int compare_chains(const void *left, const void *right)
{
    const struct j9t_blocking_chain *first = *(struct j9t_blocking_chain *const *)left;
    const struct j9t_blocking_chain *second = *(struct j9t_blocking_chain *const *)right;
    return compare_u64(second->threads.count, first->threads.count)
               ?: compare_u64(first->waiter->waits_for.address, second->waiter->waits_for.address);
}

void find_blocking_chains(struct j9t_thread_dump *dump, struct arena *arena)
{
    struct chain_builder builder = {.dump = dump, .arena = arena};
    SCOPED(arena_deinit) struct arena scratch = {};
    FOR_EACH(thread, dump->threads)
        if (!(*thread)->chain && ((*thread)->owner || waits_for_unowned_lock(*thread)))
            add_path(&builder, *thread, &scratch);
    map_deinit(&builder.chains_by_root);
    map_deinit(&builder.chains_by_lock);
    size_t kept_count = 0;
    FOR_EACH(chain, dump->chains) {
        count_blocked_threads(*chain);
        if ((*chain)->waiter)
            dump->chains.items[kept_count++] = *chain;
    }
    dump->chains.count = kept_count;
    SORT(dump->chains, compare_chains);
}
