#include <j9triage/hangs.h>

static constexpr uint64_t MIN_PERCENT = 50;
/* Several looping threads share the CPUs. A thread that allocates nothing is not doing a server's usual work. */
static constexpr uint64_t MIN_PERCENT_WITHOUT_ALLOCATION = 8;
static constexpr uint64_t MIN_PERCENT_IN_ONE_DUMP = 80;
static constexpr uint64_t MIN_UPTIME_MS = 60'000;

struct hot_thread {
    const struct j9t_java_thread *thread;
    const struct j9t_java_frame *loop_frame; /* the innermost that is in all `dump_count` stacks */
    size_t last_index, dump_count;
    uint64_t percent;
    bool has_allocated;
    enum j9t_confidence confidence;
};

static struct j9t_number get_recent_percent(const struct j9t_java_thread *thread)
{
    return thread->cpu_percent.known ? thread->cpu_percent : thread->top_cpu_percent;
}

/* A selector that returns at once spins in a call that looks idle. */
static bool is_executing(const struct j9t_java_thread *thread, uint64_t percent)
{
    const bool may_spin = thread->state == J9T_STATE_RUNNABLE && thread->activity == J9T_ACTIVITY_IDLE && percent >= 95;
    return !thread->is_dumping && (thread->activity == J9T_ACTIVITY_RUNNING || may_spin);
}

/* Whether the thread was hot in the same code from the previous dump to this one. */
static bool is_hot_interval(const struct j9t_java_thread *thread)
{
    const uint64_t percent = get_recent_percent(thread).value;
    if (!thread->common_frame || !is_executing(thread, percent) || !is_executing(thread->previous, percent))
        return false;
    if (j9t_has_allocated(thread) == J9T_NO)
        return percent >= MIN_PERCENT_WITHOUT_ALLOCATION;
    /* The tasks of a busy worker all share its outer frames. */
    return percent >= MIN_PERCENT &&
           (!thread->stack->is_pool_worker ||
            j9t_is(thread->stack->application_method, thread->previous->stack->application_method));
}

static size_t get_frame_height(const struct j9t_java_thread *thread)
{
    return (size_t)(thread->stack->frames.items + thread->stack->frames.count - thread->common_frame);
}

static bool assess_series(struct hot_thread *hot)
{
    size_t min_height = SIZE_MAX;
    uint64_t percent_sum = 0;
    for (const struct j9t_java_thread *thread = hot->thread; is_hot_interval(thread); thread = thread->previous) {
        hot->dump_count++;
        percent_sum += get_recent_percent(thread).value;
        hot->has_allocated |= j9t_has_allocated(thread) != J9T_NO;
        if (get_frame_height(thread) < min_height) {
            min_height = get_frame_height(thread);
            hot->loop_frame = thread->common_frame;
        }
    }
    if (hot->dump_count == 1)
        return false;
    hot->percent = percent_sum / (hot->dump_count - 1);
    if (hot->dump_count > 2)
        hot->confidence = hot->has_allocated || hot->percent < MIN_PERCENT ? J9T_LIKELY : J9T_CERTAIN;
    const bool may_be_busy_worker =
        hot->thread->stack->is_pool_worker && (hot->has_allocated || hot->percent < MIN_PERCENT);
    return hot->dump_count > 2 || !may_be_busy_worker;
}

static bool assess_one_dump(const struct j9t_thread_dump *dump, struct hot_thread *hot)
{
    const struct j9t_java_thread *thread = hot->thread;
    if (thread->top_cpu_percent.known) {
        hot->percent = thread->top_cpu_percent.value;
        hot->confidence = J9T_LIKELY;
    } else if (dump->uptime_ms.value >= MIN_UPTIME_MS) {
        hot->percent = thread->cpu_time_ns.value / 10'000 / dump->uptime_ms.value;
    }
    hot->loop_frame = thread->stack->application_frame;
    return hot->percent >= MIN_PERCENT_IN_ONE_DUMP && is_executing(thread, hot->percent);
}

static const char *format_loop(struct j9t_context *context, const struct hot_thread *hot)
{
    const struct j9t_java_frame *frame = hot->loop_frame;
    if (!frame || frame == hot->thread->stack->application_frame || j9t_has(frame->class_name, "$$Lambda"))
        return hot->thread->stack->application_method ?: "native code";
    return J9T_FORMAT(context, "%s.%s", frame->class_name, frame->method);
}

static void report_hot_thread(struct j9t_context *context, const struct hot_thread *hot, size_t hot_count)
{
    const struct j9t_java_thread *thread = hot->thread;
    const char *loop = format_loop(context, hot), *name = j9t_format_thread(context, thread);
    struct j9t_finding *finding =
        J9T_REPORT(context, J9T_OBSERVATION, hot->confidence, "Thread %s uses %llu%% of a CPU in %s.%s%s", name,
                   (unsigned long long)hot->percent, loop,
                   hot_count > 1 ? J9T_FORMAT(context, " Other such threads: %zu.", hot_count - 1) : "",
                   thread->blocked_count ? J9T_FORMAT(context, " Threads blocked behind it: %llu.",
                                                      (unsigned long long)thread->blocked_count)
                                         : "");
    j9t_set_finding_thread(finding, thread);
    finding->culprit = loop;
    if (hot->dump_count > 1)
        J9T_EVIDENCE(context, "It is in that method in each of %s%s.",
                     j9t_format_period(context, hot->last_index, hot->dump_count),
                     hot->has_allocated ? "" : ", and no allocation is recorded in between");
    else if (thread->top_cpu_percent.known)
        J9T_EVIDENCE(context, "The figure is the mean of the `top -H` samples of thread id %llu (0x%llX).",
                     (unsigned long long)thread->tid.value, (unsigned long long)thread->tid.value);
    else
        J9T_EVIDENCE(context, "The figure is its share since the JVM started.");
    J9T_EVIDENCE(context, "In the last dump it is %s%s.", j9t_describe_activity(thread->activity),
                 j9t_format_location(context, thread));
    const struct j9t_java_frame *top = thread->stack->frames.items;
    if (top && j9t_has(top->class_name, "java/util/") && j9t_has(top->class_name, "Map") &&
        !j9t_has(top->class_name, "/concurrent/"))
        J9T_ADVISE(context,
                   "It is inside %s, which can loop forever after unsynchronized updates. If threads share "
                   "that map, use a ConcurrentHashMap.",
                   top->class_name);
    J9T_ADVISE(context, "Unless this much computation is expected, look for a loop in %s that does not end.", loop);
    j9t_advise_series(context);
}

static void examine(struct j9t_context *context)
{
    const struct j9t_incident *incident = context->incident;
    const struct j9t_thread_dump *dump = j9t_get_last_dump(incident);
    if (!dump || !j9t_may_be_hung(&incident->failure))
        return;
    /* A core has no CPU times, so one that follows the javacores adds nothing. */
    size_t last_index = incident->thread_dumps.count - 1;
    while (last_index && incident->thread_dumps.items[last_index]->source_kind == J9T_SOURCE_CORE)
        last_index--;
    dump = incident->thread_dumps.items[last_index];
    struct hot_thread hottest = {};
    size_t hot_count = 0;
    J9T_FOR_EACH(thread, dump->threads) {
        struct hot_thread hot = {.thread = *thread, .dump_count = 1, .last_index = last_index};
        if (!(last_index ? assess_series(&hot) : assess_one_dump(dump, &hot)))
            continue;
        hot_count++;
        if (!hottest.thread || hot.confidence > hottest.confidence ||
            (hot.confidence == hottest.confidence && hot.percent > hottest.percent))
            hottest = hot;
    }
    if (hottest.thread)
        report_hot_thread(context, &hottest, hot_count);
}

static const struct j9t_signature signatures[] = {{
    .id = "cpu-hot-thread",
    .title = "A thread uses a CPU in the same code",
    .explanation = "Between javacores, a thread uses half of a CPU, or allocates nothing and uses 8%, and stays in one "
                   "method. With one javacore it takes 80%, in `top -H` or since the JVM started at least a minute "
                   "before. A worker that is busy with varying tasks, and the JVM's own threads, do not match.",
    .specificity = J9T_BY_SIGNAL,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
