#include "dump/address_lookup.h"

#include "native/native.h"
#include "util/text.h"
#include "vm/objects.h"
#include "vm/stack_start.h"

#include <inttypes.h>

#define MEANING(target, ...) ((struct address_meaning){target, arena_printf(&dump->arena, __VA_ARGS__)})

static struct address_meaning describe_compiled_code(struct dump *dump, uint64_t address)
{
    struct vm *vm = dump->vm;
    struct reader reader = reader_of(vm->core);
    const uint64_t metadata = jit_metadata_at(vm, address);
    const struct java_method *method =
        metadata ? method_at(vm, GET(vm, &reader, metadata, J9JITExceptionTable, ramMethod)) : nullptr;
    if (method)
        return MEANING(J9T_TARGET_CODE, "compiled code of %s", method_full_name(vm, method));
    return MEANING(J9T_TARGET_CODE, "code in the JIT's cache");
}

static const struct vm_thread *find_java_stack_owner(struct vm *vm, uint64_t address)
{
    const struct thread_list *list = vm_threads(vm);
    FOR_EACH(thread, list->threads)
        if (address >= thread->java_stack_start && address < thread->java_stack_end)
            return thread;
    return nullptr;
}

static struct address_meaning describe_vm_address(struct dump *dump, uint64_t address)
{
    struct vm *vm = dump->vm;
    if (is_in_heap(vm, address)) {
        const struct java_class *class = object_class(vm, address);
        return class ? MEANING(J9T_TARGET_OBJECT, "object of class %s", class->name)
                     : MEANING(J9T_TARGET_DATA, "in the Java heap");
    }
    if (address == vm->address)
        return MEANING(J9T_TARGET_DATA, "the J9JavaVM");
    const struct vm_thread *thread = thread_at(vm, address);
    if (thread)
        return MEANING(J9T_TARGET_THREAD, "thread \"%s\"", thread->name ?: "");
    thread = find_java_stack_owner(vm, address);
    if (thread)
        return MEANING(J9T_TARGET_STACK, "Java stack of \"%s\"", thread->name ?: "");
    if (is_in_code_cache(vm, address))
        return describe_compiled_code(dump, address);
    const struct java_class *class = class_at(vm, address);
    if (class)
        return MEANING(J9T_TARGET_CLASS, "class %s", class->name);
    const struct java_method *method = method_at(vm, address);
    if (method)
        return MEANING(J9T_TARGET_METHOD, "method %s", method_full_name(vm, method));
    return (struct address_meaning){J9T_TARGET_UNKNOWN, nullptr};
}

static struct address_meaning describe_module_address(struct dump *dump, const struct module *module, uint64_t address)
{
    if (!native_is_code(dump->native, address))
        return MEANING(J9T_TARGET_DATA, "data at %s+0x%" PRIx64, module->name, address - module->base);
    const struct symbol *symbol = native_symbol_at(dump->native, address);
    if (symbol)
        return MEANING(J9T_TARGET_CODE, "code at %s+0x%" PRIx64 " in %s", symbol->name, address - symbol->address,
                       module->name);
    return MEANING(J9T_TARGET_CODE, "code at %s+0x%" PRIx64, module->name, address - module->base);
}

struct address_meaning lookup_address(struct dump *dump, uint64_t address)
{
    const struct module *module = native_module_at(dump->native, address);
    if (module)
        return describe_module_address(dump, module, address);
    const struct file_mapping *mapping = core_mapping_at(&dump->core, address);
    const struct segment *segment = core_segment_at(&dump->core, address);
    if (!segment && !mapping)
        return (struct address_meaning){J9T_TARGET_NOTHING, nullptr};
    const struct address_meaning meaning = dump->vm ? describe_vm_address(dump, address) : (struct address_meaning){0};
    if (meaning.target != J9T_TARGET_UNKNOWN)
        return meaning;
    if (mapping)
        return MEANING(J9T_TARGET_DATA, "mapped file %s+0x%" PRIx64, get_base_name(mapping->path),
                       address - mapping->start + mapping->file_offset);
    FOR_EACH(thread, dump->core.threads)
        if (thread->registers.value[dump->core.cpu->sp] - segment->address < segment->size &&
            !(dump->vm && find_java_stack_owner(dump->vm, thread->registers.value[dump->core.cpu->sp])))
            return MEANING(J9T_TARGET_STACK, "native stack");
    return MEANING(J9T_TARGET_DATA, "native memory");
}
