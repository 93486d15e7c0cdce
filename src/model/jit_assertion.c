#include "model/jit_assertion.h"

#include "model/release.h"
#include "model/vm_state.h"
#include "util/text.h"

static bool is_compiling(const struct j9t_failure *failure)
{
    if (failure->vm_state.known)
        return string_equals(get_vm_state_component(failure->vm_state.value), "jit");
    return failure->compiling || starts_with(failure->thread.name, "JIT Compilation Thread");
}

static const struct j9t_native_frame *find_first_non_system_frame(const j9t_native_stack *stack)
{
    FOR_EACH(frame, *stack)
        if (frame->owner != J9T_OWNER_SYSTEM)
            return frame;
    return nullptr;
}

bool is_jit_assertion_trap(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    if (failure->kind != J9T_FAILURE_SIGNAL && failure->kind != J9T_FAILURE_ABORT)
        return false;
    const struct j9t_native_frame *caller = find_first_non_system_frame(&failure->native_stack);
    if (string_contains(failure->abort_message, "TR::trap") ||
        (caller && (starts_with(caller->symbol, "TR::trap") || starts_with(caller->symbol, "TR::fatal_assertion") ||
                    starts_with(caller->symbol, "TR::va_fatal_assertion"))))
        return true;
    if (!is_compiling(failure))
        return false;
    /* raise() gives a negative si_code on Linux. Elsewhere, only the pc in the C library shows it. */
    if (string_equals(failure->signal, "SIGTRAP"))
        return (failure->signal_code.known && (int32_t)failure->signal_code.value < 0) ||
               failure->module_owner == J9T_OWNER_SYSTEM;
    /* Releases before 0.26.0 call abort(). An abort message would be another failure's. */
    return failure->kind == J9T_FAILURE_ABORT && !failure->abort_message && incident->vm.release &&
           compare_releases(incident->vm.release, "0.26.0") < 0 && caller && !caller->symbol &&
           string_contains(caller->module, "j9jit");
}
