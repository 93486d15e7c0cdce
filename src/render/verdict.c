/* The first screen: what failed, where, why, and what to do. */
#include "render/document.h"

#include "model/frame_roles.h"
#include "model/hang_ids.h"
#include "model/release.h"
#include "render/format.h"
#include "render/known_issues.h"
#include "render/threads.h"
#include "util/text.h"

#include <inttypes.h>
#include <string.h>

constexpr size_t MAX_TITLE_LENGTH = 160;

static const struct phrase signal_meanings[] = {
    {"SIGSEGV", "an invalid memory access"},
    {"SIGBUS", "a bus error"},
    {"SIGILL", "an illegal instruction"},
    {"SIGFPE", "an arithmetic error"},
    {"SIGTRAP", "a trap"},
    {"SIGABRT", "an abort"},
    {"STATUS_DLL_NOT_FOUND", "a DLL is missing"},
    {"STATUS_ENTRYPOINT_NOT_FOUND", "a DLL lacks an imported function"},
    {"STATUS_HEAP_CORRUPTION", "the native heap is corrupt"},
    {"MSVC_CPP_EXCEPTION", "an uncaught C++ exception"},
    {0},
};
static const struct phrase accesses[] = {
    {"read", " while reading "}, {"write", " while writing to "}, {"execute", " while executing "}, {0}};
static const struct phrase owners[] = {
    {"jdk", "part of the JDK"}, {"system", "a system library"}, {"third-party", "not part of the JDK"}, {0}};
static const struct phrase activities[] = {
    {"gc", "in the garbage collector"},
    {"jit", "in the JIT compiler"},
    {"jni", "in native code (JNI)"},
    {"interpreter", "in the interpreter"},
    {0},
};
/* For the kinds that need no other member to be described. */
static const struct phrase kind_titles[] = {
    {"undetermined", "Undetermined: possibly a crash"}, {"startup", "The JVM failed to start"},
    {"jni-check", "Fatal -Xcheck:jni error"},           {"criu", "CRIU checkpoint or restore failed"},
    {"killed", "The JVM process was killed"},           {0},
};
static const struct phrase kind_sentences[] = {
    {"undetermined", "The input does not show why it was written, so it may be a crash."},
    {"startup", "The JVM could not be created."},
    {"jni-check", "-Xcheck:jni found a fatal error in a JNI call, and ended the JVM."},
    {"criu", "A CRIU checkpoint or restore failed."},
    {"killed", "The JVM process was killed from outside, by the kernel or the container runtime."},
    {0},
};
static const struct phrase matches[] = {
    {"bug", "the same upstream bug"},
    {"site", "a failure at the same instruction"},
    {"function", "a failure in the same function"},
    {"assertion", "the same assertion"},
    {"method", "a failure in the same method"},
    {"java-frame", "a failure under the same Java method"},
    {"outline", "a failure of this kind, and too little is known to tell the two apart"},
    {0},
};

static const char *format_assertion_location(struct arena *arena, const json_t *failure)
{
    const char *file = json_get_string(failure, "assertion.file");
    return file ? append_if_present(arena, file, ":",
                                    format_known_number(arena, json_get_count(failure, "assertion.line")), "")
                : nullptr;
}

/* The frame of the failing instruction, if the stack starts there. */
static const json_t *find_failing_frame(const json_t *failure)
{
    const json_t *frame = json_array_get(json_get_path(failure, "native_stack"), 0);
    const char *module = json_get_string(failure, "module");
    /* A log that lacks the top of its report has only the stack. */
    const bool fits = module ? json_string_equals(frame, "module", module) : !json_get_path(failure, "pc");
    return fits && !json_string_equals(frame, "trust", "scan") ? frame : nullptr;
}

static const char *get_compiled_method(const json_t *failure)
{
    return json_string_equals(failure, "compiled_method", "unknown") ? nullptr
                                                                     : json_get_string(failure, "compiled_method");
}

static const char *strip_parameters(struct arena *arena, const char *name)
{
    return name && *name ? arena_strndup(arena, name, 1 + strcspn(name + 1, "(")) : nullptr;
}

static const char *format_signal_title(struct arena *arena, const json_t *incident)
{
    const json_t *failure = json_get_path(incident, "failure");
    const json_t *frame = find_failing_frame(failure);
    const char *title = json_get_string_or(failure, "signal", "Crash");
    const char *module = json_get_string_or(failure, "module", json_get_string(frame, "module"));
    const char *symbol = strip_parameters(arena, json_get_string(frame, "symbol"));
    if (json_get_boolean(failure, "native_stack_exhausted"))
        return append_if_present(arena, "Native stack overflow", " in ",
                                 json_get_string_or(incident_get_cause(incident), "culprit", module), "");
    if (json_get_string(failure, "compiled_method"))
        return append_if_present(arena, title, " in compiled ",
                                 strip_parameters(arena, get_compiled_method(failure)) ?: "Java code", "");
    if (symbol)
        return append_if_present(arena, append_if_present(arena, title, " in ", symbol, ""), " (", module, ")");
    if (module)
        return append_if_present(arena, append_if_present(arena, title, " in ", module, ""), "+",
                                 json_get_string(failure, "module_offset"), "");
    const char *activity = find_phrase(activities, json_get_string(failure, "vm_state_component"));
    return append_if_present(arena, append_if_present(arena, title, " at ", json_get_string(failure, "pc"), ""), " ",
                             activity, "");
}

static const char *format_full_title(struct arena *arena, const json_t *incident)
{
    const json_t *failure = json_get_path(incident, "failure");
    const char *kind = json_get_string_or(failure, "kind", "unknown");
    const char *compiling = strip_parameters(arena, json_get_string(failure, "compiling"));
    if (string_equals(kind, "signal"))
        return append_if_present(arena, format_signal_title(arena, incident), " compiling ", compiling, "");
    if (string_equals(kind, "assertion"))
        return append_if_present(
            arena, append_if_present(arena, "Assertion failed", " at ", format_assertion_location(arena, failure), ""),
            ": ", json_get_string(failure, "assertion.condition"), "");
    if (string_equals(kind, "jit-assertion"))
        return append_if_present(
            arena,
            append_if_present(arena, "JIT assertion failed", " at ", format_assertion_location(arena, failure), ""),
            " compiling ", compiling, "");
    if (string_equals(kind, "abort"))
        return append_if_present(arena, "Abort", ": ", json_get_string(failure, "abort_message"), "");
    if (string_equals(kind, "oom"))
        return append_if_present(arena, "OutOfMemoryError", ": ", json_get_string(failure, "oom_message"), "");
    if (string_equals(kind, "exception"))
        return get_base_name(json_get_string_or(failure, "exception", "Error"));
    if (!string_equals(kind, "none"))
        return find_phrase(kind_titles, kind) ?: arena_printf(arena, "Failure: %s", kind);
    const json_t *finding = incident_get_cause(incident) ?: json_array_get(json_get_path(incident, "findings"), 0);
    if (is_hang_id(json_get_string(finding, "id"))) {
        return append_if_present(
            arena,
            arena_printf(arena, "%s: %s",
                         json_string_equals(finding, "confidence", "possible") ? "Possible hang" : "Hang",
                         json_get_string(finding, "id")),
            " in ", json_get_string(finding, "culprit"), "");
    }
    return append_if_present(arena, "No crash", ", but a finding: ", json_get_string(finding, "id"), "");
}

const char *format_incident_title(struct arena *arena, const json_t *incident)
{
    return truncate_text(arena, format_full_title(arena, incident), MAX_TITLE_LENGTH);
}

static const char *describe_signal(struct arena *arena, const json_t *failure)
{
    const char *signal = json_get_string(failure, "signal");
    const char *text = append_if_present(arena, "The JVM crashed", " with ", signal, "");
    text = append_if_present(arena, text, " (", find_phrase(signal_meanings, signal), ")");
    text = append_if_present(arena, text, find_phrase(accesses, json_get_string(failure, "access")) ?: " at address ",
                             json_get_string(failure, "fault_address"), "");
    text = append_if_present(arena, text, ", in the mapped file ", json_get_string(failure, "fault_file"), "");
    return append_if_present(arena, text, ".",
                             json_get_boolean(failure, "native_stack_exhausted") ? " Its native stack overflowed." : "",
                             "");
}

static const char *describe_failed_assertion(struct arena *arena, const json_t *failure, const char *component)
{
    const char *text = arena_printf(arena, "An assertion in %s failed", component);
    text = append_if_present(arena, text, " at ", format_assertion_location(arena, failure), "");
    const char *condition = json_get_string(failure, "assertion.condition");
    return append_if_present(arena, text, condition ? ": " : ".", condition ? condition : "", "");
}

static const char *describe_failure(struct arena *arena, const json_t *failure)
{
    const char *kind = json_get_string_or(failure, "kind", "unknown");
    if (string_equals(kind, "signal"))
        return describe_signal(arena, failure);
    if (string_equals(kind, "assertion"))
        return describe_failed_assertion(arena, failure, "the JVM");
    if (string_equals(kind, "jit-assertion"))
        return describe_failed_assertion(arena, failure, "the JIT compiler");
    if (string_equals(kind, "abort"))
        return append_if_present(arena, "The process was aborted.",
                                 " Abort message: ", json_get_string(failure, "abort_message"), "");
    if (string_equals(kind, "oom"))
        return append_if_present(arena,
                                 append_if_present(arena, "An OutOfMemoryError was thrown", ": ",
                                                   json_get_string(failure, "oom_message"), ""),
                                 "", ".", "");
    if (string_equals(kind, "exception"))
        return arena_printf(arena, "The JVM threw %s.", json_get_string_or(failure, "exception", "an error"));
    if (!string_equals(kind, "none"))
        return find_phrase(kind_sentences, kind) ?: arena_printf(arena, "The JVM failed (%s).", kind);
    const char *event = json_get_string(failure, "event");
    if (!event && json_array_size(json_get_path(failure, "messages")))
        return "No crash is recorded, but the JVM printed error messages.";
    if (!event)
        return "No crash is recorded: the dump was taken on request.";
    const char *text = arena_printf(arena, "No crash is recorded: the dump was taken for the event \"%s\"", event);
    return append_if_present(arena, append_if_present(arena, text, " (", json_get_string(failure, "exception"), ")"),
                             "", ".", "");
}

static const char *describe_code_location(struct arena *arena, const json_t *failure)
{
    if (json_get_string(failure, "compiled_method"))
        return append_if_present(arena, "JIT-compiled code", " of ", get_compiled_method(failure), "");
    const json_t *frame = find_failing_frame(failure);
    const bool has_module = json_get_string(failure, "module") != nullptr;
    if (!has_module && !frame)
        return append_if_present(arena, nullptr, "Address ", json_get_string(failure, "pc"),
                                 ", with no library identified");
    const char *text = format_native_frame(arena, json_get_string(frame, "symbol") || !has_module ? frame : failure);
    text = append_if_present(arena, text, ", ", find_phrase(owners, json_get_string(failure, "module_owner")), "");
    return append_if_present(arena, text, "; ",
                             json_get_boolean(frame, "symbol_inferred") ? "the name is inferred" : nullptr, "");
}

/* The caller of a system library. There is none to name if libffi or JNA only forwarded the call. */
static const char *describe_native_caller(struct arena *arena, const json_t *failure)
{
    JSON_EACH(frame, json_get_path(failure, "native_stack")) {
        if (json_string_equals(frame, "trust", "scan"))
            break;
        if (json_string_equals(frame, "owner", "system"))
            continue;
        const struct j9t_native_frame caller = {.module = json_get_string(frame, "module"),
                                                .symbol = json_get_string(frame, "symbol")};
        if (!frame_index || is_forwarding_native_frame(&caller))
            break;
        return arena_printf(arena, "Called from %s", format_native_frame(arena, frame));
    }
    return nullptr;
}

static const char *describe_thread(struct arena *arena, const json_t *failure)
{
    const char *component = json_get_string(failure, "vm_state_component");
    const char *meaning = json_get_string(failure, "vm_state_meaning");
    const char *activity = find_phrase(activities, component);
    if (activity && !string_equals(component, "gc") && !string_equals(component, "jit"))
        meaning = nullptr;
    if (!json_get_address(failure, "vm_state"))
        meaning = nullptr;
    activity = activity ? append_if_present(arena, activity, " (", meaning, ")")
                        : append_if_present(arena, nullptr, "in the state: ", meaning, "");
    const char *thread = append_if_present(arena, nullptr, "Thread \"", json_get_string(failure, "thread.name"), "\"");
    return thread ? append_list_item(arena, thread, activity)
                  : append_if_present(arena, nullptr, "A thread ", activity, "");
}

/* The innermost frame of the application, unless that is the top frame. */
static const char *describe_application_frame(struct arena *arena, const json_t *stack)
{
    JSON_EACH(frame, stack) {
        const char *class_name = json_get_string(frame, "class");
        if (class_name && !is_jdk_class(class_name) && !is_forwarding_class(class_name))
            return frame_index ? arena_printf(arena, "Application code: %s", format_java_frame(arena, frame)) : nullptr;
    }
    return nullptr;
}

static line_list build_location_lines(struct arena *arena, const json_t *failure)
{
    line_list lines = {0};
    const json_t *frame = json_array_get(json_get_path(failure, "java_stack"), 0);
    if (json_string_equals(failure, "kind", "signal"))
        add_line(arena, &lines, TONE_PLAIN, describe_code_location(arena, failure));
    if (json_string_equals(failure, "kind", "signal") || json_string_equals(failure, "kind", "abort"))
        add_line(arena, &lines, TONE_PLAIN, describe_native_caller(arena, failure));
    add_line(arena, &lines, TONE_PLAIN, describe_thread(arena, failure));
    add_line(arena, &lines, TONE_PLAIN,
             append_if_present(arena, nullptr, "Compiling ", json_get_string(failure, "compiling"), ""));
    if (frame)
        add_line(arena, &lines, TONE_PLAIN,
                 append_if_present(arena,
                                   json_get_boolean(failure, "java_stack_stale") ? "Last seen in " : "Java code: ", "",
                                   format_java_frame(arena, frame), ""));
    add_line(arena, &lines, TONE_PLAIN, describe_application_frame(arena, json_get_path(failure, "java_stack")));
    return lines;
}

static line_list build_cause_lines(struct arena *arena, const json_t *incident)
{
    line_list lines = {0};
    const json_t *cause = incident_get_cause(incident);
    if (cause) {
        add_line(arena, &lines, TONE_STRONG, json_get_string(cause, "summary"));
        add_line(arena, &lines, TONE_FAINT,
                 arena_printf(arena, "Signature: %s. Confidence: %s.", json_get_string_or(cause, "id", "unnamed"),
                              json_get_string_or(cause, "confidence", "unknown")));
    } else if (incident_is_failure(incident)) {
        add_line(arena, &lines, TONE_STRONG, "Unknown: no signature matches this failure.");
    }
    return lines;
}

static const char *describe_fix_status(struct arena *arena, const json_t *incident, const json_t *upstream)
{
    const char *fixed_in = json_get_string(upstream, "fixed_in");
    const json_t *applies = json_get_path(upstream, "applies");
    const char *jvm = append_if_present(arena, "this JVM", " (", json_get_string(incident, "vm.release"), ")");
    const char *release = json_get_string(incident, "vm.release");
    if (json_is_false(applies) && fixed_in && release && compare_releases(release, fixed_in) >= 0)
        return arena_printf(arena, "Not this one, though it looks alike: %s has the fix from OpenJ9 %s.", jvm,
                            fixed_in);
    if (json_is_false(applies))
        return arena_printf(arena, "Not this one, though it looks alike: %s does not meet its preconditions.", jvm);
    const char *answer = json_string_equals(incident_get_cause(incident), "confidence", "certain") ? "Yes" : "Probably";
    if (json_string_equals(incident_get_cause(incident), "confidence", "possible"))
        answer = "Perhaps";
    if (json_is_true(applies) && fixed_in)
        return arena_printf(arena, "%s. It is fixed in OpenJ9 %s, and %s lacks the fix.", answer, fixed_in, jvm);
    if (json_is_true(applies))
        return arena_printf(arena, "%s. No fix is known.", answer);
    return fixed_in
               ? arena_printf(arena,
                              "Perhaps. It is fixed in OpenJ9 %s; the dump does not show whether that applies to %s.",
                              fixed_in, jvm)
               : "Perhaps. It looks like this report, which has no known fix.";
}

static line_list build_upstream_lines(struct arena *arena, const json_t *incident)
{
    line_list lines = {0};
    const json_t *upstream = json_get_path(incident_get_cause(incident), "upstream");
    if (upstream) {
        add_line(arena, &lines, TONE_PLAIN, describe_fix_status(arena, incident, upstream));
        add_line(arena, &lines, TONE_LINK, json_get_string(upstream, "url"));
    }
    if (!upstream || json_is_false(json_get_path(upstream, "applies")))
        add_known_issue_lines(arena, &lines, incident, json_get_string(upstream, "url"));
    if (!lines.count && incident_get_cause(incident))
        add_line(arena, &lines, TONE_PLAIN, "No single OpenJ9 bug is identified.");
    return lines;
}

static line_list build_observation_lines(struct arena *arena, const json_t *incident)
{
    line_list lines = {0};
    JSON_EACH(finding, json_get_path(incident, "findings"))
        if (finding != incident_get_cause(incident))
            add_line(arena, &lines, TONE_STRONG,
                     json_get_string_or(finding, "summary", json_get_string(finding, "id")));
    if (is_healthy_incident(incident))
        add_line(arena, &lines, TONE_GOOD, "No signature matches.");
    return lines;
}

static line_list build_advice_lines(struct arena *arena, const json_t *incident)
{
    line_list lines = {0};
    const json_t *cause = incident_get_cause(incident);
    /* Without a cause, what was observed is all that there is to act on. */
    JSON_EACH(finding, json_get_path(incident, "findings"))
        if (finding == cause || !cause)
            add_texts(arena, &lines, json_get_path(finding, "advice"));
    add_texts(arena, &lines, json_get_path(incident, "next_steps"));
    return lines;
}

static line_list build_jvm_lines(struct arena *arena, const json_t *vm)
{
    const char *text = append_if_present(arena, nullptr, "OpenJ9 ", json_get_string(vm, "release"), "");
    if (!text)
        text = append_if_present(arena, nullptr, "OpenJ9 built ",
                                 format_known_number(arena, json_get_count(vm, "build_date")), "");
    text = append_list_item(
        arena, text,
        append_if_present(arena, nullptr, "Java ", format_known_number(arena, json_get_count(vm, "java_version")), ""));
    const char *os = json_get_string(vm, "os");
    text = append_list_item(arena, text, append_if_present(arena, os, os ? " " : "", json_get_string(vm, "arch"), ""));
    text = append_list_item(arena, text, json_get_string(vm, "gc_policy"));
    text = append_list_item(
        arena, text,
        append_if_present(arena, nullptr, "pid ", format_known_number(arena, json_get_count(vm, "pid")), ""));
    line_list lines = {0};
    add_line(arena, &lines, TONE_PLAIN, text);
    const char *pod = append_if_present(arena, nullptr, "", json_get_string(vm, "origin.namespace"), "/");
    pod = append_if_present(arena, pod, "", json_get_string(vm, "origin.pod"), "");
    add_line(arena, &lines, TONE_PLAIN, append_if_present(arena, nullptr, "Pod ", pod, ""));
    add_line(arena, &lines, TONE_PLAIN,
             append_if_present(arena, nullptr, "Host ", json_get_string(vm, "origin.host"), ""));
    JSON_EACH(image, json_get_path(vm, "origin.images"))
        add_line(arena, &lines, TONE_PLAIN, append_if_present(arena, nullptr, "Image ", json_string_value(image), ""));
    return lines;
}

static line_list build_source_lines(struct arena *arena, const json_t *incident)
{
    line_list lines = {0};
    JSON_EACH(source, json_get_path(incident, "sources"))
        add_line(
            arena, &lines, TONE_PLAIN,
            append_if_present(arena, format_source_label(arena, source), " (", json_get_string(source, "kind"), ")"));
    return lines;
}

static line_list build_baseline_lines(struct arena *arena, const json_t *group)
{
    line_list lines = {0};
    if (json_string_equals(group, "status", "new"))
        add_line(arena, &lines, TONE_BAD, "New: it is not in the baseline.");
    else if (json_string_equals(group, "status", "known"))
        add_line(arena, &lines, TONE_GOOD,
                 arena_printf(arena, "Known: the baseline has %s.",
                              find_phrase(matches, json_get_string(group, "matched_by")) ?: "this fingerprint"));
    return lines;
}

static void add_row(struct arena *arena, block_list *blocks, const char *title, line_list lines)
{
    add_block(arena, blocks, (struct block){title, lines, BLOCK_PROSE, false});
}

block_list build_verdict_blocks(struct arena *arena, const json_t *incident, const json_t *group)
{
    const json_t *failure = json_get_path(incident, "failure");
    const bool is_failure = incident_is_failure(incident) || incident_is_unexplained(incident);
    line_list what = {0}, caution = {0}, fingerprint = {0};
    const bool is_page_address = json_string_equals(incident, "vm.arch", "s390x") &&
                                 json_string_equals(incident, "vm.os", "Linux") &&
                                 json_get_path(failure, "fault_address");
    const bool is_gc_log =
        !is_failure && json_string_equals(json_array_get(json_get_path(incident, "sources"), 0), "kind", "verbosegc");
    add_line(arena, &what, TONE_PLAIN,
             is_gc_log ? "No failure is recorded in this verbose GC log." : describe_failure(arena, failure));
    add_line(arena, &what, TONE_FAINT,
             is_page_address
                 ? "Linux on s390x reports only the page of a fault, so the address is rounded down to 4 KiB."
                 : nullptr);
    add_line(arena, &what, TONE_PLAIN, json_get_string(failure, "assertion.message"));
    if (incident_is_corrupt(incident))
        add_line(arena, &caution, TONE_BAD,
                 "The dump is truncated or corrupt, so this report is partial. See the diagnostics.");
    if (is_failure)
        add_line(arena, &fingerprint, TONE_PLAIN,
                 append_if_present(arena, json_get_string(incident, "fingerprint.hash"), " (",
                                   json_get_string(incident, "fingerprint.text"), ")"));

    block_list blocks = {0};
    add_row(arena, &blocks, incident_is_failure(incident) ? "What failed" : "Dump", what);
    if (is_failure)
        add_row(arena, &blocks, "Where", build_location_lines(arena, failure));
    add_row(arena, &blocks, "Why", build_cause_lines(arena, incident));
    add_row(arena, &blocks, "Known bug", build_upstream_lines(arena, incident));
    add_row(arena, &blocks, incident_get_cause(incident) ? "Also found" : "Found",
            build_observation_lines(arena, incident));
    if (!is_failure)
        add_row(arena, &blocks, "Threads", build_thread_overview_lines(arena, json_get_path(incident, "threads")));
    add_row(arena, &blocks, "Caution", caution);
    add_block(arena, &blocks, (struct block){"What to do", build_advice_lines(arena, incident), BLOCK_STEPS, false});
    if (is_failure)
        add_row(arena, &blocks, "Baseline", build_baseline_lines(arena, group));
    add_block(arena, &blocks,
              (struct block){"JVM", build_jvm_lines(arena, json_get_path(incident, "vm")), BLOCK_PROSE, true});
    add_block(arena, &blocks, (struct block){"Read from", build_source_lines(arena, incident), BLOCK_LISTING, true});
    add_block(arena, &blocks, (struct block){"Fingerprint", fingerprint, BLOCK_PROSE, true});
    return blocks;
}
