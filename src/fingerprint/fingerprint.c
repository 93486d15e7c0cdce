#include "fingerprint/fingerprint.h"

#include "fingerprint/frames.h"
#include "model/frame_roles.h"
#include "model/hang_ids.h"
#include "model/incident.h"
#include "model/incident_json.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

/* It is not the version, so a text that did not change keeps its hash. */
static constexpr uint64_t HASH_SEED = 1;
static constexpr uint64_t FIRST_MAPPABLE_ADDRESS = 0x10000;
/* Windows names the nearest export, however far away. */
static constexpr uint64_t MAX_WINDOWS_SYMBOL_OFFSET = 0x400;
static constexpr size_t MAX_FINDING_NAME_COUNT = 16;

struct builder {
    struct normalizer *normalizer;
    struct arena *arena;
    const struct j9t_incident *incident;
    const struct j9t_failure *failure;
    struct fingerprint result;
};

/* Returns nullptr unless `first` and `second` are both present. */
static const char *join_if_present(const struct builder *builder, const char *first, const char *separator,
                                   const char *second)
{
    return first && second ? arena_printf(builder->arena, "%s%s%s", first, separator, second) : nullptr;
}

static const char *append_optional(const struct builder *builder, const char *first, const char *separator,
                                   const char *second)
{
    return join_if_present(builder, first, separator, second) ?: first;
}

static const char *format_vm_state(const struct builder *builder)
{
    const struct j9t_number state = builder->failure->vm_state;
    return state.known ? arena_printf(builder->arena, "0x%08" PRIx64, state.value) : nullptr;
}

static const char *format_site(const struct builder *builder, const char *module, struct j9t_number offset)
{
    if (!module || !offset.known)
        return nullptr;
    return arena_printf(builder->arena, "%s+0x%" PRIx64, normalize_name(builder->normalizer, NAME_MODULE, module),
                        offset.value);
}

static struct j9t_native_frame get_faulting_location(const struct j9t_failure *failure)
{
    return (struct j9t_native_frame){
        .module = failure->module, .module_offset = failure->module_offset, .owner = failure->module_owner};
}

static bool is_symbol_specific(const struct builder *builder, const struct j9t_native_frame *frame)
{
    const bool is_distant_export =
        ends_with(frame->module, ".dll") || string_equals(builder->incident->vm.os, "Windows")
            ? !frame->file && frame->symbol_offset.value > MAX_WINDOWS_SYMBOL_OFFSET
            : false;
    /* The whole interpreter is one function. */
    return !is_distant_export && !frame->symbol_is_inferred && !string_contains(frame->symbol, "BytecodeInterpreter") &&
           !starts_with(frame->symbol, "bytecodeLoop");
}

/* `frame` gives the function's name if it is at `location`. Either may be nullptr. */
static void add_site(struct builder *builder, const struct j9t_native_frame *location,
                     const struct j9t_native_frame *frame)
{
    if (!location || !location->module)
        return;
    const struct j9t_vm *vm = &builder->incident->vm;
    builder->result.keys[KEY_SITE] = format_site(builder, location->module, location->module_offset);
    builder->result.is_in_jdk = location->owner == J9T_OWNER_JDK;
    if (builder->result.is_in_jdk && vm->build_date.known)
        builder->result.jdk_build = arena_printf(builder->arena, "%" PRIu64 " %" PRIu64 " %s", vm->build_date.value,
                                                 vm->java_version.value, vm->arch ?: "");
    FOR_EACH(library, vm->libraries)
        if (string_equals(library->name, location->module))
            builder->result.build_id = library->build_id;

    if (!frame || !string_equals(frame->module, location->module) || !is_symbol_specific(builder, frame))
        return;
    const uint64_t offset = frame->module_offset.value;
    if (offset && location->module_offset.known && offset != location->module_offset.value)
        return;
    builder->result.keys[KEY_FUNCTION] =
        join_if_present(builder, normalize_name(builder->normalizer, NAME_SYMBOL, frame->symbol), " in ",
                        normalize_name(builder->normalizer, NAME_MODULE, location->module));
    if (offset && frame->symbol_offset.known)
        builder->result.function_start = offset - frame->symbol_offset.value;
}

/* The JDK's native methods and the forwarders serve every caller, so the application's method tells bugs apart. */
static void add_caller(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    const struct j9t_native_frame *caller = find_non_system_frame(failure);
    if (caller && !is_forwarding_native_frame(caller))
        add_site(builder, caller, caller);
    if (is_forwarded_call(failure) || is_jdk_class(builder->result.keys[KEY_JAVA_FRAME]))
        builder->result.keys[KEY_CALLING_METHOD] = find_application_method(builder->normalizer, failure);
}

/* A fault in memcpy, or after a wild jump, is the caller's, and the system's offsets differ between machines. */
static const char *describe_by_caller(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    const char **keys = builder->result.keys;
    const struct j9t_native_frame location = get_faulting_location(failure);
    add_caller(builder);
    /* Java code called this very function, so it is the site. */
    if (!keys[KEY_SITE] && is_forwarded_call(failure))
        add_site(builder, &location, failure->native_stack.items);
    const char *module = normalize_name(builder->normalizer, NAME_MODULE, failure->module);
    const char *text = join_if_present(builder, builder->result.family, " in ", module ?: "unknown code");
    if (keys[KEY_JAVA_FRAME])
        return join_if_present(builder, text, " from ", keys[KEY_JAVA_FRAME]);
    const char *caller = keys[KEY_SITE] ?: keys[KEY_FUNCTION];
    if (!caller)
        keys[KEY_OUTLINE] = format_site(builder, location.module, location.module_offset);
    /* A jump to the first pages is through a null pointer, at the offset of one particular slot. */
    if (!caller && !module && failure->pc.value && failure->pc.value < FIRST_MAPPABLE_ADDRESS)
        keys[KEY_OUTLINE] = join_if_present(builder, arena_printf(builder->arena, "0x%" PRIx64, failure->pc.value), " ",
                                            format_vm_state(builder));
    builder->result.identity = join_if_present(builder, text, " from ", caller)
                                   ?: join_if_present(builder, builder->result.family, " at ", keys[KEY_OUTLINE]);
    return append_optional(builder, text, ", VM state ", format_vm_state(builder));
}

static const char *describe_by_site(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    const char **keys = builder->result.keys, *family = builder->result.family;
    const char *module = normalize_name(builder->normalizer, NAME_MODULE, failure->module);
    /* Only a native method says which part of a library ran. */
    const char *method = keys[KEY_JAVA_FRAME] ? find_native_method(builder->normalizer, failure) : nullptr;
    method = is_forwarded_call(failure) ? keys[KEY_JAVA_FRAME] : method;
    const struct j9t_native_frame location = get_faulting_location(failure);
    add_site(builder, &location, find_non_system_frame(failure));
    keys[KEY_JAVA_FRAME] = join_if_present(builder, module, " from ", method);
    /* Every misuse of one JNI function crashes at one instruction of the JVM, but each is its caller's own bug. */
    if (builder->result.is_in_jdk && string_equals(failure->vm_state_component, "jni")) {
        keys[KEY_CALLER] = keys[KEY_CULPRIT];
        keys[KEY_CALLING_METHOD] = is_jdk_class(method) ? nullptr : method;
    }
    if (string_contains(method, "/Unsafe."))
        keys[KEY_CALLING_METHOD] = find_application_method(builder->normalizer, failure);
    if (keys[KEY_SITE]) {
        const char *text = join_if_present(builder, family, " at ", keys[KEY_SITE]);
        if (keys[KEY_CALLING_METHOD])
            return join_if_present(builder, text, " from ", keys[KEY_CALLING_METHOD]);
        builder->result.identity = join_if_present(builder, text, " from ", keys[KEY_CALLER]);
        return text;
    }
    builder->result.identity = join_if_present(builder, family, " in ", keys[KEY_FUNCTION]);
    return append_optional(builder, join_if_present(builder, family, " in ", keys[KEY_JAVA_FRAME] ?: module),
                           ", VM state ", format_vm_state(builder));
}

/* The stack may run out at any instruction of the recursion, so the site counts only where there is no Java stack. */
static const char *describe_native_stack_overflow(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    const char *method = find_recursive_method(builder->normalizer, failure);
    const char *module = normalize_name(builder->normalizer, NAME_MODULE, failure->module);
    builder->result.keys[KEY_JAVA_FRAME] = join_if_present(builder, "overflow", " in ", method);
    builder->result.keys[KEY_OUTLINE] = join_if_present(builder, "overflow", " in ", module);
    if (failure->module_owner != J9T_OWNER_THIRD_PARTY)
        builder->result.keys[KEY_OUTLINE] = format_site(builder, failure->module, failure->module_offset);
    return append_optional(builder, "native stack overflow", " in ", method ?: module);
}

static const char *describe_signal(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    builder->result.family = failure->signal ?: "signal";
    if (failure->native_stack_exhausted == J9T_YES)
        return describe_native_stack_overflow(builder);
    if (failure->compiled_method && !string_equals(failure->compiled_method, "unknown")) {
        builder->result.keys[KEY_METHOD] = normalize_name(builder->normalizer, NAME_JAVA, failure->compiled_method);
        builder->result.keys[KEY_JAVA_FRAME] = nullptr;
        return join_if_present(builder, builder->result.family, " in compiled ", builder->result.keys[KEY_METHOD]);
    }
    if (!failure->module || failure->module_owner == J9T_OWNER_SYSTEM)
        return describe_by_caller(builder);
    return describe_by_site(builder);
}

static bool is_constant_condition(const char *condition)
{
    static const char *const constants[] = {"", "0", "false", "!true", "!(true)", "!(1)"};
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcasecmp(condition, constants[i]) == 0)
            return true;
    return false;
}

/* Line numbers drift, so one counts only where the condition says nothing. */
static const char *format_assertion(const struct builder *builder)
{
    const struct j9t_assertion *assertion = &builder->failure->assertion;
    const char *condition = remove_grouping_parentheses(
        builder->arena, normalize_name(builder->normalizer, NAME_CONDITION, assertion->condition ?: ""));
    if (!is_constant_condition(condition))
        return join_if_present(builder, assertion->file, ": ", condition);
    if (assertion->message)
        return join_if_present(builder, assertion->file, ": ",
                               normalize_name(builder->normalizer, NAME_MESSAGE, assertion->message));
    return join_if_present(builder, assertion->file, ":",
                           arena_printf(builder->arena, "%" PRIu64, assertion->line.value));
}

static const char *describe_assertion(struct builder *builder)
{
    const char *method = builder->result.keys[KEY_JAVA_FRAME];
    builder->result.keys[KEY_JAVA_FRAME] = nullptr; /* any assertion may fail under one method */
    builder->result.keys[KEY_ASSERTION] = format_assertion(builder);
    if (!builder->result.keys[KEY_ASSERTION])
        return append_optional(builder, "assertion", " from ", method);
    const char *text = join_if_present(builder, "assertion", " in ", builder->result.keys[KEY_ASSERTION]);
    builder->result.identity = join_if_present(builder, text, ", from ", builder->result.keys[KEY_CULPRIT]);
    return text;
}

/* Its text is only in the log. The method links that to the core, though one bug may strike many methods. */
static const char *describe_jit_assertion(struct builder *builder)
{
    const char *assertion = format_assertion(builder), *phase = format_vm_state(builder);
    const char *method = normalize_name(builder->normalizer, NAME_JAVA, builder->failure->compiling);
    builder->result = (struct fingerprint){
        .family = "jit-assertion",
        .keys = {[KEY_ASSERTION] = assertion, [KEY_METHOD] = method, [KEY_PHASE] = phase},
    };
    if (assertion)
        return join_if_present(builder, "JIT assertion", " in ", assertion);
    return append_optional(builder, append_optional(builder, "JIT assertion", " compiling ", method), ", VM state ",
                           phase);
}

static const char *describe_abort(struct builder *builder)
{
    const char **keys = builder->result.keys;
    const char *message = normalize_name(builder->normalizer, NAME_MESSAGE, builder->failure->abort_message);
    /* A log would show the message if there were one. */
    keys[KEY_MESSAGE] = message ?: has_source_kind(builder->incident, J9T_SOURCE_LOG) ? "" : nullptr;
    keys[KEY_OUTLINE] = message;
    add_caller(builder);
    if (!keys[KEY_JAVA_FRAME])
        builder->result.identity =
            append_optional(builder, join_if_present(builder, "abort", " from ", keys[KEY_SITE]), ": ", message);
    return append_optional(builder, append_optional(builder, "abort", " from ", keys[KEY_JAVA_FRAME]), ": ", message);
}

/* The thread that exhausts the heap is there by chance. An application's own error is known by where it was thrown. */
static const char *describe_oom(struct builder *builder)
{
    const char *message = normalize_name(builder->normalizer, NAME_MESSAGE, builder->failure->oom_message);
    const char *holder = builder->result.keys[KEY_CULPRIT];
    const char *method = message ? nullptr : find_application_method(builder->normalizer, builder->failure);
    builder->result = (struct fingerprint){
        .family = "oom",
        .keys = {[KEY_MESSAGE] = message,
                 [KEY_CULPRIT] = holder,
                 [KEY_JAVA_FRAME] = method,
                 [KEY_OUTLINE] = message ?: holder},
    };
    const char *text = append_optional(builder, "OutOfMemoryError", ": ", message);
    return append_optional(builder, append_optional(builder, text, " from ", method), ", ", holder);
}

/* A failure with no crash site: the JVM did not start, was killed, or threw an error. */
static const char *describe_by_cause(struct builder *builder)
{
    const struct j9t_failure *failure = builder->failure;
    const struct j9t_finding *cause = get_cause(builder->incident);
    const char *detail = builder->result.keys[KEY_CULPRIT];
    if (failure->kind == J9T_FAILURE_EXCEPTION)
        detail = find_recursive_method(builder->normalizer, failure) ?: detail;
    const char *message = failure->messages.count && failure->kind != J9T_FAILURE_KILLED
                              ? normalize_name(builder->normalizer, NAME_MESSAGE, failure->messages.items[0])
                              : nullptr;
    const char *name = cause ? cause->id : builder->result.family;
    const char *text = append_optional(builder, append_optional(builder, name, ": ", detail), ": ", message);
    builder->result = (struct fingerprint){.family = builder->result.family};
    builder->result.keys[KEY_OUTLINE] = detail || message ? text : nullptr;
    return text;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *describe_by_findings(struct builder *builder)
{
    const struct j9t_finding *hang = find_primary_hang(builder->incident);
    const struct j9t_finding *cause = get_cause(builder->incident) ?: hang;
    const bool is_undetermined = builder->failure->kind == J9T_FAILURE_UNDETERMINED;
    LIST(const char *) names = {};
    /* Observations come and go between the dumps of one hang. */
    FOR_EACH(finding, builder->incident->findings)
        if (!cause || finding == cause)
            PUSH(builder->arena, names, finding->id);
    SORT(names, compare_names);
    const char *text = is_undetermined ? "reason unknown" : "no failure";
    for (size_t i = 0, used_count = 0; i < names.count && used_count < MAX_FINDING_NAME_COUNT; i++)
        if (i == 0 || !string_equals(names.items[i], names.items[i - 1]))
            text = join_if_present(builder, text, used_count++ ? ", " : ": ", names.items[i]);
    const char *culprit = builder->result.keys[KEY_CULPRIT];
    if (hang && hang == cause && hang->culprit)
        culprit = normalize_name(builder->normalizer, NAME_JAVA, hang->culprit);
    builder->result =
        (struct fingerprint){.family = builder->result.family, .keys = {[KEY_CULPRIT] = culprit, [KEY_OUTLINE] = text}};
    return append_optional(builder, text, ", in ", culprit);
}

static const char *describe_failure(struct builder *builder)
{
    switch (builder->failure->kind) {
    case J9T_FAILURE_JIT_ASSERTION:
        return describe_jit_assertion(builder);
    case J9T_FAILURE_SIGNAL:
        return describe_signal(builder);
    case J9T_FAILURE_ASSERTION:
        return describe_assertion(builder);
    case J9T_FAILURE_ABORT:
        return describe_abort(builder);
    case J9T_FAILURE_OOM:
        return describe_oom(builder);
    case J9T_FAILURE_NONE:
    case J9T_FAILURE_UNDETERMINED:
        return describe_by_findings(builder);
    default:
        return describe_by_cause(builder);
    }
}

/* A JDK library's name stands in for a function whose symbol is missing, and so tells nothing apart. */
static const char *normalize_culprit(struct normalizer *normalizer, const struct j9t_finding *cause)
{
    if (!cause || starts_with(cause->culprit, "libj9"))
        return nullptr;
    return normalize_name(normalizer, NAME_JAVA, normalize_name(normalizer, NAME_MODULE, cause->culprit));
}

/* An upstream bug is one bug whatever sets it off. Where it may not apply, the fault is the culprit's own. */
static void add_upstream_bug(struct builder *builder, const struct j9t_finding *cause)
{
    struct fingerprint *result = &builder->result;
    result->keys[KEY_CALLER] = normalize_culprit(builder->normalizer, cause);
    if (cause->upstream.applies == J9T_YES)
        result->text = result->identity = result->keys[KEY_BUG] = cause->id;
    else if (!string_contains(result->identity, result->keys[KEY_CALLER] ?: ""))
        result->identity = append_optional(builder, result->identity, ", from ", result->keys[KEY_CALLER]);
}

static bool has_identifying_key(const struct fingerprint *fingerprint)
{
    for (enum match_key key = 0; key < KEY_COUNT; key++)
        if (fingerprint->keys[key] && is_identifying_key(key))
            return true;
    return false;
}

struct fingerprint compute_fingerprint(struct normalizer *normalizer, const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    const struct j9t_finding *cause = get_cause(incident);
    struct builder builder = {
        .normalizer = normalizer, .arena = normalizer->arena, .incident = incident, .failure = failure};
    struct fingerprint *result = &builder.result;
    result->family = get_failure_kind_name(failure->kind);
    result->keys[KEY_CULPRIT] = normalize_culprit(normalizer, cause);
    result->keys[KEY_JAVA_FRAME] = find_java_method(normalizer, failure);
    const char *text = describe_failure(&builder);
    result->identity = result->identity ?: text;
    /* How well a core's stack is read depends on the libraries at hand. What the JVM printed does not. */
    const bool is_printed = has_source_kind(incident, J9T_SOURCE_LOG) || has_source_kind(incident, J9T_SOURCE_JAVACORE);
    result->text = is_printed ? result->identity : text;
    if (is_failure_kind(failure->kind) && cause && cause->upstream.url)
        add_upstream_bug(&builder, cause);
    if (!has_identifying_key(result))
        result->keys[KEY_RUN] = arena_printf(builder.arena, "%s %" PRIu64 " %" PRIu64, result->identity,
                                             incident->vm.pid.value, failure->time_ms.value);
    return *result;
}

const char *format_fingerprint_hash(const struct fingerprint *fingerprint, struct arena *arena)
{
    return arena_printf(arena, "%016" PRIx64,
                        XXH3_64bits_withSeed(fingerprint->text, strlen(fingerprint->text), HASH_SEED));
}

json_t *fingerprint_to_json(const struct fingerprint *fingerprint)
{
    SCOPED(arena_deinit) struct arena arena = {};
    return json_pack("{sisoss}", "version", FINGERPRINT_VERSION, "text", json_string_or_null(fingerprint->text), "hash",
                     format_fingerprint_hash(fingerprint, &arena));
}
