/* Helpers for signatures that report on the thread model. */
#ifndef J9TRIAGE_HANGS_H
#define J9TRIAGE_HANGS_H

#include <j9triage/plugin.h>
#include <j9triage/threads.h>

/* NULL if the incident has no thread dump. */
static inline const struct j9t_thread_dump *j9t_get_last_dump(const struct j9t_incident *incident)
{
    return incident->thread_dumps.count ? incident->thread_dumps.items[incident->thread_dumps.count - 1] : NULL;
}

/* The latest dump with a deadlock that has not timed out since, or NULL. */
static inline const struct j9t_thread_dump *j9t_find_deadlocked_dump(const struct j9t_incident *incident)
{
    for (size_t i = incident->thread_dumps.count; i-- > 0;) {
        const struct j9t_thread_dump *dump = incident->thread_dumps.items[i];
        if (dump->deadlocks.count &&
            (dump == j9t_get_last_dump(incident) || !j9t_is_timed_cycle(dump->deadlocks.items)))
            return dump;
    }
    return NULL;
}

/* The name in quotes. Virtual threads often have none. */
static inline const char *j9t_format_thread(struct j9t_context *context, const struct j9t_java_thread *thread)
{
    if (thread->name && *thread->name)
        return J9T_FORMAT(context, "\"%s\"", thread->name);
    const char *kind = thread->is_virtual ? "virtual thread" : "thread";
    return thread->java_id.known ? J9T_FORMAT(context, "%s #%llu", kind, (unsigned long long)thread->java_id.value)
                                 : J9T_FORMAT(context, "an unnamed %s", kind);
}

/* "a", "b", "c", "d" and 56 more */
static inline const char *j9t_format_threads(struct j9t_context *context, const j9t_java_threads *threads)
{
    const size_t max_count = 4;
    const char *list = "";
    for (size_t i = 0; i < threads->count; i++) {
        if (i == max_count)
            return J9T_FORMAT(context, "%s and %zu more", list, threads->count - i);
        const char *separator = i + 1 == threads->count ? " and " : ", ";
        list = J9T_FORMAT(context, "%s%s%s", list, i ? separator : "", j9t_format_thread(context, threads->items[i]));
    }
    return list;
}

/* " in demo/Shop.tax(Shop.java:66)", for the innermost application frame; empty if there are no frames. */
static inline const char *j9t_format_location(struct j9t_context *context, const struct j9t_java_thread *thread)
{
    const struct j9t_java_frame *frame = thread->stack->application_frame;
    const char *method = thread->stack->application_method;
    if (frame && frame->file && frame->line.known)
        return J9T_FORMAT(context, " in %s(%s:%llu)", method, frame->file, (unsigned long long)frame->line.value);
    return method ? J9T_FORMAT(context, " in %s", method) : "";
}

/* "3 dumps over 60 s": the `dump_count` dumps that end with the one at `last_index`. */
static inline const char *j9t_format_period(struct j9t_context *context, size_t last_index, size_t dump_count)
{
    const struct j9t_number start = context->incident->thread_dumps.items[last_index + 1 - dump_count]->elapsed_ms;
    const struct j9t_number end = context->incident->thread_dumps.items[last_index]->elapsed_ms;
    if (!start.known || !end.known)
        return J9T_FORMAT(context, "%zu dumps", dump_count);
    return J9T_FORMAT(context, "%zu dumps over %llu s", dump_count,
                      (unsigned long long)((end.value - start.value + 500) / 1000));
}

/* Names the thread to look at, with its stack, and makes its application method the culprit. */
static inline void j9t_set_finding_thread(struct j9t_finding *finding, const struct j9t_java_thread *thread)
{
    finding->thread = thread->name;
    finding->java_stack = thread->stack->frames;
    finding->culprit = thread->stack->application_method;
}

static inline void j9t_advise_series(struct j9t_context *context)
{
    if (context->incident->thread_dumps.count < 3)
        J9T_ADVISE(context,
                   "To confirm it, take three javacores about 30 seconds apart and give them all to j9triage.");
}

/* Whether the thread waits for the write lock while it holds the read lock, which never succeeds. */
static inline bool j9t_is_upgrading_read_lock(const struct j9t_java_thread *thread)
{
    return thread->owner == thread && thread->is_owner_reader && !thread->is_timed;
}

/* A static initializer waits for a result, while a pool's worker waits for that class. Returns the worker, or NULL. */
static inline const struct j9t_java_thread *j9t_find_initializer_helper(const struct j9t_blocking_chain *chain)
{
    const struct j9t_java_thread *root = chain->root;
    if (!root || root->activity != J9T_ACTIVITY_RESULT || root->is_timed || root->is_deadlocked)
        return NULL;
    J9T_FOR_EACH(thread, chain->threads)
        if ((*thread)->owner == root && (*thread)->waits_for.kind == J9T_LOCK_CLASS_INITIALIZATION &&
            (*thread)->stack->is_running_future)
            return *thread;
    return NULL;
}

#endif
