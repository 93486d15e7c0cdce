#include "extract/trace_events.h"

#include "model/oom_message.h"
#include "model/redaction.h"
#include "model/release.h"
#include "trace/core_reader.h"
#include "trace/format.h"
#include "util/text.h"

static constexpr size_t LAST_EVENT_COUNT = 12;
static constexpr size_t MAX_LATER_ASSERTION_COUNT = 16;

static int compare_entry_times(const void *left, const void *right)
{
    const struct trace_entry *a = left, *b = right;
    return compare_u64(a->ticks, b->ticks);
}

static bool is_dump_tracepoint(const struct trace_entry *entry, unsigned number)
{
    return entry->number == number && entry->component_size == 5 && memcmp(entry->component, "j9dmp", 5) == 0;
}

static bool starts_dump(const struct trace_entry *entry)
{
    return is_dump_tracepoint(entry, 9);
}

static bool ends_dump(const struct trace_entry *entry)
{
    return is_dump_tracepoint(entry, 10);
}

static bool is_assertion_with_arguments(const struct trace_entry *entry)
{
    return entry->is_assertion && entry->arguments_size;
}

/* Oldest first. */
static trace_entries find_entries(const struct trace *trace, bool (*is_selected)(const struct trace_entry *))
{
    trace_entries found = {0};
    FOR_EACH(record, trace->records) {
        struct trace_cursor cursor = trace_cursor_create(trace, record);
        for (struct trace_entry entry; trace_read_previous(&cursor, &entry);)
            if (is_selected(&entry))
                PUSH(trace->diagnostics->arena, found, entry);
    }
    SORT(found, compare_entry_times);
    return found;
}

static void set_failing_thread(struct j9t_failure *failure, const struct trace_record *record)
{
    if (record->thread && (!failure->thread.address.known || failure->thread.address.value != record->thread))
        failure->thread = (struct j9t_thread){.name = record->thread_name, .address = J9T_KNOWN(record->thread)};
}

/* Returns the time of the earliest. */
static struct j9t_number add_assertions(const struct trace *trace, struct j9t_failure *failure)
{
    struct arena *arena = trace->diagnostics->arena;
    struct j9t_number earliest = {0};
    const trace_entries entries = find_entries(trace, is_assertion_with_arguments);
    FOR_EACH(entry, entries) {
        struct j9t_assertion assertion;
        if (!trace_decode_assertion(trace, entry, arena, &assertion))
            continue;
        assertion.file = get_base_name(assertion.file);
        assertion.thread = entry->record->thread_name;
        if (!earliest.known) {
            earliest = J9T_KNOWN(entry->ticks);
            failure->assertion = assertion;
            set_failing_thread(failure, entry->record);
        } else if (failure->later_assertions.count < MAX_LATER_ASSERTION_COUNT) {
            PUSH(arena, failure->later_assertions, assertion);
        } else {
            report_warning(trace->diagnostics, "assertions-cut", "Only the first %zu later assertions are listed.",
                           MAX_LATER_ASSERTION_COUNT);
        }
    }
    return earliest;
}

/* A dead thread's buffer may bear the same address, and is older. */
static const struct trace_record *find_thread_record(const struct trace *trace, struct j9t_number thread)
{
    const struct trace_record *newest = nullptr;
    FOR_EACH(record, trace->records)
        if (thread.known && record->thread == thread.value && (!newest || record->latest_ticks > newest->latest_ticks))
            newest = record;
    return newest;
}

/* The start of the dumps that the thread was writing. One event's dumps follow each other with no pause. */
static uint64_t find_ticks_before_dumps(const struct trace *trace, const struct trace_record *record)
{
    constexpr uint64_t MAX_PAUSE_MS = 500;
    uint64_t start = UINT64_MAX;
    struct trace_cursor cursor = trace_cursor_create(trace, record);
    for (struct trace_entry entry; trace_read_previous(&cursor, &entry);) {
        if (ends_dump(&entry) && start - entry.ticks > MAX_PAUSE_MS * trace->ticks_per_ms)
            break;
        if (starts_dump(&entry))
            start = entry.ticks;
    }
    return start - 1;
}

/* Newest first. What the thread traced while it wrote the dumps tells nothing of the failure. */
static trace_entries find_entries_before_failure(const struct trace *trace, const struct trace_record *record,
                                                 struct j9t_number failed_ticks)
{
    const uint64_t latest = failed_ticks.known ? failed_ticks.value : find_ticks_before_dumps(trace, record);
    trace_entries entries = {0};
    struct trace_cursor cursor = trace_cursor_create(trace, record);
    for (struct trace_entry entry; entries.count < LAST_EVENT_COUNT && trace_read_previous(&cursor, &entry);)
        if (entry.ticks <= latest)
            PUSH(trace->diagnostics->arena, entries, entry);
    return entries;
}

/* The first argument of j9mm.100 and j9mm.101, which the collector traces before it throws an OutOfMemoryError. */
static struct j9t_number find_requested_bytes(const struct trace *trace, const struct trace_record *record)
{
    struct trace_cursor cursor = trace_cursor_create(trace, record);
    for (struct trace_entry entry; trace_read_previous(&cursor, &entry);)
        if ((entry.number == 100 || entry.number == 101) && entry.component_size == 4 &&
            memcmp(entry.component, "j9mm", 4) == 0 && entry.arguments_size >= trace->pointer_size) {
            const uint64_t size = decode_integer(entry.arguments, trace->pointer_size, trace->big_endian);
            return (struct j9t_number){size != 0, size}; /* `shrink` may have cleared it */
        }
    return (struct j9t_number){};
}

static void add_last_events(const struct trace *trace, const struct dump_options *options,
                            struct j9t_number failed_ticks, struct j9t_failure *failure)
{
    const struct trace_record *record = find_thread_record(trace, failure->thread.address);
    if (!record)
        return;
    if (get_oom_kind(failure->oom_message) == OOM_HEAP)
        failure->requested_bytes = find_requested_bytes(trace, record);
    struct arena *arena = trace->diagnostics->arena;
    SCOPED(trace_formatter_deinit) struct trace_formatter formatter;
    trace_formatter_init(&formatter, trace, options->jdk, options->archived_files, options->include_sensitive);
    const trace_entries entries = find_entries_before_failure(trace, record, failed_ticks);
    for (size_t i = entries.count; i-- > 0;) {
        const struct trace_entry *entry = &entries.items[i];
        const struct trace_text text = trace_describe_entry(&formatter, entry, arena);
        PUSH(arena, failure->last_events,
             (struct j9t_event){trace_format_time(trace, entry->ticks, arena), trace_format_id(entry, arena),
                                text.type ? text.message : nullptr});
    }
}

void extract_trace_events(struct dump *dump, struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    const bool is_assertion = failure->kind == J9T_FAILURE_ASSERTION;
    struct trace trace;
    struct j9t_number failed_ticks = {0};
    /* A dump on request needs no trace, unless it is being shrunk, and this is how its trace is kept. */
    const bool is_needed = failure->kind != J9T_FAILURE_NONE || dump->core.observer;
    if (is_needed && dump->vm && trace_from_core(&trace, dump->vm)) {
        /* A second thread that fails the same check can abort the process before the first has dumped. */
        if (is_assertion || failure->kind == J9T_FAILURE_ABORT)
            failed_ticks = add_assertions(&trace, failure);
        if (failed_ticks.known)
            failure->kind = J9T_FAILURE_ASSERTION;
        if (failure->kind != J9T_FAILURE_NONE)
            add_last_events(&trace, &dump->options, failed_ticks, failure);
    }
    if (is_assertion && !failure->assertion.file)
        report_warning(&dump->diagnostics, "assertion-not-traced",
                       "No trace buffer holds the assertion. Its text is in the console log.");
}

static void read_options(const struct trace *trace, bool include_sensitive, struct j9t_vm *vm)
{
    struct arena *arena = trace->diagnostics->arena;
    FOR_EACH(option, trace->options) {
        PUSH(arena, vm->options, include_sensitive ? *option : mask_option(arena, *option));
        if (starts_with(*option, "-Djava.home="))
            vm->java_home = strchr(*option, '=') + 1;
        if (starts_with(*option, "-Dsun.java.launcher.pid="))
            vm->pid = J9T_KNOWN(strtoull(strchr(*option, '=') + 1, nullptr, 10));
    }
}

bool incident_from_snap(const uint8_t *bytes, size_t size, const struct dump_options *options, struct arena *arena,
                        struct j9t_incident *incident, struct error *error)
{
    struct diagnostics diagnostics = {.arena = arena};
    struct trace trace;
    if (!trace_from_snap(&trace, bytes, size, &diagnostics, error))
        return false;
    incident->vm.start_time_ms = (struct j9t_number){trace.start_ms != 0, trace.start_ms};
    parse_version_line(arena, trace.service_level, &incident->vm);
    read_options(&trace, options->include_sensitive, &incident->vm);
    struct j9t_failure *failure = &incident->failure;
    const struct j9t_number failed_ticks = add_assertions(&trace, failure);
    if (failed_ticks.known) {
        failure->kind = J9T_FAILURE_ASSERTION;
        failure->time_ms = trace_get_time_ms(&trace, failed_ticks.value);
    } else {
        failure->kind = J9T_FAILURE_UNDETERMINED;
        const trace_entries dumping = find_entries(&trace, starts_dump);
        if (dumping.count)
            set_failing_thread(failure, dumping.items[dumping.count - 1].record);
    }
    add_last_events(&trace, options, failed_ticks, failure);
    FOR_EACH(diagnostic, diagnostics.list)
        PUSH(arena, incident->diagnostics, *diagnostic);
    return true;
}
