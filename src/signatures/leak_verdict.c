#include "signatures/leak_verdict.h"

#include "model/frame_roles.h"
#include "util/text.h"

#include <inttypes.h>

constexpr size_t MAX_SUSPECT_COUNT = 3;
constexpr size_t MAX_FRAME_COUNT = 6;
/* A holder is named if it has this share of the live heap, and with the failed request this share of the limit. */
constexpr uint32_t MIN_LIVE_PERCENT = 25;
constexpr uint32_t MIN_LIMIT_PERCENT = 15;
constexpr uint64_t MIN_SIZE_WITHOUT_LIMIT = 2 << 20;

static PRINTF_LIKE(3) void add_evidence(struct j9t_heap_leak *leak, struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    PUSH(arena, leak->evidence, arena_vprintf(arena, format, arguments));
    va_end(arguments);
}

/* The innermost frames, and then the application's if it is not among them. */
static const char *format_stack(const j9t_java_stack *stack, struct arena *arena)
{
    const struct j9t_java_frame *application_frame = find_application_frame(stack);
    const char *text = nullptr;
    for (size_t i = 0; i < stack->count; i++) {
        if (i < MAX_FRAME_COUNT || &stack->items[i] == application_frame)
            text = arena_printf(arena, "%s%s%s", text ?: "", i ? " <- " : "", format_frame(&stack->items[i], arena));
        else if (!ends_with(text, "..."))
            text = arena_printf(arena, "%s <- ...", text);
    }
    return text;
}

static void add_thread_evidence(struct j9t_heap_leak *leak, const struct holder *holder, struct arena *arena)
{
    const char *role = holder->kind == HOLDER_EXECUTOR_QUEUE ? "Worker" : "Thread";
    if (holder->kind == HOLDER_EXECUTOR_QUEUE && holder->thread_count)
        add_evidence(leak, arena, "The executor has %" PRIu64 " worker thread%s.", holder->thread_count,
                     holder->thread_count == 1 ? "" : "s");
    FOR_EACH(thread, holder->threads)
        if (thread->stack.count)
            add_evidence(leak, arena, "%s \"%s\" is in %s.", role, thread->name ?: "",
                         format_stack(&thread->stack, arena));
}

/* ", and its worker "mail-1" is in demo/Mail.send:10", or "" */
static const char *describe_consumer(const struct holder *holder, struct arena *arena)
{
    const bool is_queue = holder->kind == HOLDER_EXECUTOR_QUEUE || holder->kind == HOLDER_FINALIZER_QUEUE;
    for (size_t i = 0; is_queue && i < holder->threads.count; i++) {
        const struct holder_thread *thread = &holder->threads.items[i];
        const struct j9t_java_frame *frame = find_application_frame(&thread->stack);
        if (frame)
            return arena_printf(arena, " Thread \"%s\", which should drain it, is in %s.", thread->name ?: "",
                                format_frame(frame, arena));
    }
    return "";
}

static enum j9t_leak_kind get_leak_kind(enum holder_kind kind)
{
    switch (kind) {
    case HOLDER_THREAD_LOCAL:
        return J9T_LEAK_THREAD_LOCAL;
    case HOLDER_EXECUTOR_QUEUE:
        return J9T_LEAK_EXECUTOR_QUEUE;
    case HOLDER_FINALIZER_QUEUE:
        return J9T_LEAK_FINALIZER_QUEUE;
    case HOLDER_JNI_GLOBAL:
        return J9T_LEAK_JNI_GLOBAL;
    default:
        return J9T_LEAK_RETAINED;
    }
}

static bool is_significant(uint64_t size, const struct heap_suspects *suspects, const struct j9t_incident *incident)
{
    const struct j9t_number limit = incident->vm.heap_limit;
    return compute_percent(size, suspects->live.bytes) >= MIN_LIVE_PERCENT &&
           (limit.known
                ? compute_percent(size + incident->failure.requested_bytes.value, limit.value) >= MIN_LIMIT_PERCENT
                : size >= MIN_SIZE_WITHOUT_LIMIT);
}

static void name_loader_leak(struct j9t_heap_leak *leak, const struct loader_leak *loaders, struct arena *arena)
{
    leak->kind = J9T_LEAK_CLASS_LOADERS;
    leak->culprit = arena_strdup(arena, loaders->holder.name);
    leak->holder = arena_strdup(arena, loaders->holder.description);
    leak->summary = arena_printf(
        arena, "%s instances of %s account for about %" PRIu32 "%% of the live heap, and are pinned by %s%s%s.",
        format_quantity(loaders->loader_count, arena), loaders->loader_class, loaders->percent, leak->holder,
        loaders->pinned_class ? ", which refers to their " : "", loaders->pinned_class ?: "");
    if (loaders->duplicate_class)
        add_evidence(leak, arena, "Several of the loaders define their own %s.", loaders->duplicate_class);
    add_evidence(leak, arena, "The path to one of the loaders: %s.", loaders->path_line);
    add_thread_evidence(leak, &loaders->holder, arena);
}

/* Several suspects may have one holder, such as a ThreadLocal in each of a few threads. */
static void name_largest_holder(struct j9t_heap_leak *leak, const struct heap_suspects *suspects,
                                const struct j9t_incident *incident, struct arena *arena)
{
    const struct suspect *largest = nullptr;
    uint64_t max_size = 0;
    FOR_EACH(suspect, suspects->suspects) {
        uint64_t size = 0;
        FOR_EACH(other, suspects->suspects)
            size +=
                other == suspect || (suspect->holder.name && string_equals(other->holder.name, suspect->holder.name))
                    ? other->retained_bytes
                    : 0;
        if (size > max_size) {
            max_size = size;
            largest = suspect;
        }
    }
    if (!largest || !is_significant(max_size, suspects, incident))
        return;
    leak->kind = get_leak_kind(largest->holder.kind);
    leak->culprit = arena_strdup(arena, largest->holder.name);
    leak->holder = arena_strdup(arena, largest->holder.description);
    leak->summary = arena_printf(
        arena, "%" PRIu32 "%% of the live heap is held by %s: %s%s.%s", compute_percent(max_size, suspects->live.bytes),
        leak->holder, largest->contents_summary, max_size > largest->retained_bytes ? " in the largest part" : "",
        describe_consumer(&largest->holder, arena));
    add_thread_evidence(leak, &largest->holder, arena);
}

struct j9t_heap_leak summarize_leak(const struct heap_suspects *suspects, const struct j9t_incident *incident,
                                    struct arena *arena)
{
    struct j9t_heap_leak leak = {.live_bytes = suspects->live.bytes};
    const struct loader_leak *loaders = &suspects->loader_leak;
    if (loaders->loader_class && is_significant(suspects->live.bytes / 100 * loaders->percent, suspects, incident))
        name_loader_leak(&leak, loaders, arena);
    else
        name_largest_holder(&leak, suspects, incident, arena);
    for (size_t i = 0; i < min_u64(suspects->suspects.count, MAX_SUSPECT_COUNT); i++) {
        const struct suspect *suspect = &suspects->suspects.items[i];
        add_evidence(&leak, arena, "%s: %s. The path to %s: %s.", suspect->summary, suspect->contents_summary,
                     suspect->instances == 1 ? "it" : "one of them", suspect->path_line);
    }
    add_evidence(&leak, arena, "%s are strongly reachable%s.%s", format_size(arena, suspects->live.bytes),
                 suspects->is_complete ? "" : " in what could be read of the heap",
                 suspects->suspects.count ? "" : " No object, and no class of objects, retains a tenth of that.");
    if (suspects->has_inferred_roots)
        add_evidence(&leak, arena,
                     "This is from a PHD file, which has no field names or roots. A core would name the field.");
    return leak;
}
