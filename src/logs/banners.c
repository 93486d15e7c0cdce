#include "logs/banners.h"

#include "model/release.h"
#include "util/text.h"

constexpr size_t MAX_BANNER_COUNT = 64;

static bool strings_conflict(const char *a, const char *b)
{
    return a && b && !string_equals(a, b);
}

static bool numbers_conflict(struct j9t_number a, struct j9t_number b)
{
    return a.known && b.known && a.value != b.value;
}

static bool builds_conflict(const struct j9t_vm *a, const struct j9t_vm *b)
{
    return strings_conflict(a->release, b->release) || strings_conflict(a->os, b->os) ||
           strings_conflict(a->arch, b->arch) || numbers_conflict(a->java_version, b->java_version) ||
           numbers_conflict(a->build_date, b->build_date);
}

static void fill_build(struct j9t_vm *target, const struct j9t_vm *source)
{
    target->release = target->release ?: source->release;
    target->commit = target->commit ?: source->commit;
    target->os = target->os ?: source->os;
    target->arch = target->arch ?: source->arch;
    target->java_version = target->java_version.known ? target->java_version : source->java_version;
    target->build_date = target->build_date.known ? target->build_date : source->build_date;
}

static void parse_banner(struct console *console)
{
    struct j9t_vm banner = {};
    parse_version_line(&console->scratch, get_group(console, 0), &banner);
    console->last_banner = nullptr;
    if (!banner.release && !banner.build_date.known)
        return;
    console->has_jvm_text = true;
    console->banner_line = console->tracker.line;
    FOR_EACH(known, console->banners)
        if (!builds_conflict(known, &banner))
            console->last_banner = known;
    if (!console->last_banner && console->banners.count < MAX_BANNER_COUNT)
        console->last_banner = PUSH(console->arena, console->banners, (struct j9t_vm){});
    if (!console->last_banner)
        return;
    banner.release = console->last_banner->release ?: arena_strdup(console->arena, banner.release);
    fill_build(console->last_banner, &banner);
}

static void parse_commit(struct console *console)
{
    if (console->last_banner && !console->last_banner->commit)
        console->last_banner->commit = regex_copy_group(console->matcher, 1, console->arena);
    console->last_banner = nullptr;
}

/* Returns the one banner that can be of the same build as `vm`, or nullptr. */
static const struct j9t_vm *find_banner(const struct console *console, const struct j9t_vm *vm)
{
    const struct j9t_vm *found = nullptr;
    FOR_EACH(banner, console->banners) {
        if (builds_conflict(banner, vm))
            continue;
        if (found)
            return nullptr;
        found = banner;
    }
    return found;
}

void apply_banners(const struct console *console, const record_list *records)
{
    /* If a build with no banner failed, a record with no build date could be of that one. */
    bool has_other_build = false;
    FOR_EACH(record, *records)
        has_other_build |= (*record)->incident.vm.build_date.known && !find_banner(console, &(*record)->incident.vm);
    FOR_EACH(record, *records) {
        struct j9t_vm *vm = &(*record)->incident.vm;
        const struct j9t_vm *banner = has_other_build && !vm->build_date.known ? nullptr : find_banner(console, vm);
        if (banner)
            fill_build(vm, banner);
    }
}

const struct line_kind banner_line_kinds[] = {
    {KEYS("Eclipse OpenJ9", "IBM J9 VM (", "(build openj9-"), .context_key = "OpenJ9 VM ",
     .pattern = "(?:Eclipse OpenJ9|(?:IBM |Open)J9 VM |\\(build openj9-).*", .parse = parse_banner},
    {.context_key = "OpenJ9 ", .pattern = "OpenJ9 +- ([[:xdigit:]]{7,40})\\b", .parse = parse_commit},
    {},
};
