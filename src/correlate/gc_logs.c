#include "correlate/gc_logs.h"

#include "correlate/cluster.h"
#include "model/gc_history.h"

static constexpr uint64_t MAX_START_DELAY_MS = 10000; /* from the JVM's start to its log's */
static constexpr uint64_t MAX_CLOCK_SKEW_MS = 1000;
static constexpr uint64_t MAX_ROTATION_ID_GAP = 64;
/* An idle JVM does not collect. */
static constexpr uint64_t MAX_IDLE_MS = UINT64_C(10) * 60 * 1000;

static bool is_rotation_of(const struct gc_log *earlier, const struct gc_log *later)
{
    return later->first_id - earlier->last_id - 1 < MAX_ROTATION_ID_GAP &&
           later->first_ms - earlier->last_ms < MAX_IDLE_MS;
}

enum jvm_match match_gc_log(const struct record *log, const struct record *other, struct j9t_number other_start_ms)
{
    const struct gc_log *gc = log->gc_log;
    const struct j9t_vm *vm = &log->incident.vm, *other_vm = &other->incident.vm;
    const bool is_same_pid = vm->pid.known && other_vm->pid.known;
    const bool is_same_directory = hash_directory(get_source_path(log)) == hash_directory(get_source_path(other));
    const bool is_first_file = gc->first_id == 1;
    if (other->gc_log) {
        if (is_first_file && other->gc_log->first_id == 1 && gc->first_ms != other->gc_log->first_ms)
            return MATCH_CONFLICT;
        const bool is_rotation = is_rotation_of(gc, other->gc_log) || is_rotation_of(other->gc_log, gc);
        return is_rotation && is_same_directory ? MATCH_SAME_JVM : MATCH_UNKNOWN;
    }
    const uint64_t dump_ms = other->time.value * 1000;
    if ((other_start_ms.known && gc->first_ms + MAX_CLOCK_SKEW_MS < other_start_ms.value) ||
        (is_first_file && other->time.known && gc->first_ms > dump_ms + MAX_CLOCK_SKEW_MS))
        return MATCH_CONFLICT;
    if (is_first_file && other_start_ms.known)
        return gc->first_ms > other_start_ms.value + MAX_START_DELAY_MS && !is_same_pid ? MATCH_UNKNOWN
               : is_same_pid && is_same_directory                                       ? MATCH_SAME_JVM
                                                                                        : MATCH_WEAK;
    const bool covers_dump =
        other->time.known && gc->first_ms <= dump_ms + MAX_CLOCK_SKEW_MS && dump_ms <= gc->last_ms + MAX_IDLE_MS;
    if (covers_dump && is_same_pid && is_same_directory)
        return MATCH_SAME_JVM;
    return covers_dump || is_same_pid || get_source_path(log) == get_source_path(other) ? MATCH_WEAK : MATCH_UNKNOWN;
}
