/* What a javacore says of its process: times, platform, versions, options and libraries. */
#include "logs/javacore_parts.h"

#include "logs/jvm_options.h"
#include "model/platform.h"
#include "model/release.h"
#include "util/text.h"

static constexpr size_t MAX_ITEM_COUNT = 4096;

static struct j9t_vm *get_vm(const struct javacore *javacore)
{
    return &javacore->record->incident.vm;
}

static void start_section(struct javacore *javacore, const char *text)
{
    if (starts_with(text, "SHARED CLASSES"))
        get_vm(javacore)->shared_cache = J9T_YES;
}

/* Before Java 8 there are no milliseconds. */
static struct j9t_number parse_milliseconds(struct javacore *javacore, const char *text)
{
    if (!regex_match(javacore->matcher, "\\d{4}/\\d\\d/\\d\\d at \\d\\d:\\d\\d:\\d\\d(?::(\\d{3})|(?![:\\d]))", text))
        return (struct j9t_number){};
    const local_seconds time = parse_local_time(regex_get_group_start(javacore->matcher, 0));
    return time.known ? J9T_KNOWN(time.value * 1000 + parse_group_number(javacore->matcher, 1, 10).value) : time;
}

static void parse_time(struct javacore *javacore, const char *text)
{
    javacore->state.local_ms = parse_milliseconds(javacore, text);
}

static void parse_utc_time(struct javacore *javacore, const char *text)
{
    javacore->state.utc_ms = parse_milliseconds(javacore, text);
}

static void parse_start_time(struct javacore *javacore, const char *text)
{
    javacore->record->local_start_ms = parse_milliseconds(javacore, text);
}

static void parse_nanotime(struct javacore *javacore, const char *text)
{
    javacore->state.monotonic_ns = parse_labeled_number(text, ":", 10);
}

static void parse_start_nanotime(struct javacore *javacore, const char *text)
{
    javacore->state.start_monotonic_ns = parse_labeled_number(text, ":", 10);
}

static void parse_file_name(struct javacore *javacore, const char *text)
{
    struct dump_stamp stamp;
    if (!javacore->record->stamps.count && find_dump_stamp(text, &stamp))
        PUSH(javacore->arena, javacore->record->stamps, stamp);
}

static void parse_os(struct javacore *javacore, const char *text)
{
    get_vm(javacore)->os = get_os_name(skip_label(text));
}

static void parse_arch(struct javacore *javacore, const char *text)
{
    get_vm(javacore)->arch = get_arch_name(skip_label(text));
}

static void parse_version(struct javacore *javacore, const char *text)
{
    parse_version_line(javacore->arena, text, get_vm(javacore));
}

static void parse_commit(struct javacore *javacore, const char *text)
{
    if (regex_match(javacore->matcher, "^([[:xdigit:]]{7,40})$", text))
        get_vm(javacore)->commit = regex_copy_group(javacore->matcher, 1, javacore->arena);
}

static void parse_gc_version(struct javacore *javacore, const char *text)
{
    get_vm(javacore)->compressed_references = string_contains(text, "_CMPRSS") ? J9T_YES : J9T_NO;
}

static void parse_pid(struct javacore *javacore, const char *text)
{
    if (regex_match(javacore->matcher, "(\\d+) \\(0x", text))
        get_vm(javacore)->pid = parse_group_number(javacore->matcher, 1, 10);
}

static void parse_java_home(struct javacore *javacore, const char *text)
{
    get_vm(javacore)->java_home = arena_strdup(javacore->arena, skip_label(text));
}

static void parse_option(struct javacore *javacore, const char *text)
{
    if (get_vm(javacore)->options.count < MAX_ITEM_COUNT)
        add_jvm_option(javacore->arena, get_vm(javacore), text, javacore->include_sensitive);
}

static void parse_library(struct javacore *javacore, const char *text)
{
    if (get_vm(javacore)->libraries.count < MAX_ITEM_COUNT)
        add_library(javacore->arena, get_vm(javacore), text, false);
}

/* The other policies all call their heap "Flat". */
static void parse_heap_space(struct javacore *javacore, const char *text)
{
    if (ends_with(text, "Generational"))
        get_vm(javacore)->gc_policy = "gencon";
    else if (ends_with(text, "Metronome"))
        get_vm(javacore)->gc_policy = "metronome";
}

static void parse_thread_count(struct javacore *javacore, const char *text)
{
    get_vm(javacore)->thread_count = parse_labeled_number(text, ":", 10);
}

static void finish_process(struct javacore *javacore)
{
    const struct javacore_state *state = &javacore->state;
    struct record *record = javacore->record;
    struct j9t_vm *vm = get_vm(javacore);
    record->incident.failure.time_ms = state->utc_ms;
    if (record->stamps.count)
        record->time = J9T_KNOWN(record->stamps.items[0].time);
    else if (state->local_ms.known)
        record->time = J9T_KNOWN(state->local_ms.value / 1000);
    if (state->utc_ms.known && state->local_ms.known && record->local_start_ms.known)
        vm->start_time_ms = J9T_KNOWN(record->local_start_ms.value + state->utc_ms.value - state->local_ms.value);
    if (!vm->pid.known && record->stamps.count)
        vm->pid = J9T_KNOWN(record->stamps.items[0].pid);
    if (state->has_end && state->has_start && vm->shared_cache == J9T_UNKNOWN)
        vm->shared_cache = J9T_NO;
}

static const struct javacore_tag tags[] = {
    {"1TIDATETIME", parse_time},
    {"1TIDATETIMEUTC", parse_utc_time},
    {"1TINANOTIME", parse_nanotime},
    {"1TIFILENAME", parse_file_name},
    {"2XHOSLEVEL", parse_os},
    {"3XHCPUARCH", parse_arch},
    {"1CIJAVAVERSION", parse_version},
    {"1CIVMVERSION", parse_version},
    {"1CIJ9VMTAG", parse_version},
    {"1CIJ9VMVERSION", parse_commit},
    {"1CIOMRVERSION", parse_gc_version},
    {"1CIGCVERSION", parse_gc_version},
    {"1CISTARTTIME", parse_start_time},
    {"1CISTARTNANO", parse_start_nanotime},
    {"1CIPROCESSID", parse_pid},
    {"1CIJAVAHOMEDIR", parse_java_home},
    {"2CIUSERARG", parse_option},
    {"1STHEAPSPACE", parse_heap_space},
    {"2XMPOOLLIVE", parse_thread_count},
    {"3CLTEXTLIB", parse_library},
    {},
};

const struct javacore_part javacore_process_part = {tags, start_section, finish_process};
