#include "vm/jni.h"

#include "util/text.h"
#include "vm/containers.h"

/* A JNI thunk keeps its target just before its 4-byte linkage word. */
enum { IS_JNI_NATIVE = 1, NOT_COMPILED = 1, THUNK_TARGET_DISTANCE = 12, LONGEST_PATH = 4096 };

/*
 * The JVM tags the low bit of a function's address. So on x86-64 it calls a function at an odd address through a
 * trampoline, which starts with "mov r11, function". Of a trampoline, a shrunk core keeps only that operand.
 */
static uint64_t skip_trampoline(const struct vm *vm, uint64_t function)
{
    constexpr uint16_t MOV_R11_OPCODE = 0xbb49;
    struct reader reader = reader_of(vm->core);
    if (!string_equals(vm->core->cpu->name, "x86-64") ||
        (!vm->core->is_shrunk && read_integer(&reader, function, sizeof MOV_R11_OPCODE) != MOV_R11_OPCODE))
        return function;
    const uint64_t target = read_u64(&reader, function + sizeof MOV_R11_OPCODE);
    return reader.status == READ_OK && target % 2 ? target : function;
}

static void add_if_bound(struct vm *vm, bound_natives *natives, uint64_t address)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t extra = GET(vm, &reader, address, J9Method, extra);
    const bool has_thunk = !(extra & NOT_COMPILED);
    if (!has_thunk && !(GET(vm, &reader, address, J9Method, constantPool) & IS_JNI_NATIVE))
        return;
    const struct java_method *method = method_at(vm, address);
    if (!method || !(method->rom.modifiers & ACC_NATIVE))
        return;
    const uint64_t function = has_thunk ? read_u64(&reader, extra - THUNK_TARGET_DISTANCE) : extra - NOT_COMPILED;
    if (reader.status == READ_OK)
        PUSH(vm->arena, *natives, (struct bound_native){method, skip_trampoline(vm, function), has_thunk});
}

bound_natives vm_bound_natives(struct vm *vm)
{
    bound_natives natives = {0};
    SCOPED(arena_deinit) struct arena scratch = {0};
    const struct class_list *list = vm_classes(vm);
    FOR_EACH(listed, list->classes) {
        const struct java_class *class = class_at(vm, listed->address);
        const address_list methods = class ? class_methods(vm, class, &scratch) : (address_list){0};
        FOR_EACH(method, methods)
            add_if_bound(vm, &natives, *method);
    }
    return natives;
}

enum method_id_state method_id_state(struct vm *vm, uint64_t id)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(vm->core);
    const address_list loaders =
        pool_elements(vm, &reader, GET(vm, &reader, vm->address, J9JavaVM, classLoaderBlocks), &scratch);
    struct reader id_reader = reader_of(vm->core);
    const uint64_t method = GET(vm, &id_reader, id, J9JNIMethodID, method);
    if (method == UINT64_MAX)
        return METHOD_ID_INVALIDATED;
    FOR_EACH(loader, loaders) {
        const address_list ids = pool_elements(vm, &reader, GET(vm, &reader, *loader, J9ClassLoader, jniIDs), &scratch);
        FOR_EACH(element, ids) {
            if (*element != id)
                continue;
            const struct java_method *found = method_at(vm, method);
            return found && !found->class->is_dying ? METHOD_ID_LIVE : METHOD_ID_DANGLING;
        }
    }
    return reader.status == READ_OK ? METHOD_ID_NOT_IN_A_POOL : METHOD_ID_UNKNOWN;
}

static address_list jvmti_pool(struct vm *vm, enum field_id pool)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t data = GET_OR_0(vm, &reader, vm->address, J9JavaVM, jvmtiData);
    const address_list elements =
        pool_elements(vm, &reader, data ? read_field(&reader, data, vm->fields.field[pool]) : 0, vm->arena);
    if (reader.status != READ_OK)
        report_unreadable(vm, &reader, "agents-incomplete", "The list of JVMTI agents");
    return elements;
}

j9t_texts vm_agent_names(struct vm *vm)
{
    j9t_texts names = {0};
    const address_list agents = jvmti_pool(vm, FIELD_J9JVMTIData_agentLibraries);
    FOR_EACH(agent, agents) {
        struct reader reader = reader_of(vm->core);
        const uint64_t text = GET(vm, &reader, AT(vm, *agent, J9JVMTIAgentLibrary, nativeLib), J9NativeLibrary, name);
        const char *name = read_c_string(&reader, text, LONGEST_PATH, vm->arena);
        if (name)
            PUSH(vm->arena, names, name);
    }
    return names;
}

address_list vm_jvmti_environments(struct vm *vm)
{
    return jvmti_pool(vm, FIELD_J9JVMTIData_environments);
}

jvmti_callbacks vm_jvmti_callbacks(struct vm *vm)
{
    jvmti_callbacks callbacks = {0};
    const struct layout_type *table = layout_type(&vm->layout, "jvmtiEventCallbacks");
    const address_list environments = table ? vm_jvmti_environments(vm) : (address_list){0};
    FOR_EACH(environment, environments) {
        struct reader reader = reader_of(vm->core);
        FOR_EACH(event, table->fields) {
            const uint64_t function = read_u64(&reader, AT(vm, *environment, J9JVMTIEnv, callbacks) + event->offset);
            if (function)
                PUSH(vm->arena, callbacks, (struct jvmti_callback){event->name, function});
        }
    }
    return callbacks;
}
