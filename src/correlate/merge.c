#include "correlate/merge.h"

#include "correlate/match.h"
#include "model/incident.h"
#include "model/incident_json.h"
#include "util/map.h"
#include "util/text.h"

#include <inttypes.h>

static constexpr size_t MAX_PRINTED_FRAME_COUNT = 200;
static constexpr size_t MAX_LATER_FAILURE_COUNT = 16;
static constexpr size_t MAX_MESSAGE_COUNT = 64;

/* From the most detailed to the least. */
static const enum j9t_source_kind source_priority[] = {J9T_SOURCE_CORE, J9T_SOURCE_JAVACORE, J9T_SOURCE_LOG,
                                                       J9T_SOURCE_SNAP, J9T_SOURCE_PHD};

static bool has_scanned_frames(const j9t_native_stack *stack)
{
    FOR_EACH(frame, *stack) {
        if (frame->trust == J9T_TRUST_SCAN)
            return true;
    }
    return false;
}

/* Where unwinding stopped early, the other stack may go on from the same frame. */
static void extend_stack(struct arena *arena, j9t_native_stack *to, const j9t_native_stack *from)
{
    const size_t last = to->count - 1;
    if (last >= from->count || from->items[last].pc.value != to->items[last].pc.value)
        return;
    for (size_t i = to->count; i < from->count; i++)
        PUSH(arena, *to, from->items[i]);
}

/* The JVM unwound with the libraries at hand, so its stack beats a scan. But it prints only so many frames. */
static void fill_native_stack(struct arena *arena, j9t_native_stack *to, const j9t_native_stack *from)
{
    if (!has_scanned_frames(to) && to->count > 1) {
        extend_stack(arena, to, from);
        return;
    }
    if (has_scanned_frames(to) ? from->count <= 1 || to->count >= MAX_PRINTED_FRAME_COUNT : from->count <= to->count)
        return;
    /* Frames that the JVM did not symbolize may be those of its dump code. */
    if (to->count && !from->items[0].module && from->items[0].pc.value != to->items[0].pc.value)
        return;
    const j9t_native_stack old = *to;
    *to = (j9t_native_stack){0};
    FOR_EACH(frame, *from) {
        const size_t i = to->count;
        const bool is_trusted = i < old.count && old.items[i].trust > J9T_TRUST_SCAN;
        PUSH(arena, *to, is_trusted && old.items[i].pc.value == frame->pc.value ? old.items[i] : *frame);
    }
}

/* The members for which the more detailed source is not always the better one. */
static void improve_failure(struct arena *arena, struct j9t_failure *to, const struct j9t_failure *from)
{
    if (string_equals(to->compiled_method, "unknown") && from->compiled_method)
        to->compiled_method = from->compiled_method;
    /* Trace buffers and logs may each have truncated it. */
    if (to->assertion.condition && starts_with(from->assertion.condition, to->assertion.condition))
        to->assertion.condition = from->assertion.condition;
    if (to->native_stack.count)
        fill_native_stack(arena, &to->native_stack, &from->native_stack);
}

static void add_messages(struct arena *arena, j9t_texts *to, const j9t_texts *from)
{
    FOR_EACH(message, *from) {
        bool is_known = false;
        FOR_EACH(known, *to) {
            is_known |= string_equals(*known, *message);
        }
        if (!is_known && to->count < MAX_MESSAGE_COUNT)
            PUSH(arena, *to, *message);
    }
}

static void add_source(struct arena *arena, struct j9t_incident *incident, struct map *seen,
                       const struct record *record)
{
    if (!map_add(seen, (uintptr_t)get_source_path(record) * 8 + get_source_kind(record)))
        return;
    PUSH(arena, incident->sources, record->incident.sources.items[0]);
    FOR_EACH(diagnostic, record->incident.diagnostics) {
        PUSH(arena, incident->diagnostics, *diagnostic);
    }
}

static void add_later_failure(struct arena *arena, struct j9t_incident *incident, const struct record *record)
{
    const struct j9t_failure *later = &record->incident.failure;
    struct j9t_failure *failure = &incident->failure;
    if (later->kind == J9T_FAILURE_ASSERTION && later->assertion.file) {
        FOR_EACH(known, failure->later_assertions) {
            if (known->line.value == later->assertion.line.value && string_equals(known->file, later->assertion.file))
                return;
        }
        if (failure->later_assertions.count < MAX_LATER_FAILURE_COUNT)
            PUSH(arena, failure->later_assertions, later->assertion);
    } else if (is_fatal_kind(later->kind) && !string_equals(later->compiling, failure->compiling ?: "") &&
               get_source_kind(record) == J9T_SOURCE_LOG && incident->diagnostics.count < MAX_LATER_FAILURE_COUNT) {
        const char *message = arena_printf(arena,
                                           "The same JVM failed again, at line %" PRIu64
                                           " of the log. That is taken as a consequence of the first failure.",
                                           record->incident.sources.items[0].line.value);
        PUSH(arena, incident->diagnostics, (struct j9t_diagnostic){"later-failure", message, false});
    }
}

static void fill_from_other_threads(struct arena *arena, struct j9t_failure *failure, const struct record *record)
{
    FOR_EACH(other, record->failing_threads) {
        if (!failure->thread.address.known || other->thread.address.value != failure->thread.address.value)
            continue;
        if (!failure->java_stack.count)
            failure->java_stack_is_stale = other->java_stack_is_stale;
        mapping_fill_unknown(&failure_mapping, failure,
                             &(struct j9t_failure){.thread = other->thread, .java_stack = other->java_stack}, arena);
        fill_native_stack(arena, &failure->native_stack, &other->native_stack);
    }
}

static void copy_frame_modules(j9t_native_stack *stack, const j9t_native_stack *named)
{
    SCOPED(map_deinit) struct map by_pc = {0};
    FOR_EACH(frame, *named)
        if (frame->module)
            map_put_pointer(&by_pc, frame->pc.value, frame);
    FOR_EACH(frame, *stack) {
        const struct j9t_native_frame *other = frame->module ? nullptr : map_find_pointer(&by_pc, frame->pc.value);
        if (other) {
            frame->module = other->module;
            frame->module_offset = other->module_offset;
        }
    }
}

static void copy_frame_symbols(j9t_native_stack *stack, const j9t_native_stack *named)
{
    SCOPED(map_deinit) struct map by_pc = {0};
    for (size_t i = 0; i < named->count; i++)
        if (named->items[i].symbol && !named->items[i].symbol_is_inferred)
            *map_slot(&by_pc, named->items[i].pc.value) = i;
    FOR_EACH(frame, *stack) {
        const uint64_t *index = map_find(&by_pc, frame->pc.value);
        if (index && (!frame->symbol || frame->symbol_is_inferred)) {
            frame->symbol = named->items[*index].symbol;
            frame->symbol_offset = named->items[*index].symbol_offset;
            frame->symbol_is_inferred = false;
        }
    }
}

static void add_primary_record(struct arena *arena, struct j9t_incident *incident, const struct record *record)
{
    const struct j9t_failure *failure = &record->incident.failure;
    const enum j9t_failure_kind kind = incident->failure.kind;
    improve_failure(arena, &incident->failure, failure);
    /* The flag belongs to the source that the stack comes from. */
    const bool is_stale =
        (incident->failure.java_stack.count ? incident : &record->incident)->failure.java_stack_is_stale;
    mapping_fill_unknown(&incident_mapping, incident, &record->incident, arena);
    incident->failure.java_stack_is_stale = is_stale;
    incident->failure.kind = failure->kind == J9T_FAILURE_JIT_ASSERTION ? failure->kind : kind;
    add_messages(arena, &incident->failure.messages, &failure->messages);
}

/* A repeat, a consequence or a requested dump. It adds no stack, since it shows another moment. */
static void add_secondary_record(struct arena *arena, struct j9t_incident *incident, const struct record *record,
                                 const struct record *first)
{
    const struct j9t_incident *other = &record->incident;
    mapping_fill_unknown(&incident_mapping, incident, &(struct j9t_incident){.deadlocks = other->deadlocks}, arena);
    if (other->failure.kind == incident->failure.kind) {
        add_messages(arena, &incident->failure.messages, &other->failure.messages);
        incident->failure.oom_message = incident->failure.oom_message ?: other->failure.oom_message;
    }
    if (!may_be_same_failure(first, record))
        add_later_failure(arena, incident, record);
}

/* Returns the record of that kind of source which shows the group's failure, or nullptr. */
static const struct record *find_primary_record(const struct failure_group *group, enum j9t_source_kind kind)
{
    if (get_source_kind(group->first) == kind)
        return group->first;
    const bool is_undetermined = get_failure_kind(group->first) == J9T_FAILURE_UNDETERMINED;
    const struct record *best = nullptr;
    FOR_EACH(record, group->records)
        if (get_source_kind(*record) == kind && may_be_same_failure(group->first, *record) &&
            !(is_undetermined && get_failure_kind(*record) == J9T_FAILURE_NONE) &&
            (!best || is_earlier_failure(*record, best)))
            best = *record;
    return best;
}

bool merge_records(const struct failure_group *group, const record_list *jvm_records, struct arena *arena,
                   struct j9t_incident *incident_ret)
{
    struct j9t_incident *incident = incident_ret;
    *incident = (struct j9t_incident){.failure.kind = get_failure_kind(group->first)};
    SCOPED(map_deinit) struct map sources = {};
    SCOPED(map_deinit) struct map used = {};
    bool is_core_of_failure = false;
    for (size_t i = 0; i < COUNT_OF(source_priority); i++) {
        const struct record *record = find_primary_record(group, source_priority[i]);
        if (!record)
            continue;
        is_core_of_failure |= source_priority[i] == J9T_SOURCE_CORE;
        map_add(&used, (uintptr_t)record);
        add_source(arena, incident, &sources, record);
        add_primary_record(arena, incident, record);
    }
    FOR_EACH(record, group->records) {
        if (map_add(&used, (uintptr_t)*record)) {
            add_source(arena, incident, &sources, *record);
            add_secondary_record(arena, incident, *record, group->first);
        }
    }
    FOR_EACH(record, *jvm_records) {
        mapping_fill_unknown(&vm_mapping, &incident->vm, &(*record)->incident.vm, arena);
        fill_from_other_threads(arena, &incident->failure, *record);
    }
    FOR_EACH(record, *jvm_records) {
        copy_frame_modules(&incident->failure.native_stack, &(*record)->incident.failure.native_stack);
        copy_frame_symbols(&incident->failure.native_stack, &(*record)->incident.failure.native_stack);
    }
    if (incident->failure.assertion.file)
        incident->failure.assertion.thread = incident->failure.assertion.thread ?: incident->failure.thread.name;
    return is_core_of_failure;
}
