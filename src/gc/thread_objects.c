#include "gc/thread_objects.h"

#include "gc/heap_walk.h"
#include "util/text.h"
#include "vm/monitors.h"
#include "vm/objects.h"

static struct class_filter create_class_filter(struct vm *vm)
{
    struct class_filter filter = {.with_subclasses = true};
    const struct java_class *synchronizer = find_class(vm, SYNCHRONIZER_CLASS);
    const uint64_t continuation = continuation_class(vm);
    if (synchronizer)
        PUSH(vm->arena, filter.classes, synchronizer->address);
    if (continuation)
        PUSH(vm->arena, filter.classes, continuation);
    return filter;
}

struct thread_objects find_mounted_threads(struct vm *vm)
{
    struct thread_objects found = {};
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        if (is_carrying(thread))
            PUSH(vm->arena, found.virtual_threads,
                 (struct virtual_thread){thread->object, object_reference(vm, thread->object, "cont"),
                                         thread->continuation, thread});
    return found;
}

bool has_used_virtual_threads(struct vm *vm)
{
    const struct java_class *class = HAS(vm, J9VMContinuation, sp) ? find_class(vm, VIRTUAL_THREAD_CLASS) : nullptr;
    return class && class->status == CLASS_INITIALIZED;
}

/* A shrunk core has no walkable heap, only single objects. Any kept word that names a class is taken for a header. */
static address_list list_kept_objects(struct vm *vm)
{
    address_list objects = {0};
    const uint64_t alignment = vm->objects.alignment;
    FOR_EACH(extent, vm->core->extents)
        for (uint64_t address = round_up(extent->address, alignment);
             address - extent->address < extent->size && is_in_heap(vm, address); address += alignment)
            if (object_class(vm, address) && object_current_address(vm, address) == address)
                PUSH(vm->arena, objects, address);
    return objects;
}

struct thread_objects find_thread_objects(struct vm *vm)
{
    struct thread_objects found = find_mounted_threads(vm);
    SCOPED(map_deinit) struct map seen = {};
    FOR_EACH(thread, found.virtual_threads)
        map_add(&seen, thread->continuation);
    const address_list objects =
        vm->core->is_shrunk ? list_kept_objects(vm) : find_instances(vm, create_class_filter(vm), vm->arena).objects;
    FOR_EACH(object, objects) {
        const uint64_t owner = synchronizer_owner(vm, *object);
        if (owner)
            PUSH(vm->arena, found.synchronizers, (struct owned_synchronizer){*object, owner});
        if (!class_extends(vm, object_class(vm, *object), CONTINUATION_CLASS))
            continue;
        /* The VM clears vmRef when the thread has ended or been collected. */
        const struct virtual_thread thread = {object_reference(vm, *object, "vthread"), *object,
                                              object_value(vm, *object, "vmRef").value, nullptr};
        if (thread.object && thread.continuation && map_add(&seen, thread.continuation))
            PUSH(vm->arena, found.virtual_threads, thread);
    }
    return found;
}

enum j9t_java_state read_virtual_thread_state(struct vm *vm, uint64_t object, bool *is_timed_ret)
{
    static const struct {
        const char *constant_name;
        enum j9t_java_state state;
    } states[] = {
        {"PARKED", J9T_STATE_PARKED},     {"TIMED_PARKED", J9T_STATE_PARKED},   {"RUNNABLE", J9T_STATE_RUNNABLE},
        {"UNPARKED", J9T_STATE_RUNNABLE}, {"YIELDED", J9T_STATE_RUNNABLE},      {"BLOCKED", J9T_STATE_BLOCKED},
        {"WAIT", J9T_STATE_WAITING},      {"TIMED_WAIT", J9T_STATE_WAITING},    {"UNBLOCKED", J9T_STATE_RUNNABLE},
        {"NEW", J9T_STATE_NEW},           {"TERMINATED", J9T_STATE_TERMINATED}, {"STARTED", J9T_STATE_RUNNABLE},
    };
    *is_timed_ret = false;
    const struct java_class *class = object_class(vm, object);
    const struct j9t_number state = object_value(vm, object, "state");
    for (size_t i = 0; state.known && i < COUNT_OF(states); i++) {
        const struct j9t_number constant = static_value(vm, class, states[i].constant_name);
        if (constant.known && constant.value == state.value) {
            *is_timed_ret = starts_with(states[i].constant_name, "TIMED_");
            return states[i].state;
        }
    }
    return J9T_STATE_UNKNOWN;
}
