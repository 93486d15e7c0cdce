#include "model/frame_roles.h"

#include "model/library_owner.h"
#include "util/text.h"

static bool starts_with_any(const char *name, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (starts_with(name, *prefixes))
            return true;
    return false;
}

bool is_jdk_class(const char *name)
{
    static const char *const packages[] = {"java/",
                                           "javax/",
                                           "jdk/",
                                           "sun/",
                                           "com/sun/",
                                           "openj9/",
                                           "org/eclipse/openj9/",
                                           "com/ibm/oti/",
                                           "com/ibm/jit/",
                                           "com/ibm/jvm/",
                                           "com/ibm/gpu/",
                                           "com/ibm/cuda/",
                                           "com/ibm/dataaccess/",
                                           "com/ibm/lang/management/",
                                           "com/ibm/java/lang/",
                                           "com/ibm/tools/attach/",
                                           "com/ibm/crypto/",
                                           "com/ibm/jsse2/",
                                           nullptr};
    static const char *const third_party_packages[] = {"com/sun/jna/", "com/sun/jersey/", "com/sun/faces/", nullptr};
    return starts_with_any(name, packages) && !starts_with_any(name, third_party_packages);
}

bool is_forwarding_class(const char *name)
{
    static const char *const packages[] = {"java/lang/invoke/",
                                           "java/lang/reflect/",
                                           "jdk/internal/reflect/",
                                           "sun/reflect/",
                                           "com/sun/proxy/",
                                           "jdk/proxy",
                                           "openj9/internal/foreign/",
                                           "jdk/internal/foreign/",
                                           "com/sun/jna/",
                                           "com/kenai/jffi/",
                                           "jnr/ffi/",
                                           nullptr};
    return starts_with_any(name, packages) || string_contains(name, "/$Proxy") || string_contains(name, "$jnr$ffi$");
}

const struct j9t_java_frame *find_application_frame(const j9t_java_stack *stack)
{
    FOR_EACH(frame, *stack)
        if (frame->class_name && !is_jdk_class(frame->class_name) && !is_forwarding_class(frame->class_name))
            return frame;
    return nullptr;
}

bool is_in_foreign_call(const j9t_java_stack *stack)
{
    const struct j9t_java_frame *top = stack->count ? stack->items : &(struct j9t_java_frame){};
    return (starts_with(top->class_name, "openj9/internal/foreign/") && string_equals(top->method, "invokeNative")) ||
           ((starts_with(top->class_name, "com/sun/jna/") || starts_with(top->class_name, "com/kenai/jffi/")) &&
            top->mode == J9T_MODE_NATIVE);
}

bool is_forwarding_native_frame(const struct j9t_native_frame *frame)
{
    static const char *const symbols[] = {"ffi_call",     "ffi_raw_call", "ffi_ptrarray_",
                                          "ffi_closure_", "ffiCallWith",  "Java_com_sun_jna_Native_",
                                          nullptr};
    return frame->owner == J9T_OWNER_SYSTEM || is_ffi_library(frame->module) || starts_with_any(frame->symbol, symbols);
}

bool has_foreign_call_dispatcher(const j9t_native_stack *stack)
{
    FOR_EACH(frame, *stack) {
        /* libffi itself has other users, among them the JVM's JNI calls. */
        if (starts_with(frame->symbol, "ffiCallWith") ||
            (is_ffi_library(frame->module) && !starts_with(frame->module, "libffi")))
            return true;
        if (frame->trust == J9T_TRUST_SCAN || (frame->owner == J9T_OWNER_JDK && !is_forwarding_native_frame(frame)))
            break;
    }
    return false;
}
