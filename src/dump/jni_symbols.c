#include "dump/jni_symbols.h"

#include "vm/jni.h"

/*
 * Unlisted functions lie between the listed ones, the more so among JNI's, which are short. With these guesses at a
 * function's size, about 3% of the bytes that get a name in OpenJ9 0.51.0 belong to another function.
 */
static constexpr uint64_t JNI_FUNCTION_SIZE = 128;
static constexpr uint64_t JVMTI_FUNCTION_SIZE = 256;
static constexpr uint64_t MAX_JVMTI_GAP = 1024;

static const char *const jni_names[] = {
#include "dump/jni_functions.def"
};

static const char *const jvmti_names[] = {
#include "dump/jvmti_functions.def"
};

static void add_table(struct dump *dump, uint64_t table, const char *const *names, size_t count, symbol_list *list)
{
    struct reader reader = reader_of(&dump->core);
    const struct module *owner = nullptr;
    for (size_t i = 0; table && i < count; i++) {
        uint64_t address = read_u64(&reader, table + i * SLOT);
        if (address && dump->core.cpu->has_function_descriptors)
            address = read_u64(&reader, address);
        if (!names[i])
            continue;
        /* An older release's table is shorter, and what follows it is something else. */
        const bool is_code = native_is_code(dump->native, address);
        if (!is_code && address)
            break;
        owner = owner ?: native_module_at(dump->native, address);
        if (is_code && native_module_at(dump->native, address) == owner)
            PUSH(&dump->arena, *list, (struct symbol){.name = names[i], .address = address, .size = JNI_FUNCTION_SIZE});
    }
}

static void estimate_jvmti_sizes(struct symbol *functions, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t gap = UINT64_MAX;
        for (size_t other = 0; other < count; other++)
            if (functions[other].address > functions[i].address)
                gap = min_u64(gap, functions[other].address - functions[i].address);
        functions[i].size = gap <= MAX_JVMTI_GAP ? gap : JVMTI_FUNCTION_SIZE;
    }
}

symbol_list read_jni_symbols(struct dump *dump)
{
    symbol_list list = {0};
    struct vm *vm = dump->vm;
    if (!vm)
        return list;
    struct reader reader = reader_of(&dump->core);
    add_table(dump, GET(vm, &reader, vm->address, J9JavaVM, EsJNIFunctions), jni_names, COUNT_OF(jni_names), &list);
    const size_t jni_count = list.count;
    const address_list environments = vm_jvmti_environments(vm);
    if (environments.count)
        add_table(dump, GET(vm, &reader, environments.items[0], J9JVMTIEnv, functions), jvmti_names,
                  COUNT_OF(jvmti_names), &list);
    if (list.count > jni_count)
        estimate_jvmti_sizes(list.items + jni_count, list.count - jni_count);
    return list;
}
