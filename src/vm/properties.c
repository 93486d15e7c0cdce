#include "vm/properties.h"

#include "model/release.h"
#include "util/text.h"
#include "vm/containers.h"

enum { LONGEST_VALUE = 1 << 16, MOST_OPTIONS = 10000 };

const char *vm_property(const struct vm *vm, const char *name)
{
    SCOPED(arena_deinit) struct arena scratch = {0};
    struct reader reader = reader_of(vm->core);
    const uint64_t pool = GET(vm, &reader, vm->address, J9JavaVM, systemProperties);
    const address_list properties = pool_elements(vm, &reader, pool, &scratch);
    FOR_EACH(property, properties) {
        /* Some names and values are constants of a library, which may not be in the core. */
        reader = reader_of(vm->core);
        const uint64_t key = GET(vm, &reader, *property, J9VMSystemProperty, name);
        if (string_equals(read_c_string(&reader, key, strlen(name) + 1, &scratch), name))
            return read_c_string(&reader, GET(vm, &reader, *property, J9VMSystemProperty, value), LONGEST_VALUE,
                                 vm->arena);
    }
    return nullptr;
}

const char *vm_release(const struct vm *vm)
{
    return parse_release(vm->arena, vm_property(vm, "java.vm.version"));
}

const char *vm_java_home(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    return read_c_string(&reader, GET(vm, &reader, vm->address, J9JavaVM, javaHome), LONGEST_VALUE, vm->arena);
}

struct j9t_number vm_java_version(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t version = GET(vm, &reader, vm->address, J9JavaVM, j2seVersion) >> 8 & 0xff;
    const uint64_t stated = vm->blob ? VALUE_OF(vm, JAVA_SPEC_VERSION) : 0;
    return (struct j9t_number){stated || version >= 8, stated ?: version};
}

struct j9t_number vm_build_date(const struct vm *vm)
{
    struct j9t_vm described = {0};
    parse_version_line(vm->arena, vm_property(vm, "java.vm.info"), &described);
    return described.build_date;
}

const char *gc_policy_name(enum gc_policy policy)
{
    static const char *const names[] = {nullptr,    "optthruput", "optavgpause", "gencon",
                                        "balanced", "metronome",  "nogc"};
    return names[policy];
}

j9t_texts vm_options(const struct vm *vm)
{
    struct reader reader = reader_of(vm->core);
    const uint64_t wrapper = GET(vm, &reader, vm->address, J9JavaVM, vmArgsArray);
    const uint64_t arguments = GET(vm, &reader, wrapper, J9VMInitArgs, actualVMArgs);
    const uint64_t count = min_u64(GET(vm, &reader, arguments, JavaVMInitArgs, nOptions), MOST_OPTIONS);
    const uint64_t array = GET(vm, &reader, arguments, JavaVMInitArgs, options);
    j9t_texts options = {0};
    for (uint64_t i = 0; i < count && reader.status == READ_OK; i++) {
        const uint64_t text = GET(vm, &reader, array + i * SIZE_OF(vm, JavaVMOption), JavaVMOption, optionString);
        struct reader text_reader = reader_of(vm->core);
        const char *option = read_c_string(&text_reader, text, LONGEST_VALUE, vm->arena);
        if (option)
            PUSH(vm->arena, options, option);
    }
    return options;
}
