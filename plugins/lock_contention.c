/* Threads that wait behind one thread, which could still release them. */
#include <j9triage/hangs.h>

/* A thread or two behind a lock are normal. The weaker the other evidence, the more threads it takes. */
static constexpr size_t MIN_STUCK_COUNT = 3;
static constexpr size_t MIN_COUNT_BEHIND_STALLED_OWNER = 4;
static constexpr size_t MIN_RECURRING_COUNT = 8;
static constexpr size_t MIN_COUNT_BEHIND_RUNNING_OWNER = 10;
static constexpr size_t MAX_OTHER_CHAIN_COUNT = 4;
static constexpr size_t MAX_LATE_THREAD_COUNT = 3;

struct contention {
    const struct j9t_blocking_chain *chain;
    size_t dump_index, waiter_count;
    size_t stuck_dump_count; /* over which several waiters made no progress; 0 if they did */
    bool is_recurring;       /* the same code is contended in every dump */
    enum j9t_confidence confidence;
};

static size_t count_lock_waiters(const struct j9t_blocking_chain *chain, uint64_t min_unchanged_count)
{
    size_t count = 0;
    J9T_FOR_EACH(thread, chain->threads)
        count += (*thread)->activity == J9T_ACTIVITY_LOCK && (*thread)->unchanged_count >= min_unchanged_count;
    return count;
}

/* A few of the threads behind a busy lock look stuck by chance. */
static bool are_most_waiters_stuck(const struct j9t_blocking_chain *chain)
{
    size_t repeated_count = 0;
    J9T_FOR_EACH(thread, chain->threads)
        repeated_count += (*thread)->previous && (*thread)->previous->activity == J9T_ACTIVITY_LOCK;
    return count_lock_waiters(chain, 1) * 2 > repeated_count;
}

static bool has_other_finding(const struct j9t_blocking_chain *chain)
{
    const struct j9t_java_thread *root = chain->root;
    return chain->waiter->owner_state == J9T_OWNER_STATE_TERMINATED || j9t_find_initializer_helper(chain) ||
           (root && (root->is_deadlocked || j9t_is_upgrading_read_lock(root)));
}

static bool is_held_by_readers(const struct j9t_blocking_chain *chain)
{
    return !chain->root && chain->waiter->owner_state == J9T_OWNER_STATE_UNKNOWN &&
           (j9t_has(chain->waiter->waits_for.class_name, "ReadWriteLock") ||
            j9t_has(chain->waiter->waits_for.class_name, "StampedLock"));
}

/* Writing a file is usually as brief as running. Reading a pipe is not. */
static bool is_owner_stalled(const struct j9t_blocking_chain *chain)
{
    const struct j9t_java_thread *root = chain->root;
    if (!root)
        return is_held_by_readers(chain) || chain->waiter->owner_state != J9T_OWNER_STATE_UNKNOWN;
    if (root->activity == J9T_ACTIVITY_FILE)
        return j9t_has(root->stack->frames.items[0].method, "read");
    return root->activity != J9T_ACTIVITY_RUNNING && root->activity != J9T_ACTIVITY_NONE;
}

static bool is_contended_in(const struct j9t_thread_dump *dump, const struct j9t_java_thread *waiter)
{
    J9T_FOR_EACH(chain, dump->chains) {
        if ((*chain)->threads.count < MIN_RECURRING_COUNT)
            break;
        if (j9t_is((*chain)->waiter->waits_for.class_name, waiter->waits_for.class_name) &&
            j9t_is((*chain)->waiter->stack->application_method, waiter->stack->application_method))
            return true;
    }
    return false;
}

/* Returns false if the chain is no finding. */
static bool assess_chain(const struct j9t_incident *incident, struct contention *contention)
{
    const struct j9t_blocking_chain *chain = contention->chain;
    const size_t dump_count = incident->thread_dumps.count;
    const size_t count = contention->waiter_count = count_lock_waiters(chain, 0);
    if (count < MIN_STUCK_COUNT || has_other_finding(chain))
        return false;
    for (size_t run = 1; are_most_waiters_stuck(chain) && count_lock_waiters(chain, run) >= MIN_STUCK_COUNT; run++)
        contention->stuck_dump_count = run + 1;
    if (contention->stuck_dump_count) {
        const bool is_proven = contention->stuck_dump_count > 2 && chain->waiter->cpu_time_ns.known;
        contention->confidence = is_proven ? J9T_CERTAIN : J9T_LIKELY;
        return true;
    }
    if (contention->dump_index + 1 < dump_count || (chain->root && chain->root->is_dumping))
        return false;
    contention->is_recurring = dump_count > 1;
    J9T_FOR_EACH(dump, incident->thread_dumps)
        contention->is_recurring = contention->is_recurring && is_contended_in(*dump, chain->waiter);
    const bool is_large = count >= MIN_COUNT_BEHIND_RUNNING_OWNER, is_stalled = is_owner_stalled(chain);
    if (dump_count > 1) {
        contention->confidence = contention->is_recurring && dump_count > 2 ? J9T_LIKELY : J9T_POSSIBLE;
        return contention->is_recurring || (is_large && is_stalled && chain->root);
    }
    contention->confidence = is_large && is_stalled && chain->root ? J9T_LIKELY : J9T_POSSIBLE;
    return is_stalled ? count >= MIN_COUNT_BEHIND_STALLED_OWNER : is_large && chain->root;
}

static const char *format_lock(struct j9t_context *context, const struct j9t_java_thread *waiter)
{
    const struct j9t_lock *lock = &waiter->waits_for;
    if (lock->kind == J9T_LOCK_CLASS_INITIALIZATION)
        return J9T_FORMAT(context, "the initialization of %s", j9t_has(lock->label, "@0x") ? "a class" : lock->label);
    return lock->label ?: "a lock";
}

static const char *describe_owner(struct j9t_context *context, const struct j9t_blocking_chain *chain)
{
    const struct j9t_java_thread *root = chain->root, *waiter = chain->waiter;
    if (root)
        return J9T_FORMAT(context, "behind %s, which is %s%s", j9t_format_thread(context, root),
                          j9t_describe_activity(root->activity), j9t_format_location(context, root));
    if (waiter->owner_state == J9T_OWNER_STATE_DETACHED)
        return J9T_FORMAT(context, "behind \"%s\", which has terminated or is an unmounted virtual thread",
                          waiter->owner_name ?: "");
    if (waiter->owner_state == J9T_OWNER_STATE_LIVE)
        return "behind an unmounted virtual thread";
    return J9T_FORMAT(context, "on %s, whose %s the dump does not name", format_lock(context, waiter),
                      is_held_by_readers(chain) ? "readers" : "owner");
}

static const char *get_advice(const struct contention *contention)
{
    const struct j9t_blocking_chain *chain = contention->chain;
    if (is_held_by_readers(chain))
        return "Take a core, which names the readers of a ReentrantReadWriteLock. A writer that still holds the read "
               "lock itself waits forever, and blocks every later reader.";
    if (!chain->root && !contention->is_recurring)
        return "Take a core, which shows the owner and its stack.";
    if (contention->is_recurring || chain->root->activity == J9T_ACTIVITY_RUNNING)
        return "Do less work while holding this lock, or replace it with finer locks or a concurrent data structure.";
    if (chain->root->activity == J9T_ACTIVITY_NETWORK || chain->root->activity == J9T_ACTIVITY_FILE)
        return "Find out why the owner's I/O does not complete, and give it a timeout. Move it out of the lock.";
    if (chain->root->activity == J9T_ACTIVITY_IDLE && chain->waiter->waits_for.kind == J9T_LOCK_SYNCHRONIZER)
        return "The owner is waiting for new work, so an earlier task may have left without `unlock()`. Release the "
               "lock in a `finally` block.";
    return "Find out what the owner is waiting for. Release the lock before sleeping or waiting.";
}

/* Behind unnamed readers, the writer is the thread that matters. */
static const struct j9t_java_thread *select_thread(const struct j9t_blocking_chain *chain)
{
    if (is_held_by_readers(chain))
        J9T_FOR_EACH(thread, chain->threads)
            J9T_FOR_EACH(frame, (*thread)->stack->frames)
                if (j9t_has(frame->class_name, "$WriteLock") || j9t_is(frame->method, "writeLock"))
                    return *thread;
    return chain->root ?: chain->waiter;
}

static void report_contention(struct j9t_context *context, const struct contention *contention)
{
    const struct j9t_blocking_chain *chain = contention->chain;
    const struct j9t_java_thread *waiter = chain->waiter;
    const size_t dump_count = context->incident->thread_dumps.count;
    struct j9t_finding *finding =
        J9T_REPORT(context, J9T_OBSERVATION, contention->confidence, "%zu threads are blocked %s.",
                   chain->threads.count, describe_owner(context, chain));
    j9t_set_finding_thread(finding, select_thread(chain));
    /* Which thread owns a busy lock, and where it is, differs from dump to dump. */
    if (contention->is_recurring || (chain->root && chain->root->activity == J9T_ACTIVITY_RUNNING))
        finding->culprit = waiter->stack->application_method;
    J9T_EVIDENCE(context, "%s waits%s for %s.", j9t_format_thread(context, waiter),
                 j9t_format_location(context, waiter), format_lock(context, waiter));
    J9T_EVIDENCE(context, "Blocked: %s.", j9t_format_threads(context, &chain->threads));
    if (contention->stuck_dump_count)
        J9T_EVIDENCE(context, "%zu of them made no progress in %s.%s",
                     count_lock_waiters(chain, contention->stuck_dump_count - 1),
                     j9t_format_period(context, contention->dump_index, contention->stuck_dump_count),
                     contention->dump_index + 1 < dump_count ? " That had ended by the last dump." : "");
    else if (contention->is_recurring)
        J9T_EVIDENCE(context, "The threads make progress, but at least %zu wait in this method in each of %s.",
                     MIN_RECURRING_COUNT, j9t_format_period(context, dump_count - 1, dump_count));
    J9T_ADVISE(context, "%s", get_advice(contention));
    if (!contention->stuck_dump_count)
        j9t_advise_series(context);
}

static void examine_contention(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    struct contention found[1 + MAX_OTHER_CHAIN_COUNT];
    size_t found_count = 0;
    /* The latest dump that shows contention is reported. */
    for (size_t index = incident->thread_dumps.count;
         j9t_may_be_hung(&incident->failure) && !found_count && index-- > 0;) {
        J9T_FOR_EACH(chain, incident->thread_dumps.items[index]->chains) {
            struct contention contention = {.chain = *chain, .dump_index = index};
            if (found_count < sizeof found / sizeof *found && assess_chain(incident, &contention))
                found[found_count++] = contention;
        }
    }
    size_t best = 0;
    for (size_t i = 1; i < found_count; i++)
        best = found[i].confidence > found[best].confidence ? i : best;
    if (found_count)
        report_contention(context, &found[best]);
    for (size_t i = 0; i < found_count; i++)
        if (i != best)
            J9T_EVIDENCE(context, "Another %zu threads are blocked %s.", found[i].chain->threads.count,
                         describe_owner(context, found[i].chain));
}

/* 0 for a thread that may simply not have run since the request. */
static uint32_t rank_access_holder(const struct j9t_java_thread *thread)
{
    return thread->is_in_critical_region ? 2 : thread->unchanged_count > 0;
}

static void examine_exclusive_access(struct j9t_context *context)
{
    const struct j9t_thread_dump *dump = j9t_get_last_dump(context->incident);
    if (!dump || !j9t_may_be_hung(&context->incident->failure))
        return;
    const struct j9t_java_thread *holder = nullptr;
    size_t holder_count = 0;
    J9T_FOR_EACH(thread, dump->threads) {
        if (!(*thread)->delays_exclusive_access || (*thread)->is_dumping)
            continue;
        holder_count++;
        if (!holder || rank_access_holder(*thread) > rank_access_holder(holder))
            holder = *thread;
    }
    /* When many threads are late, they are waiting for a CPU. */
    if (!holder || (!rank_access_holder(holder) && holder_count > MAX_LATE_THREAD_COUNT))
        return;
    const bool is_repeated = holder->previous && holder->previous->delays_exclusive_access;
    const char *name = j9t_format_thread(context, holder);
    const enum j9t_confidence confidence = holder->is_in_critical_region ? J9T_LIKELY : J9T_POSSIBLE;
    j9t_set_finding_thread(
        J9T_REPORT(context, J9T_OBSERVATION, is_repeated ? confidence + 1 : confidence,
                   "The JVM is waiting for exclusive VM access, as a collection does, and %s has not released its "
                   "access%s. Every other Java thread stops until it does.",
                   name, holder->is_in_critical_region ? ": it is inside a JNI critical region" : ""),
        holder);
    J9T_EVIDENCE(context, "%s is %s%s. Threads that have not responded: %zu of %zu.", name,
                 j9t_describe_activity(holder->activity), j9t_format_location(context, holder), holder_count,
                 dump->threads.count);
    J9T_ADVISE(context,
               holder->is_in_critical_region
                   ? "Native code must not block or run for long between GetPrimitiveArrayCritical or "
                     "GetStringCritical and the matching release. Copy the data instead."
                   : "Take two cores with `gcore`, some seconds apart. If the thread has not moved, its native "
                     "stack shows where it is stuck in the JVM or in compiled code: report that to OpenJ9.");
}

static const struct j9t_signature signatures[] = {
    {
        .id = "lock-contention",
        .title = "Many threads are blocked behind one",
        .explanation = "Three or more threads that make no progress behind a lock over a series of dumps; eight behind "
                       "the same lock in every dump; or, in one dump, four behind an owner that is itself waiting, or "
                       "ten behind one that is running. A thread or two behind a lock do not match.",
        .specificity = J9T_BY_SIGNAL,
        .examine = examine_contention,
    },
    {
        .id = "exclusive-access-stall",
        .title = "A thread holds up exclusive VM access",
        .explanation = "A request for exclusive VM access is pending, and a thread has not responded. Only a dump that "
                       "was written without exclusive access can show this, such as a core from gcore.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_exclusive_access,
    },
};

J9T_PLUGIN(signatures);
