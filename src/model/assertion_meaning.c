#include "model/assertion_meaning.h"

#include "util/text.h"

#include <fnmatch.h>
#include <string.h>

static const struct {
    const char *tracepoint_prefixes[4];
    struct jvm_component component;
} components[] = {
    {{"j9mm.", "omrmm.", "j9vgc."}, {"gc", "the garbage collector"}},
    {{"j9vm.", "j9vm(", "omrvm.", "module."}, {"vm", "the VM core"}},
    {{"j9shr."}, {"shared-cache", "the shared class cache"}},
    {{"j9jit.", "j9codertvm"}, {"jit", "the JIT runtime"}},
    {{"j9bcu"}, {"class-loading", "the class file reader"}},
    {{"j9bcverify", "j9vrb."}, {"verifier", "the bytecode verifier"}},
    {{"j9jvmti.", "omrti."}, {"jvmti", "the JVMTI implementation"}},
    {{"j9hshelp"}, {"class-redefinition", "class redefinition"}},
    {{"j9jcl", "j9scar.", "sunvmi"}, {"class-library", "the native methods of the class library"}},
    {{"j9jni"}, {"jni", "the JNI checks"}},
    {{"omrport.", "j9prt."}, {"port", "the port library, which wraps the operating system"}},
    {{"j9thr."}, {"thread", "the thread library"}},
    {{"j9dmp.", "j9trc.", "dg."}, {"diagnostics", "the dump and trace engines"}},
    {{"j9util", "j9vmutil", "omrutil", "map"}, {"utility", "the VM's utility code"}},
    {{"hashtable", "srphashtable", "avl", "pool"}, {"utility", "the VM's containers"}},
};

struct jvm_component get_tracepoint_component(const char *tracepoint)
{
    for (size_t i = 0; i < COUNT_OF(components); i++)
        for (size_t j = 0; j < COUNT_OF(components[i].tracepoint_prefixes) && components[i].tracepoint_prefixes[j]; j++)
            if (starts_with(tracepoint, components[i].tracepoint_prefixes[j]))
                return components[i].component;
    return (struct jvm_component){};
}

struct jvm_component get_assertion_component(const struct j9t_assertion *assertion)
{
    static const char *const shared_cache_files[] = {"CompositeCache", "CacheMap.", "OSCache", "Classpath", "shrinit."};
    if (assertion->tracepoint)
        return get_tracepoint_component(assertion->tracepoint);
    /* Only the collector's macros spell a condition like this. */
    if (string_equals(assertion->condition, "((false))") || string_contains(assertion->condition, "((false && ") ||
        string_contains(assertion->condition, "(true || "))
        return get_tracepoint_component("j9mm.");
    for (size_t i = 0; i < COUNT_OF(shared_cache_files); i++)
        if (starts_with(assertion->file, shared_cache_files[i]))
            return get_tracepoint_component("j9shr.");
    return (struct jvm_component){};
}

const char *describe_assertion_condition(const char *condition)
{
    /* The first match counts. No meaning depends on a negation that the pattern does not include. */
    static const struct {
        const char *pattern, *meaning;
    } conditions[] = {
        {"*fatal out-of-memory*", "the JVM has the memory that it needs to continue"},
        {"*error finding known class*", "a core class of the JDK can be loaded"},
        {"*stack map error*", "the stack map of a method can be computed"},
        {"(0 == (*J9_PUBLIC_FLAGS_VM_ACCESS))", "the thread does not hold VM access"},
        {"((*)->publicFlags & J9_PUBLIC_FLAGS_VM_ACCESS)", "the thread holds VM access, which it needs to use objects"},
        {"*J9_PUBLIC_FLAGS_VM_ACCESS*", "the thread's VM access is in the expected state"},
        {"*JNI_CRITICAL*", "JNI critical regions are entered and left in pairs"},
        {"*xclusive*", "exclusive VM access, which stops all other threads, is in the expected state"},
        {"*!omrthread_monitor_owned_by_self*", "the thread does not own an internal monitor"},
        {"*omrthread_monitor_owned_by_self*", "the thread owns an internal monitor"},
        {"*eyecatcher*", "a pointer refers to a valid structure, identified by its eyecatcher"},
        {"*[cC]ontinuation*", "a virtual thread's continuation is in the expected state"},
        {"*[&|][&|]*[&|][&|]*", nullptr},
        {"*!(*NULL*", nullptr},
        {"*NULL != *", "a pointer is not null"},
        {"* != NULL*", "a pointer is not null"},
        {"*(0 /\\* *", "this code path is never reached"},
    };
    if (!condition)
        return nullptr;
    const char *inner = condition + strspn(condition, "( ");
    inner += starts_with(inner, "false") ? strlen("false") : *inner == '0';
    if (*condition && !inner[strspn(inner, ") ")])
        return "this code path is never reached";
    for (size_t i = 0; i < COUNT_OF(conditions); i++)
        if (fnmatch(conditions[i].pattern, condition, 0) == 0)
            return conditions[i].meaning;
    return nullptr;
}
