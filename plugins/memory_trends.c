/* What a JVM's memory did over time: its verbose GC log, and the native memory in its dumps. */
#include <j9triage/memory.h>
#include <j9triage/plugin.h>

#include <inttypes.h>

static constexpr uint64_t MIB = 1 << 20;
/* Warm-up adds classes and compiler memory, but less than this to one category. */
static constexpr uint64_t MIN_LEAK_BYTES = 100 * MIB;
static constexpr uint32_t MIN_EXCESSIVE_PAUSE_PERCENT = 50;
static constexpr uint64_t MIN_EXCESSIVE_PERIOD_MS = 10000;

static const char *format_period(struct j9t_context *context, uint64_t milliseconds)
{
    const double seconds = (double)milliseconds / 1000;
    if (seconds < 120)
        return J9T_FORMAT(context, "%.1f seconds", seconds);
    return seconds < 7200 ? J9T_FORMAT(context, "%.0f minutes", seconds / 60)
                          : J9T_FORMAT(context, "%.1f hours", seconds / 3600);
}

static bool is_heap_oom(const struct j9t_failure *failure)
{
    return failure->kind == J9T_FAILURE_OOM && j9t_has(failure->oom_message, "Java heap space");
}

static bool is_thrashing(const struct j9t_gc_history *history)
{
    return history && history->recent_pause_percent >= MIN_EXCESSIVE_PAUSE_PERCENT &&
           history->recent_ms >= MIN_EXCESSIVE_PERIOD_MS && history->heap_limit.known &&
           history->final_used_bytes >= history->heap_limit.value / 10 * 7;
}

static void examine_excessive_gc(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_gc_history *history = context->incident->gc_history;
    const bool is_reported =
        failure->is_gc_excessive || j9t_is(failure->event, "excessivegc") || (history && history->excessive_gc_count);
    if (!is_reported && !is_thrashing(history))
        return;
    J9T_REPORT(context, failure->kind == J9T_FAILURE_NONE ? J9T_CAUSE : J9T_OBSERVATION,
               is_reported ? J9T_CERTAIN : J9T_LIKELY,
               "In the end the JVM spent most of its time collecting a heap that stayed nearly full.");
    if (is_reported)
        J9T_EVIDENCE(context, "The collector reported excessive GC. If that persists, it throws OutOfMemoryError "
                              "although a little memory is free.");
    if (history)
        J9T_EVIDENCE(context, "Pauses took %" PRIu32 "%% of the last %s, and left %" PRIu64 " MiB in use.",
                     history->recent_pause_percent, format_period(context, history->recent_ms),
                     history->final_used_bytes / MIB);
    if (failure->kind == J9T_FAILURE_NONE)
        J9T_ADVISE(context, "Take a core or a PHD file, and run `j9triage heap suspects DUMP`. If all that is live is "
                            "needed, raise the limit with `-Xmx`.");
}

static void examine_heap_growth(struct j9t_context *context)
{
    const struct j9t_gc_history *history = context->incident->gc_history;
    if (!history || !(is_heap_oom(&context->incident->failure) || is_thrashing(history)))
        return;
    const char *period = format_period(context, history->growth_ms);
    if (history->trend == J9T_TREND_STEADY_GROWTH) {
        J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY,
                   "The live heap grew steadily, by %" PRIu64 " MiB in %s, as it does in a leak.",
                   history->growth_bytes / MIB, period);
        J9T_ADVISE(context, "While that growth goes on, a larger heap only delays the error.");
    } else if (history->trend == J9T_TREND_SPIKE) {
        J9T_REPORT(context, J9T_OBSERVATION, J9T_LIKELY,
                   "The live heap grew in a sudden spike, by %" PRIu64 " MiB in the last %s.",
                   history->growth_bytes / MIB, period);
        J9T_ADVISE(context, "Look for a request or job that started in the last %s.", period);
    } else {
        return;
    }
    J9T_EVIDENCE(context, "The verbose GC log covers %s and %" PRIu64 " collections.",
                 format_period(context, history->duration_ms), history->collection_count);
}

static const char *advise_on_category(const struct j9t_memory_category *category)
{
    static const char *const advice[][2] = {
        {"Direct Byte Buffers", "Run `j9triage memory CORE` to see what holds the direct buffers."},
        {"> Classes", "Classes are freed only with their loader. `j9triage classes DUMP` shows the loaders, and "
                      "`j9triage heap suspects DUMP` what keeps them."},
        {"> Threads", "Run `j9triage threads DUMP` to see which threads accumulate."},
        {"Unsafe", "Find the code that calls Unsafe.allocateMemory without freeMemory."},
        {"JNI", "Find the native code that creates JNI references, or gets array elements or string characters, and "
                "does not release them."},
        {"JVMTI", "An agent allocates this memory. Run without each agent in turn."},
    };
    for (size_t i = 0; i < sizeof advice / sizeof advice[0]; i++)
        if (j9t_has(category->path, advice[i][0]))
            return advice[i][1];
    return "Run `j9triage memory CORE` to see the call sites that allocated it.";
}

/* Returns the category that grew most, or with `by_growth` false the largest one, among those that can leak. */
static const struct j9t_memory_category *find_largest(const struct j9t_native_memory *memory, bool by_growth,
                                                      uint64_t *bytes_ret)
{
    const struct j9t_memory_category *largest = nullptr;
    *bytes_ret = 0;
    J9T_FOR_EACH(category, memory->categories) {
        /* The compiler's working memory comes and goes. */
        if (!category->is_leaf || category->is_reservation || j9t_has(category->path, "> JIT >") ||
            (by_growth && !category->always_grew))
            continue;
        const uint64_t bytes = by_growth ? category->bytes - category->first_bytes.value : category->bytes;
        if (bytes > *bytes_ret) {
            largest = category;
            *bytes_ret = bytes;
        }
    }
    return largest;
}

static void examine_native_leak(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_native_memory *memory = context->incident->native_memory;
    if (!memory)
        return;
    uint64_t bytes = 0;
    const struct j9t_memory_category *category = memory->dump_count > 1 ? find_largest(memory, true, &bytes) : nullptr;
    if (category && bytes >= MIN_LEAK_BYTES && bytes >= category->bytes / 5) {
        const bool is_series = memory->dump_count > 2;
        J9T_REPORT(context, J9T_OBSERVATION, is_series ? J9T_LIKELY : J9T_POSSIBLE,
                   "Native memory of the category %s grew by %" PRIu64 " MiB over %" PRIu32 " dumps.", category->path,
                   bytes / MIB, memory->dump_count)
            ->culprit = category->name;
        J9T_EVIDENCE(context, "It grew from each dump to the next, from %" PRIu64 " to %" PRIu64 " MiB%s%s.",
                     category->first_bytes.value / MIB, category->bytes / MIB, memory->interval_ms.known ? ", in " : "",
                     memory->interval_ms.known ? format_period(context, memory->interval_ms.value) : "");
        J9T_ADVISE(context, "%s", advise_on_category(category));
        return;
    }
    const uint64_t outside_heap =
        memory->required_bytes - (memory->java_heap_bytes < memory->required_bytes ? memory->java_heap_bytes : 0);
    category = find_largest(memory, false, &bytes);
    if (failure->kind != J9T_FAILURE_OOM || !j9t_has(failure->oom_message, "native memory") || !category ||
        bytes < MIN_LEAK_BYTES || bytes < outside_heap / 2)
        return;
    J9T_REPORT(context, J9T_OBSERVATION, J9T_POSSIBLE,
               "The category %s has %" PRIu64 " of the %" PRIu64 " MiB that the JVM uses outside the Java heap.",
               category->path, bytes / MIB, outside_heap / MIB)
        ->culprit = category->name;
    J9T_EVIDENCE(context, "That memory is in %" PRIu64 " allocations. One dump cannot show whether it grows.",
                 category->allocations);
    J9T_ADVISE(context, "%s", advise_on_category(category));
}

static const struct j9t_signature signatures[] = {
    {
        .id = "excessive-gc",
        .title = "Excessive garbage collection",
        .explanation = "The collector reported excessive GC, in a core, a javacore's GC history or a verbose GC log; "
                       "or the log ends with "
                       "half of the time in pauses and 70% of the heap limit in use. Beside an OutOfMemoryError it is "
                       "an observation.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_excessive_gc,
    },
    {
        .id = "heap-growth",
        .title = "The live heap grew before it was full",
        .explanation = "A verbose GC log shows how a full heap got there. It is a spike if two thirds of the growth "
                       "fall in the last fifth "
                       "of the time, and otherwise steady. Growth in a JVM whose heap is not full is not reported.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_heap_growth,
    },
    {
        .id = "native-memory-leak",
        .title = "A category of native memory grows",
        .explanation =
            "One of the JVM's categories grew in each of several dumps, by at least 100 MiB and a quarter; or, when "
            "native "
            "memory is exhausted, has half of all that is outside the heap. The heap and the JIT do not count.",
        .specificity = J9T_BY_MESSAGE,
        .examine = examine_native_leak,
    },
};

J9T_PLUGIN(signatures);
