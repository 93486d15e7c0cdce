#include "signatures/next_steps.h"

#include "model/core_handler.h"
#include "model/incident.h"
#include "signatures/advice.h"
#include "util/text.h"

static bool has_message(const struct j9t_incident *incident, const char *id, const char *part)
{
    FOR_EACH(message, incident->failure.messages)
        if (starts_with(*message, id) && string_contains(*message, part))
            return true;
    return false;
}

/* The failures for which the JVM writes a core that shows their cause. */
static bool is_crash(enum j9t_failure_kind kind)
{
    return kind == J9T_FAILURE_SIGNAL || kind == J9T_FAILURE_ASSERTION || kind == J9T_FAILURE_JIT_ASSERTION ||
           kind == J9T_FAILURE_ABORT;
}

/* What truncated or lost this core will do so again, so those steps do not depend on `is_core_useful`. */
static const char *get_core_step(const struct j9t_incident *incident, bool is_core_useful, struct arena *arena)
{
    if (has_diagnostic(incident, "core-cut-off"))
        return "The core is truncated. To get a complete one, run with `ulimit -c unlimited`, free disk space (or "
               "select "
               "another directory with `-Xdump:directory=DIR`), and let the JVM finish dumping before it is killed.";
    if (has_source_kind(incident, J9T_SOURCE_CORE))
        return nullptr;
    const char *retrieval = describe_core_retrieval(&incident->failure, arena);
    if (retrieval)
        return retrieval;
    if (has_message(incident, "JVMDUMP012E", "System") && !string_equals(incident->vm.os, "Windows"))
        return "The JVM could not write its core. Run with `ulimit -c unlimited`, and select a writable directory with "
               "free space: `-Xdump:directory=DIR`.";
    if (has_message(incident, "JVMDUMP012E", ""))
        return "The JVM could not write a dump. Select a writable directory with free space: `-Xdump:directory=DIR`.";
    if (!is_core_useful)
        return nullptr;
    if (incident->vm.os && !string_equals(incident->vm.os, "Linux"))
        return "Keep the system dump for jdmpview and for a bug report. j9triage reads only Linux cores.";
    if (!incident->vm.os)
        return "Keep the system dump (core.*.dmp). If it is from Linux, analyze it as well.";
    return "Analyze the core (core.*.dmp) as well. If none was written, run with `ulimit -c unlimited`, and check "
           "where "
           "`/proc/sys/kernel/core_pattern` sends it.";
}

static bool has_module_frame(const j9t_native_stack *stack)
{
    FOR_EACH(frame, *stack)
        if (frame->module)
            return true;
    return false;
}

static const char *get_text_step(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    if (!has_source_kind(incident, J9T_SOURCE_LOG))
        return "Analyze the JVM's standard error as well: some failure messages appear only there.";
    if (has_source_kind(incident, J9T_SOURCE_CORE) || has_source_kind(incident, J9T_SOURCE_JAVACORE))
        return nullptr;
    if (failure->kind == J9T_FAILURE_ABORT)
        return "Read the log lines before the dump, where the code that aborted may have printed its reason. Analyze "
               "the javacore (javacore.*.txt) as well, for that thread's stacks.";
    if (failure->kind == J9T_FAILURE_SIGNAL && (!failure->signal || !has_module_frame(&failure->native_stack)))
        return "The log has only part of the crash report. Analyze all of it, from \"Unhandled exception\" to the end "
               "of the stack backtrace, together with the javacore (javacore.*.txt).";
    return "Analyze the javacore (javacore.*.txt) as well, for the failing thread's Java stack.";
}

static const char *get_symbols_step(const struct j9t_incident *incident)
{
    const struct j9t_native_frame *top = incident->failure.native_stack.items;
    if (!has_source_kind(incident, J9T_SOURCE_CORE) || !incident->failure.native_stack.count || top->symbol ||
        !top->module)
        return nullptr;
    return top->owner == J9T_OWNER_JDK
               ? "To resolve native symbols, pass the same JDK build with `--jdk DIR`."
               : "To resolve native symbols, pass that machine's libraries with `--sysroot DIR`.";
}

static const char *get_isolation_step(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    if (failure->kind == J9T_FAILURE_ABORT || string_equals(failure->vm_state_component, "jni"))
        return "Run with `-Xcheck:jni`, then without agents and other native libraries, and note which changes the "
               "failure.";
    if (string_contains(failure->module, "j9jit"))
        return "The JIT's library also contains the runtime helpers that compiled code calls. Run with `-Xint`, then "
               "with `-Xnoaot`, and note which stops the crash.";
    return incident->vm.shared_cache == J9T_NO
               ? "Run with `-Xint` and with `-Xcheck:jni` in turn, and note which changes the failure."
               : "Run with `-Xint`, `-Xshareclasses:none` and `-Xcheck:jni` in turn, and note which changes the "
                 "failure.";
}

static void add_step(j9t_texts *steps, const char *step, struct arena *arena)
{
    if (step)
        PUSH(arena, *steps, step);
}

static void add_unknown_cause_steps(j9t_texts *steps, const struct j9t_incident *incident, struct arena *arena)
{
    const struct j9t_failure *failure = &incident->failure;
    if (failure->kind == J9T_FAILURE_OOM) {
        add_step(steps,
                 failure->oom_message
                     ? "The error's message names the limit that was reached, which is not the Java heap size."
                     : "Find the OutOfMemoryError's message, which names the exhausted resource: analyze the javacore, "
                       "which has it in 1TISIGINFO. The application may also have thrown the error itself.",
                 arena);
        return;
    }
    if (is_crash(failure->kind) || failure->kind == J9T_FAILURE_UNDETERMINED)
        add_step(steps, get_text_step(incident), arena);
    if (!is_crash(failure->kind))
        return;
    add_step(steps, get_isolation_step(incident), arena);
    add_step(steps, get_symbols_step(incident), arena);
    add_step(steps,
             "Try the latest OpenJ9 release. If it also fails, report it at "
             "https://github.com/eclipse-openj9/openj9/issues with this report and the output of `java -version`. "
             "Keep the dumps, but do not post them: they contain secrets.",
             arena);
}

void add_next_steps(struct j9t_incident *incident, const struct j9t_finding *cause, struct arena *arena)
{
    const bool is_core_useful = is_crash(incident->failure.kind) && !(cause && cause->confidence == J9T_CERTAIN);
    add_step(&incident->next_steps, get_core_step(incident, is_core_useful, arena), arena);
    if (!cause)
        add_unknown_cause_steps(&incident->next_steps, incident, arena);
    incident->next_steps = filter_advice(incident->next_steps, &incident->vm, arena);
}
