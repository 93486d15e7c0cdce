#include "model/derived_fields.h"

#include "model/frame_roles.h"
#include "model/jit_assertion.h"
#include "model/library_owner.h"
#include "model/stack_fold.h"
#include "model/tracepoints.h"
#include "model/vm_state.h"
#include "util/text.h"

/* A frame knows only its library's name. The list of libraries may know the path. */
static enum j9t_owner owner_by_name(const struct j9t_incident *incident, const char *name)
{
    if (string_equals(incident->failure.module, name) && incident->failure.module_owner)
        return incident->failure.module_owner;
    FOR_EACH(library, incident->vm.libraries)
        if (string_equals(library->name, name))
            return library->owner;
    return get_library_owner(name, nullptr);
}

static void fill_owners(struct j9t_incident *incident)
{
    struct j9t_failure *failure = &incident->failure;
    FOR_EACH(library, incident->vm.libraries)
        library->owner = get_library_owner(library->path ?: library->name, incident->vm.java_home);
    if (failure->module)
        failure->module_owner = get_library_owner(failure->module_path ?: failure->module, incident->vm.java_home);
    else if (failure->compiled_method)
        failure->module_owner = J9T_OWNER_COMPILED_JAVA;
    FOR_EACH(frame, failure->native_stack) {
        if (frame->module)
            frame->owner = owner_by_name(incident, frame->module);
        frame->is_forwarding = is_forwarding_native_frame(frame);
    }
    failure->module_is_forwarding = failure->module_owner == J9T_OWNER_SYSTEM || is_ffi_library(failure->module);
}

void incident_derive(struct j9t_incident *incident, struct arena *arena)
{
    struct j9t_failure *failure = &incident->failure;
    if (failure->vm_state.known) {
        failure->vm_state_component = get_vm_state_component(failure->vm_state.value);
        failure->vm_state_meaning = describe_vm_state(failure->vm_state.value, incident->vm.release, arena);
    }
    fold_java_stack(&failure->java_stack);
    fold_native_stack(&failure->native_stack);
    fill_owners(incident);
    FOR_EACH(event, failure->last_events)
        event->text = event->text ?: describe_tracepoint(event->id, arena);
    if (is_jit_assertion_trap(incident))
        failure->kind = J9T_FAILURE_JIT_ASSERTION;
}
