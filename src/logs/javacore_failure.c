/* Why a javacore was written: its dump event, the signal's values, and assertions in the trace history. */
#include "logs/javacore_parts.h"

#include "logs/assertions.h"
#include "model/dump_event.h"
#include "model/oom_message.h"

#include <string.h>

static constexpr size_t MAX_VALUE_NAME_LENGTH = 64;

static char *copy_group(const struct javacore *javacore, size_t index)
{
    return regex_copy_group(javacore->matcher, index, javacore->arena);
}

static void parse_title(struct javacore *javacore, const char *text)
{
    struct j9t_failure *failure = &javacore->record->incident.failure;
    javacore->state.has_title = true;
    if (starts_with(text, "Dump Requested By User"))
        return;
    /* Requiring the closing quote or the last word keeps a truncated detail from reading as a harmless event. */
    if (regex_match(javacore->matcher,
                    "^Dump Event \"(\\w+)\"(?: \\(\\w+\\))?(?: Detail \"([^\"]*)\"(?: \"(.*))?|( received))?", text)) {
        const char *event = copy_group(javacore, 1), *detail = copy_group(javacore, 2);
        const bool is_complete = detail || copy_group(javacore, 4) || string_equals(event, "user");
        apply_dump_event(failure, javacore->arena, event, detail, copy_group(javacore, 3));
        if (is_complete || failure->kind != J9T_FAILURE_NONE)
            return;
    }
    failure->kind = J9T_FAILURE_UNDETERMINED;
}

static void parse_crash_value(struct javacore *javacore, const char *text)
{
    static const char *const aliases[][2] = {{"Compiling method", "Method_being_compiled"},
                                             {"Inside compiled method", "Compiled_method"},
                                             {"VM flags", "vmState"}};
    const char *name = arena_strndup(javacore->arena, text, min_u64(strcspn(text, ":"), MAX_VALUE_NAME_LENGTH));
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (string_equals(name, aliases[i][0]))
            name = aliases[i][1];
    if (!is_crash_value_name(name) || javacore->state.values.count >= MAX_CRASH_VALUE_COUNT)
        return;
    /* Reporters annotate lines: "Signal_Number: 0000000B  # SIGSEGV". A path may contain single spaces. */
    const char *value = skip_label(text);
    const bool is_annotated =
        regex_match(javacore->matcher, "^([[:xdigit:]]{8,})\\s|^(.*?)(?:\\s\\s|\\t|\\s(?:#|//|<[-=<]))", value);
    PUSH(javacore->arena, javacore->state.values,
         (struct crash_value){name, is_annotated ? copy_group(javacore, 1) ?: copy_group(javacore, 2) ?: ""
                                                 : arena_strdup(javacore->arena, value)});
}

/* Tracepoints come newest first, so the first assertion to fail is read last. Only its arguments may be shown. */
static void parse_trace_history(struct javacore *javacore, const char *text)
{
    struct j9t_failure *failure = &javacore->record->incident.failure;
    failure->is_gc_excessive |= failure->kind == J9T_FAILURE_OOM && string_contains(text, "Excessive GC raised");
    /* The newest entry comes first. */
    if (!failure->requested_bytes.known && string_contains(text, "returning NULL!") &&
        get_oom_kind(failure->oom_message) == OOM_HEAP &&
        regex_match(javacore->matcher, "returning NULL! (\\d+) bytes requested", text))
        failure->requested_bytes = J9T_KNOWN(strtoull(regex_get_group_start(javacore->matcher, 1), nullptr, 10));
    const bool may_be_assertion = !javacore->state.has_title || failure->kind == J9T_FAILURE_ASSERTION ||
                                  failure->kind == J9T_FAILURE_UNDETERMINED;
    if (!may_be_assertion || !string_contains(text, "ASSERTION FAILED") ||
        !regex_match(javacore->matcher, "(?<!\\S)([a-z]\\w*\\.\\d+) .*?" ASSERTION_EXPRESSION, text))
        return;
    failure->kind = J9T_FAILURE_ASSERTION;
    failure->assertion = get_matched_assertion(javacore->matcher, javacore->arena, 2);
    failure->assertion.tracepoint = copy_group(javacore, 1);
}

static void finish_failure(struct javacore *javacore)
{
    struct j9t_incident *incident = &javacore->record->incident;
    const struct javacore_state *state = &javacore->state;
    if (!state->has_title && incident->failure.kind == J9T_FAILURE_NONE)
        incident->failure.kind = J9T_FAILURE_UNDETERMINED;
    if (!state->values.count)
        return;
    if (incident->failure.kind == J9T_FAILURE_UNDETERMINED)
        incident->failure.kind = J9T_FAILURE_SIGNAL;
    apply_crash_values(javacore->arena, &state->values, incident);
}

static const struct javacore_tag tags[] = {
    {"1TISIGINFO", parse_title},          {"1XHEXCPCODE", parse_crash_value},
    {"1XHEXCPMODULE", parse_crash_value}, {"1XHFLAGS", parse_crash_value},
    {"2XHREGISTER", parse_crash_value},   {"3STHSTTYPE", parse_trace_history},
    {"3XEHSTTYPE", parse_trace_history},  {},
};

const struct javacore_part javacore_failure_part = {.tags = tags, .finish = finish_failure};
