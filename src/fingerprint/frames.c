#include "fingerprint/frames.h"

#include "model/frame_roles.h"
#include "util/text.h"

#include <string.h>

static const char *format_method(struct normalizer *normalizer, const struct j9t_java_frame *frame)
{
    if (!frame->class_name || !frame->method)
        return nullptr;
    return normalize_name(normalizer, NAME_JAVA,
                          arena_printf(normalizer->arena, "%s.%s", frame->class_name, frame->method));
}

const char *find_native_method(struct normalizer *normalizer, const struct j9t_failure *failure)
{
    if (failure->java_stack.count) {
        const struct j9t_java_frame *top = failure->java_stack.items;
        return top->mode == J9T_MODE_NATIVE ? format_method(normalizer, top) : nullptr;
    }
    if (!string_equals(failure->vm_state_component, "jni"))
        return nullptr;
    const char *symbol = nullptr;
    FOR_EACH(frame, failure->native_stack) {
        if (frame->trust != J9T_TRUST_LOG || starts_with(frame->symbol, "ffi_call") ||
            string_contains(frame->symbol, "BytecodeInterpreter"))
            break;
        symbol = starts_with(frame->symbol, "Java_") ? frame->symbol : symbol;
    }
    return symbol ? normalize_name(normalizer, NAME_JAVA, decode_jni_symbol(normalizer->arena, symbol)) : nullptr;
}

static bool is_java_stack_relevant(const struct j9t_failure *failure)
{
    return !string_equals(failure->vm_state_component, "gc") && !string_equals(failure->vm_state_component, "jit");
}

const char *find_java_method(struct normalizer *normalizer, const struct j9t_failure *failure)
{
    if (!is_java_stack_relevant(failure))
        return nullptr;
    if (is_forwarded_call(failure))
        return find_application_method(normalizer, failure);
    return failure->java_stack.count ? format_method(normalizer, failure->java_stack.items)
                                     : find_native_method(normalizer, failure);
}

const char *find_application_method(struct normalizer *normalizer, const struct j9t_failure *failure)
{
    if (!is_java_stack_relevant(failure))
        return nullptr;
    const struct j9t_java_frame *caller = find_application_frame(&failure->java_stack);
    const char *method = caller ? format_method(normalizer, caller) : nullptr;
    for (const struct j9t_java_frame *frame = failure->java_stack.items; method && frame < caller; frame++)
        if (frame->method && string_contains(frame->class_name, "$Proxy"))
            return arena_printf(normalizer->arena, "%s calling %s", method, frame->method);
    return method;
}

const char *find_recursive_method(struct normalizer *normalizer, const struct j9t_failure *failure)
{
    const char *first_name = nullptr;
    uint32_t remaining_count = 0;
    FOR_EACH(frame, failure->java_stack) {
        remaining_count = remaining_count ?: frame->cycle.length;
        if (!remaining_count)
            continue;
        const char *name = format_method(normalizer, frame);
        if (name && (!first_name || strcmp(name, first_name) < 0))
            first_name = name;
        if (--remaining_count == 0)
            break;
    }
    return first_name ?: find_java_method(normalizer, failure);
}

const struct j9t_native_frame *find_non_system_frame(const struct j9t_failure *failure)
{
    FOR_EACH(frame, failure->native_stack) {
        if (frame->trust == J9T_TRUST_SCAN)
            break;
        if (frame->owner != J9T_OWNER_SYSTEM)
            return frame;
    }
    return nullptr;
}

bool is_forwarded_call(const struct j9t_failure *failure)
{
    if (failure->java_stack.count)
        return is_in_foreign_call(&failure->java_stack);
    const struct j9t_native_frame *frame = find_non_system_frame(failure);
    return frame && is_forwarding_native_frame(frame);
}
