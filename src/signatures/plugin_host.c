#include "signatures/plugin_host.h"

#include "model/assertion_meaning.h"
#include "model/frame_roles.h"
#include "model/release_dates.h"

/* Formats the variable arguments of the function in which it is expanded. */
#define FORMAT_ARGUMENTS(context, format)                                                                \
    ({                                                                                                   \
        va_list arguments;                                                                               \
        va_start(arguments, format);                                                                     \
        const char *formatted = arena_vprintf(get_signature_context(context)->arena, format, arguments); \
        va_end(arguments);                                                                               \
        formatted;                                                                                       \
    })

static PRINTF_LIKE(4) struct j9t_finding *report_finding(struct j9t_context *context, enum j9t_role role,
                                                         enum j9t_confidence confidence, const char *summary, ...)
{
    struct j9t_finding *finding = &get_signature_context(context)->finding;
    *finding =
        (struct j9t_finding){.role = role, .confidence = confidence, .summary = FORMAT_ARGUMENTS(context, summary)};
    return finding;
}

static PRINTF_LIKE(2) void add_evidence(struct j9t_context *context, const char *format, ...)
{
    struct signature_context *state = get_signature_context(context);
    PUSH(state->arena, state->finding.evidence, FORMAT_ARGUMENTS(context, format));
}

static PRINTF_LIKE(2) void add_advice(struct j9t_context *context, const char *format, ...)
{
    struct signature_context *state = get_signature_context(context);
    PUSH(state->arena, state->finding.advice, FORMAT_ARGUMENTS(context, format));
}

static PRINTF_LIKE(2) const char *format_text(struct j9t_context *context, const char *format, ...)
{
    return FORMAT_ARGUMENTS(context, format);
}

static enum j9t_answer is_older_than(struct j9t_context *context, const char *release, uint64_t date)
{
    const struct j9t_vm *vm = &context->incident->vm;
    return !vm->release && vm->build_date.known && vm->build_date.value < date ? J9T_YES
                                                                               : is_older_than_release(vm, release);
}

static void request_heap_evidence(struct j9t_context *context, enum j9t_heap_evidence kind)
{
    if (kind < UINT32_WIDTH)
        get_signature_context(context)->heap_evidence_mask |= UINT32_C(1) << kind;
}

static const struct j9t_java_frame *find_failing_application_frame(struct j9t_context *context)
{
    return find_application_frame(&context->incident->failure.java_stack);
}

static bool is_failing_in_foreign_call(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    return is_in_foreign_call(&failure->java_stack) || has_foreign_call_dispatcher(&failure->native_stack);
}

static struct j9t_assertion_meaning explain_assertion(struct j9t_context *, const struct j9t_assertion *assertion)
{
    return (struct j9t_assertion_meaning){get_assertion_component(assertion).description,
                                          describe_assertion_condition(assertion->condition)};
}

static const struct j9t_host host = {
    .size = sizeof host,
    .report = report_finding,
    .evidence = add_evidence,
    .advise = add_advice,
    .format = format_text,
    .is_older_than = is_older_than,
    .request_heap_evidence = request_heap_evidence,
    .find_application_frame = find_failing_application_frame,
    .is_in_foreign_call = is_failing_in_foreign_call,
    .explain_assertion = explain_assertion,
};

struct signature_context create_signature_context(const struct j9t_incident *incident, struct dump *dump,
                                                  struct arena *arena)
{
    return (struct signature_context){
        .context = {incident, &host, dump && dump->vm ? &plugin_core_services : nullptr}, .dump = dump, .arena = arena};
}
