/* The functions of struct j9t_core, each a thin wrapper over the VM model. */
#include "signatures/plugin_host.h"

#include "dump/address_lookup.h"
#include "model/frame_roles.h"
#include "model/library_owner.h"
#include "native/native.h"
#include "util/text.h"
#include "vm/jni.h"
#include "vm/objects.h"
#include "vm/threads.h"

static struct vm *get_vm(struct j9t_context *context)
{
    return get_signature_context(context)->dump->vm;
}

static struct j9t_number read_word(struct j9t_context *context, uint64_t address)
{
    struct reader reader = reader_of(get_vm(context)->core);
    const uint64_t value = read_u64(&reader, address);
    return (struct j9t_number){reader.status == READ_OK, value};
}

static struct j9t_number read_named_field(struct j9t_context *context, uint64_t address, const char *type,
                                          const char *field)
{
    const struct vm *vm = get_vm(context);
    struct reader reader = reader_of(vm->core);
    const struct field_access access =
        layout_find(&vm->layout, layout_type(&vm->layout, type), field, vm->objects.reference_size);
    const uint64_t value = read_field(&reader, address, access);
    return (struct j9t_number){reader.status == READ_OK, value};
}

static const char *read_text(struct j9t_context *context, uint64_t address)
{
    enum { MAX_STRING_LENGTH = 256 };
    struct reader reader = reader_of(get_vm(context)->core);
    return read_c_string(&reader, address, MAX_STRING_LENGTH, get_vm(context)->arena);
}

static struct j9t_number get_type_size(struct j9t_context *context, const char *name)
{
    const struct layout_type *type = layout_type(&get_vm(context)->layout, name);
    return (struct j9t_number){type != nullptr, type ? type->size : 0};
}

static struct j9t_number get_constant(struct j9t_context *context, const char *name)
{
    const struct layout_constant *found = layout_constant(&get_vm(context)->layout, nullptr, name);
    return (struct j9t_number){found != nullptr, found ? found->value : 0};
}

static uint64_t get_vm_address(struct j9t_context *context)
{
    return get_vm(context)->address;
}

static struct j9t_number get_stack_pointer(struct j9t_context *context)
{
    const struct cpu *cpu = get_vm(context)->core->cpu;
    FOR_EACH(value, context->incident->failure.registers)
        if (string_equals(value->name, cpu->registers[cpu->sp].name))
            return J9T_KNOWN(value->value);
    return (struct j9t_number){0};
}

static struct j9t_register describe_address(struct j9t_context *context, uint64_t address)
{
    const struct address_meaning meaning = lookup_address(get_signature_context(context)->dump, address);
    return (struct j9t_register){nullptr, address, meaning.target, meaning.description};
}

/* Class names are not read, since that would dominate a verdict's run time. */
static j9t_classes list_classes(struct j9t_context *context)
{
    struct vm *vm = get_vm(context);
    const struct class_list *list = vm_classes(vm);
    j9t_classes described = {ARENA_NEW(vm->arena, struct j9t_class, list->classes.count), 0};
    FOR_EACH(listed, list->classes) {
        struct reader reader = reader_of(vm->core);
        described.items[described.count] = (struct j9t_class){
            .address = listed->address,
            .loader = GET(vm, &reader, listed->address, J9Class, classLoader),
            .class_object = GET(vm, &reader, listed->address, J9Class, classObject),
            .initialize_status = GET(vm, &reader, listed->address, J9Class, initializeStatus),
        };
        described.count += reader.status == READ_OK;
    }
    return described;
}

static const char *get_class_name_at(struct j9t_context *context, uint64_t address)
{
    const struct java_class *class = class_at(get_vm(context), address);
    return class && class->has_name ? class->name : nullptr;
}

static const char *get_class_origin_at(struct j9t_context *context, uint64_t address)
{
    const struct java_class *class = class_at(get_vm(context), address);
    return class ? class_origin(get_vm(context), class) : nullptr;
}

static const char *get_loader_name_at(struct j9t_context *context, uint64_t loader)
{
    return loader_name(get_vm(context), loader);
}

static const struct java_class *get_heap_object_class(struct vm *vm, uint64_t object)
{
    return is_in_heap(vm, object) ? object_class(vm, object) : nullptr;
}

static uint64_t get_object_class_address(struct j9t_context *context, uint64_t object)
{
    const struct java_class *class = get_heap_object_class(get_vm(context), object);
    return class ? class->address : 0;
}

static j9t_references list_object_references(struct j9t_context *context, uint64_t object)
{
    struct vm *vm = get_vm(context);
    j9t_references references = {0};
    const struct java_class *class = get_heap_object_class(vm, object);
    if (!class || !instance_fields(vm, class)->is_reliable)
        return references;
    FOR_EACH(field, instance_fields(vm, class)->fields) {
        struct reader reader = reader_of(vm->core);
        const uint64_t value = field->is_reference ? read_java_field(vm, &reader, object, field) : 0;
        if (value)
            PUSH(vm->arena, references, (struct j9t_reference){field->name, value});
    }
    return references;
}

static j9t_thread_states list_threads(struct j9t_context *context)
{
    struct vm *vm = get_vm(context);
    j9t_thread_states states = {0};
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        PUSH(vm->arena, states,
             (struct j9t_thread_state){thread->name, thread->address, thread->vm_state, thread->in_native});
    return states;
}

static struct j9t_native_frame describe_function(struct j9t_context *context, uint64_t address)
{
    struct native *native = get_signature_context(context)->dump->native;
    struct j9t_native_frame function = {.pc = J9T_KNOWN(address)};
    const struct module *module = native_module_at(native, address);
    if (!module)
        return function;
    function.module = module->name;
    function.module_offset = J9T_KNOWN(address - module->base);
    function.owner = get_library_owner(module->path, context->incident->vm.java_home);
    /* The JDK's own functions are numerous and never a culprit, so their symbols are not loaded. */
    const struct symbol *symbol = function.owner == J9T_OWNER_JDK ? nullptr : native_symbol_at(native, address);
    function.symbol = symbol ? symbol->name : nullptr;
    return function;
}

static j9t_bindings list_native_methods(struct j9t_context *context)
{
    struct vm *vm = get_vm(context);
    j9t_bindings bindings = {0};
    const bound_natives natives = vm_bound_natives(vm);
    FOR_EACH(native, natives) {
        const struct java_class *class = native->method->class;
        const bool is_jdk = string_equals(loader_name(vm, class->loader), "<bootstrap>") && is_jdk_class(class->name);
        PUSH(vm->arena, bindings,
             (struct j9t_binding){arena_printf(vm->arena, "%s.%s", class->name, native->method->name), is_jdk,
                                  native->has_thunk, describe_function(context, native->function)});
    }
    return bindings;
}

static j9t_bindings list_jvmti_callbacks(struct j9t_context *context)
{
    struct vm *vm = get_vm(context);
    j9t_bindings bindings = {0};
    const jvmti_callbacks callbacks = vm_jvmti_callbacks(vm);
    FOR_EACH(callback, callbacks)
        PUSH(vm->arena, bindings,
             (struct j9t_binding){.name = callback->event, .function = describe_function(context, callback->function)});
    return bindings;
}

static enum j9t_method_id get_method_id_state(struct j9t_context *context, uint64_t id)
{
    static const enum j9t_method_id states[] = {
        [METHOD_ID_UNKNOWN] = J9T_METHOD_ID_UNKNOWN,          [METHOD_ID_LIVE] = J9T_METHOD_ID_LIVE,
        [METHOD_ID_INVALIDATED] = J9T_METHOD_ID_INVALIDATED,  [METHOD_ID_DANGLING] = J9T_METHOD_ID_DANGLING,
        [METHOD_ID_NOT_IN_A_POOL] = J9T_METHOD_ID_NOT_LISTED,
    };
    return states[method_id_state(get_vm(context), id)];
}

const struct j9t_core plugin_core_services = {
    .size = sizeof plugin_core_services,
    .read_word = read_word,
    .read_field = read_named_field,
    .read_text = read_text,
    .size_of = get_type_size,
    .constant = get_constant,
    .vm_address = get_vm_address,
    .stack_pointer = get_stack_pointer,
    .describe = describe_address,
    .classes = list_classes,
    .class_name = get_class_name_at,
    .class_origin = get_class_origin_at,
    .loader_name = get_loader_name_at,
    .object_class = get_object_class_address,
    .object_references = list_object_references,
    .threads = list_threads,
    .native_methods = list_native_methods,
    .jvmti_callbacks = list_jvmti_callbacks,
    .method_id = get_method_id_state,
};
