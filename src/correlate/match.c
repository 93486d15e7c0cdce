#include "correlate/match.h"

#include "correlate/gc_logs.h"
#include "model/core_handler.h"
#include "model/incident.h"
#include "util/text.h"

static constexpr uint64_t ZONE_STEP_MS = UINT64_C(15) * 60 * 1000;
static constexpr uint64_t MAX_ZONE_OFFSET_MS = UINT64_C(15) * 3600 * 1000;
static constexpr uint64_t MAX_TRACE_START_DELAY_MS = 5000; /* the trace engine starts a little after the JVM */
static constexpr uint64_t MAX_DUMP_DELAY_MS = 120000;      /* from an event to its dump */

static bool numbers_differ(struct j9t_number a, struct j9t_number b)
{
    return a.known && b.known && a.value != b.value;
}

static bool numbers_agree(struct j9t_number a, struct j9t_number b)
{
    return a.known && b.known && a.value == b.value;
}

static bool strings_differ(const char *a, const char *b)
{
    return a && b && !string_equals(a, b);
}

static bool strings_agree(const char *a, const char *b)
{
    return b && string_equals(a, b);
}

static struct j9t_number get_start_ms(const struct record *record)
{
    return record->incident.vm.start_time_ms.known ? record->incident.vm.start_time_ms : record->local_start_ms;
}

struct j9t_number get_zoneless_start_ms(const struct record *record)
{
    return (struct j9t_number){get_start_ms(record).known, get_start_ms(record).value % ZONE_STEP_MS};
}

static bool is_close_in_some_zone(uint64_t a_ms, uint64_t b_ms, uint64_t tolerance_ms)
{
    const uint64_t distance = distance_u64(a_ms, b_ms);
    return distance <= MAX_ZONE_OFFSET_MS && (distance + tolerance_ms) % ZONE_STEP_MS <= 2 * tolerance_ms;
}

/* A core has its times in UTC, and its name shows the offset of the JVM's time zone. */
static struct j9t_number get_local_start_ms(const struct record *record)
{
    const struct j9t_number start = record->incident.vm.start_time_ms, dumped = record->incident.failure.time_ms;
    const uint64_t local_ms = record->time.value * 1000;
    if (record->local_start_ms.known || !start.known || !dumped.known || !record->time.known ||
        !is_close_in_some_zone(local_ms, dumped.value, MAX_DUMP_DELAY_MS))
        return record->local_start_ms;
    const uint64_t offset = (distance_u64(local_ms, dumped.value) + ZONE_STEP_MS / 2) / ZONE_STEP_MS * ZONE_STEP_MS;
    return J9T_KNOWN(local_ms > dumped.value ? start.value + offset : start.value - offset);
}

/* On one clock, two start times that differ by a time zone's offset are still those of two JVMs. */
static bool starts_differ_on_one_clock(const struct record *a, const struct record *b, uint64_t tolerance_ms)
{
    struct j9t_number one = a->incident.vm.start_time_ms, other = b->incident.vm.start_time_ms;
    if (!one.known || !other.known) {
        one = get_local_start_ms(a);
        other = get_local_start_ms(b);
    }
    return one.known && other.known && distance_u64(one.value, other.value) > tolerance_ms;
}

static enum jvm_match match_start_times(const struct record *a, const struct record *b)
{
    if (!get_start_ms(a).known || !get_start_ms(b).known)
        return MATCH_UNKNOWN;
    const bool is_approximate = (get_source_kind(a) == J9T_SOURCE_SNAP) != (get_source_kind(b) == J9T_SOURCE_SNAP);
    const uint64_t tolerance_ms = is_approximate ? MAX_TRACE_START_DELAY_MS : 0;
    if (starts_differ_on_one_clock(a, b, tolerance_ms) ||
        !is_close_in_some_zone(get_start_ms(a).value, get_start_ms(b).value, tolerance_ms))
        return is_approximate ? MATCH_UNKNOWN : MATCH_CONFLICT;
    return is_approximate && get_zoneless_start_ms(a).value != get_zoneless_start_ms(b).value ? MATCH_WEAK
                                                                                              : MATCH_SAME_JVM;
}

bool share_dump_event(const struct record *a, const struct record *b)
{
    FOR_EACH(one, a->stamps)
        FOR_EACH(other, b->stamps)
            if (one->time == other->time)
                return true;
    return false;
}

/* Each JVM numbers its dumps in the order of time, but two threads may be dumping at once. */
static bool stamps_conflict(const struct record *a, const struct record *b)
{
    FOR_EACH(one, a->stamps) {
        FOR_EACH(other, b->stamps) {
            const bool is_out_of_order = (one->sequence < other->sequence) != (one->time < other->time);
            if (one->sequence == other->sequence ||
                (is_out_of_order && distance_u64(one->time, other->time) * 1000 > MAX_DUMP_DELAY_MS))
                return true;
        }
    }
    return false;
}

static struct j9t_number get_failure_time_ms(const struct record *record)
{
    if (record->time.known)
        return J9T_KNOWN(record->time.value * 1000);
    return record->incident.failure.time_ms.known ? record->incident.failure.time_ms
                                                  : record->incident.vm.origin.time_ms;
}

struct j9t_number get_interval_ms(const struct record *a, const struct record *b)
{
    if (a->time.known && b->time.known)
        return J9T_KNOWN(distance_u64(a->time.value, b->time.value) * 1000);
    const struct j9t_number one = a->incident.failure.time_ms, other = b->incident.failure.time_ms;
    return one.known && other.known ? J9T_KNOWN(distance_u64(one.value, other.value)) : (struct j9t_number){};
}

/* A file may show only the signal that ends a JIT assertion. */
static bool kinds_agree(enum j9t_failure_kind a, enum j9t_failure_kind b)
{
    if (a == J9T_FAILURE_JIT_ASSERTION || b == J9T_FAILURE_JIT_ASSERTION) {
        const enum j9t_failure_kind other = a == J9T_FAILURE_JIT_ASSERTION ? b : a;
        return other == J9T_FAILURE_JIT_ASSERTION || other == J9T_FAILURE_SIGNAL || other == J9T_FAILURE_ABORT;
    }
    return a == b;
}

static bool sites_differ(const struct j9t_failure *a, const struct j9t_failure *b)
{
    return numbers_differ(a->pc, b->pc) || numbers_differ(a->assertion.line, b->assertion.line) ||
           strings_differ(a->assertion.file, b->assertion.file);
}

/* A JVM outlives a requested dump and an OutOfMemoryError, so only the time tells one from the next. */
static bool are_different_events(const struct record *a, const struct record *b)
{
    if (is_fatal_kind(get_failure_kind(a)) || is_fatal_kind(get_failure_kind(b)) || !a->time.known || !b->time.known)
        return false;
    if (a->stamps.count && b->stamps.count)
        return !share_dump_event(a, b);
    return distance_u64(a->time.value, b->time.value) > 1;
}

bool may_be_same_failure(const struct record *a, const struct record *b)
{
    const struct j9t_failure *one = &a->incident.failure, *other = &b->incident.failure;
    if (numbers_differ(one->thread.address, other->thread.address) || sites_differ(one, other) ||
        are_different_events(a, b))
        return false;
    return one->kind == J9T_FAILURE_UNDETERMINED || other->kind == J9T_FAILURE_UNDETERMINED ||
           (kinds_agree(one->kind, other->kind) && !strings_differ(one->signal, other->signal) &&
            !strings_differ(one->compiling, other->compiling));
}

static bool show_same_failure(const struct record *a, const struct record *b)
{
    const struct j9t_failure *one = &a->incident.failure, *other = &b->incident.failure;
    return may_be_same_failure(a, b) &&
           (numbers_agree(one->pc, other->pc) || numbers_agree(one->assertion.line, other->assertion.line) ||
            strings_agree(one->compiling, other->compiling) || strings_agree(one->oom_message, other->oom_message) ||
            (one->fault_address.value && numbers_agree(one->fault_address, other->fault_address)));
}

static bool are_failure_times_close(const struct record *a, const struct record *b)
{
    const struct j9t_number one = get_failure_time_ms(a), other = get_failure_time_ms(b);
    if (!one.known || !other.known)
        return false;
    return a->time.known == b->time.known ? distance_u64(one.value, other.value) <= MAX_DUMP_DELAY_MS
                                          : is_close_in_some_zone(one.value, other.value, MAX_DUMP_DELAY_MS);
}

struct j9t_number get_dumped_pid(const struct record *record)
{
    return record->dumped_pid.known ? record->dumped_pid : get_dump_child_pid(&record->incident.failure);
}

/* For records with the same pid, which containers and restarts repeat. */
static enum jvm_match match_failure_times(const struct record *a, const struct record *b)
{
    const bool are_both_fatal = is_fatal_kind(get_failure_kind(a)) && is_fatal_kind(get_failure_kind(b));
    const struct j9t_number one = get_failure_time_ms(a), other = get_failure_time_ms(b);
    if (!one.known || !other.known)
        return are_both_fatal && !may_be_same_failure(a, b) ? MATCH_UNKNOWN : MATCH_WEAK;
    if (a->stamps.count && b->stamps.count) /* of different events */
        return are_both_fatal ? MATCH_UNKNOWN : MATCH_WEAK;
    const bool is_close = are_failure_times_close(a, b);
    if (is_close && show_same_failure(a, b) && get_source_kind(a) != get_source_kind(b))
        return MATCH_SAME_JVM;
    return are_both_fatal && !(is_close && may_be_same_failure(a, b)) ? MATCH_UNKNOWN : MATCH_WEAK;
}

/* Containers share a pid and may dump in the same second, so the failures must not contradict each other. */
static enum jvm_match match_simultaneous_records(const struct record *a, const struct record *b)
{
    const struct j9t_failure *one = &a->incident.failure, *other = &b->incident.failure;
    if (get_source_kind(a) == J9T_SOURCE_LOG && get_source_kind(b) == J9T_SOURCE_LOG)
        return may_be_same_failure(a, b) ? MATCH_SAME_JVM : MATCH_UNKNOWN;
    const bool are_both_fatal = is_fatal_kind(one->kind) && is_fatal_kind(other->kind);
    const bool modules_differ = strings_differ(one->module, other->module);
    const bool kinds_differ = !kinds_agree(one->kind, other->kind) && strings_differ(one->event, other->event);
    return are_both_fatal && (sites_differ(one, other) || modules_differ || kinds_differ) ? MATCH_UNKNOWN
                                                                                          : MATCH_SAME_JVM;
}

enum jvm_match match_records(const struct record *a, const struct record *b)
{
    const struct j9t_vm *one = &a->incident.vm, *other = &b->incident.vm;
    /* The log reader has already decided which of a log's failures are one JVM's. */
    if (numbers_differ(one->pid, other->pid) || numbers_differ(one->build_date, other->build_date) ||
        strings_differ(one->arch, other->arch) || are_in_same_log(a, b))
        return MATCH_CONFLICT;
    if (a->gc_log || b->gc_log)
        return a->gc_log ? match_gc_log(a, b, get_local_start_ms(b)) : match_gc_log(b, a, get_local_start_ms(a));
    const enum jvm_match start = match_start_times(a, b);
    if (start == MATCH_CONFLICT || start == MATCH_SAME_JVM)
        return start;
    if (share_dump_event(a, b))
        return match_simultaneous_records(a, b);
    if (stamps_conflict(a, b))
        return MATCH_CONFLICT;
    /* A core handler's file has no dump stamp in its name, but the log names the process that was dumped. */
    if (a->dumped_pid.known != b->dumped_pid.known && numbers_agree(get_dumped_pid(a), get_dumped_pid(b)) &&
        are_failure_times_close(a, b) && may_be_same_failure(a, b))
        return MATCH_SAME_JVM;
    if (numbers_agree(one->pid, other->pid))
        return start == MATCH_WEAK ? MATCH_SAME_JVM : match_failure_times(a, b);
    return start == MATCH_WEAK || show_same_failure(a, b) ? MATCH_WEAK : MATCH_UNKNOWN;
}
