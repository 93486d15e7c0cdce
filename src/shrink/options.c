#include "shrink/options.h"

#include "model/redaction.h"
#include "shrink/structures.h"
#include "util/text.h"
#include "vm/containers.h"

#include <ctype.h>

enum { MAX_OPTION_COUNT = 10000, MAX_SIZE_DIGIT_COUNT = 12 };

static bool is_in_list(const char *text, const char *const *list)
{
    while (*list && !string_equals(text, *list))
        list++;
    return *list != nullptr;
}

/* "-Xmx64m" */
static bool is_size_option(const char *option, size_t name_length)
{
    const char *value = option + name_length;
    const size_t digits = strspn(value, "0123456789");
    return starts_with(option, "-X") && digits && digits <= MAX_SIZE_DIGIT_COUNT &&
           (!value[digits] || (strchr("kKmMgGtT", value[digits]) && !value[digits + 1]));
}

/* Stricter than a report's masking: the JVM's own options name files, methods and caches. */
const char *mask_shrunk_option(struct arena *arena, const char *option)
{
    static const char *const choices[] = {
        "-Xgcpolicy:gencon",     "-Xgcpolicy:balanced",    "-Xgcpolicy:metronome", "-Xgcpolicy:nogc", "-Xcheck:jni",
        "-Xgcpolicy:optthruput", "-Xgcpolicy:optavgpause", "-Xshareclasses:none",  "-Xtrace:none",    nullptr};
    if (option[0] != '-')
        return nullptr;
    if (is_in_list(option, choices))
        return option;
    size_t length = starts_with(option, "-XX:") ? strlen("-XX:") + strspn(option + strlen("-XX:"), "+-") : 0;
    const bool may_have_digits = length || starts_with(option, "-D");
    for (; isalpha((unsigned char)option[length]) || (option[length] && strchr("-._", option[length])) ||
           (may_have_digits && isdigit((unsigned char)option[length]));)
        length++;
    if (!option[length] || is_size_option(option, length))
        return option;
    return arena_printf(arena, "%.*s" MASK, (int)length + (strchr(":=", option[length]) != nullptr), option);
}

static void keep_properties(struct shrink_context *context)
{
    static const char *const names[] = {"java.vm.version", "java.vm.info", "java.vm.name", nullptr};
    struct reader reader = reader_of(context->core);
    start_recording(context);
    const uint64_t pool = GET(context->vm, &reader, context->vm->address, J9JavaVM, systemProperties);
    const address_list properties = pool_elements(context->vm, &reader, pool, context->arena);
    keep_recording(context, PART_OPTIONS, reader.status != READ_INVALID);
    FOR_EACH(property, properties) {
        const uint64_t name = READ_FIELD(context, *property, J9VMSystemProperty, name);
        if (!is_in_list(peek_c_string(context, name), names))
            continue;
        keep_known_fields(context, PART_OPTIONS, "J9VMSystemProperty", *property);
        keep_c_string(context, PART_OPTIONS, name);
        keep_c_string(context, PART_OPTIONS, READ_FIELD(context, *property, J9VMSystemProperty, value));
    }
}

void keep_options(struct shrink_context *context)
{
    const struct vm *vm = context->vm;
    const uint64_t wrapper = READ_FIELD(context, vm->address, J9JavaVM, vmArgsArray);
    const uint64_t arguments = READ_FIELD(context, wrapper, J9VMInitArgs, actualVMArgs);
    keep_known_fields(context, PART_OPTIONS, "J9VMInitArgs", wrapper);
    keep_known_fields(context, PART_OPTIONS, "JavaVMInitArgs", arguments);
    const uint64_t count = min_u64(READ_FIELD(context, arguments, JavaVMInitArgs, nOptions), MAX_OPTION_COUNT);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t entry = READ_FIELD(context, arguments, JavaVMInitArgs, options) + i * SIZE_OF(vm, JavaVMOption);
        const uint64_t text = READ_FIELD(context, entry, JavaVMOption, optionString);
        const char *option = peek_c_string(context, text);
        keep_known_fields(context, PART_OPTIONS, "JavaVMOption", entry);
        if (option)
            rewrite_c_string(context, PART_OPTIONS, text, mask_shrunk_option(context->arena, option));
    }
    keep_properties(context);
}
