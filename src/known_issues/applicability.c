#include "known_issues/applicability.h"

#include "model/release.h"
#include "model/release_dates.h"
#include "util/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

/* From the creation of a release's branch until builds without its fixes become rare. */
constexpr int64_t RELEASE_DELAY_MONTHS = 4;
constexpr int64_t MAX_YEARS_BEFORE_REPORT = 2;
constexpr uint64_t CODE_GENERATOR_STATES = 0x5ff;

static int64_t convert_to_months(uint64_t date)
{
    return (int64_t)(date / 10000 * 12 + date / 100 % 100);
}

/* Returns the JVM's date as 20200416, or 0. */
static uint64_t estimate_jvm_date(const struct j9t_vm *vm, local_seconds failure_time)
{
    const uint64_t date = vm->build_date.value ?: get_branch_date(vm->release);
    const time_t seconds = (time_t)failure_time.value;
    struct tm parts;
    if (date || !failure_time.known || !gmtime_r(&seconds, &parts))
        return date;
    return ((uint64_t)parts.tm_year + 1900) * 10000 + ((uint64_t)parts.tm_mon + 1) * 100 + (uint64_t)parts.tm_mday;
}

static void assess_fix(struct applicability *result, const struct issue_fix *fix, const struct j9t_vm *vm,
                       uint64_t jvm_date)
{
    if (!fix->releases.count)
        return;
    result->fixed_in = fix->releases.items[0];
    const enum j9t_answer is_older = is_older_than_release(vm, result->fixed_in);
    const bool is_in_gap = contains_string(fix->missing_in, vm->release);
    if (is_in_gap) {
        result->fixed_in = nullptr;
        FOR_EACH(release, fix->releases)
            if (!result->fixed_in && compare_releases(*release, vm->release) > 0)
                result->fixed_in = *release;
    }
    result->applies = is_in_gap ? J9T_YES : is_older;
    const uint64_t fix_date = get_branch_date(fix->releases.items[fix->releases.count - 1]);
    const bool is_probably_fixed = result->applies == J9T_UNKNOWN && fix_date && jvm_date &&
                                   convert_to_months(jvm_date) > convert_to_months(fix_date) + RELEASE_DELAY_MONTHS;
    result->score += result->applies == J9T_NO ? -1.2 : is_probably_fixed ? -0.6 : 0.2;
    result->is_plausible &= !is_probably_fixed;
}

static void assess_age(struct applicability *result, const struct issue_entry *entry, uint64_t jvm_date,
                       struct arena *arena)
{
    result->is_dated = jvm_date && entry->year.known;
    if (!result->is_dated)
        return;
    const int64_t years_after = (int64_t)(jvm_date / 10000) - (int64_t)entry->year.value;
    const double distance = fabs((double)years_after);
    result->score += years_after == 0 ? 0.6 : distance <= 1 ? 0.3 : -fmin(0.5 * (distance - 1), 2);
    /* With no fix on record, an issue may have been fixed at any time since. */
    const int64_t max_years_after = result->applies ? INT64_MAX : string_equals(entry->state, "open") ? 2 : 1;
    result->is_plausible &= years_after >= -MAX_YEARS_BEFORE_REPORT && years_after <= max_years_after;
    if (distance > 1)
        PUSH(arena, result->differences, arena_printf(arena, "it was reported in %" PRIu64, entry->year.value));
}

static void assess_platform(struct applicability *result, const struct issue_entry *entry,
                            const struct j9t_incident *incident, struct arena *arena)
{
    const struct j9t_vm *vm = &incident->vm;
    bool has_os = false, has_arch = false, has_java_version = false;
    FOR_EACH(platform, entry->platforms) {
        const char *space = strrchr(*platform, ' ');
        has_os |= vm->os && starts_with(*platform, vm->os);
        has_arch |= vm->arch && string_equals(space ? space + 1 : *platform, vm->arch);
    }
    FOR_EACH(version, entry->java_versions)
        has_java_version |= *version == vm->java_version.value;
    result->score += 0.15 * has_os + 0.15 * has_arch + 0.2 * has_java_version;
    if (!vm->arch || !entry->platforms.count || has_arch)
        return;
    result->score -= 0.2;
    PUSH(arena, result->differences, arena_printf(arena, "it was seen on %s", entry->platforms.items[0]));
    /* Each CPU has its own code generator, in files of the same names. */
    result->is_plausible &= incident->failure.vm_state.value >> 8 != CODE_GENERATOR_STATES;
}

struct applicability assess_applicability(const struct issue_entry *entry, const struct j9t_incident *incident,
                                          local_seconds failure_time, struct arena *arena)
{
    const struct j9t_vm *vm = &incident->vm;
    const uint64_t jvm_date = estimate_jvm_date(vm, failure_time);
    struct applicability result = {.is_plausible = true, .score = entry->is_user_report == J9T_YES ? 0.3 : 0};
    assess_fix(&result, &entry->fix, vm, jvm_date);
    assess_age(&result, entry, jvm_date, arena);
    if (result.applies != J9T_NO && contains_string(entry->releases, vm->release)) {
        result.applies = J9T_YES;
        result.is_plausible = true;
        result.score += 0.6;
        PUSH(arena, result.evidence, arena_printf(arena, "reported in the same release, %s", vm->release));
    }
    assess_platform(&result, entry, incident, arena);
    return result;
}
