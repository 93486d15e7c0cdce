#include <j9triage/plugin.h>

#include <inttypes.h>

#define URL "https://github.com/eclipse-openj9/openj9/issues/17466"
#define FIXED_IN "0.60.0"
enum { FIX_DATE = 20260629, KEEP_IDS_DATE = 20231120, MAX_FAULT_DISTANCE = 32, CONSTANT_POOL_TAGS = 0xf };
static constexpr uint64_t S390X_PAGE_SIZE = 4096;

/* The JVMTI functions that take a jmethodID. */
static const char *const functions[] = {
    "GetMethodDeclaringClass", "GetMethodName",     "GetMethodModifiers",    "GetMaxLocals",    "GetArgumentsSize",
    "GetLineNumberTable",      "GetMethodLocation", "GetLocalVariableTable", "GetBytecodes",    "IsMethodNative",
    "IsMethodSynthetic",       "IsMethodObsolete",  "SetBreakpoint",         "ClearBreakpoint",
};

/* A javacore's stack may still start with the C library's signal trampoline. */
static const struct j9t_native_frame *find_faulting_frame(const struct j9t_failure *failure)
{
    const struct j9t_native_frame *frame = failure->native_stack.items;
    if (failure->native_stack.count > 1 && frame->owner == J9T_OWNER_SYSTEM && !frame->symbol &&
        failure->module_owner != J9T_OWNER_SYSTEM)
        frame++;
    return failure->native_stack.count && j9t_has(frame->module, "j9jvmti") ? frame : nullptr;
}

static const char *find_function_name(const struct j9t_native_frame *frame)
{
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++)
        if (j9t_has(frame->symbol, functions[i]))
            return functions[i];
    return nullptr;
}

/* Linux on s390x reports only the page of a fault. */
static bool is_fault_within(const struct j9t_incident *incident, uint64_t pointer, uint64_t distance)
{
    const uint64_t start = incident->failure.fault_address.value;
    const uint64_t size = j9t_is(incident->vm.arch, "s390x") ? S390X_PAGE_SIZE : 1;
    return pointer + distance - start < size + 2 * distance;
}

static bool is_fault_near(const struct j9t_incident *incident, uint64_t pointer)
{
    /* A non-canonical pointer causes a fault without an address. */
    return incident->failure.fault_address.known ? is_fault_within(incident, pointer, MAX_FAULT_DISTANCE)
                                                 : pointer >> 47 != 0;
}

/* Whether going from the ID to its method, and on to that method's class, ends at the fault. */
static bool leads_to_fault(struct j9t_context *context, uint64_t id)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_number method = context->core->read_field(context, id, "J9JNIMethodID", "method");
    if (!method.known)
        return failure->fault_address.known && id > UINT16_MAX && is_fault_within(context->incident, id, 0);
    const struct j9t_number pool = context->core->read_field(context, method.value, "J9Method", "constantPool");
    if (!pool.known)
        return is_fault_near(context->incident, method.value);
    const uint64_t untagged = pool.value & ~(uint64_t)CONSTANT_POOL_TAGS;
    return !context->core->read_word(context, untagged).known && is_fault_near(context->incident, untagged);
}

struct search {
    const struct j9t_register *stale;
    enum j9t_method_id state;
    bool has_live_id;
};

/* The argument's register may have been reused, so every register is tried. One that the JVM still lists is the best
 * evidence. */
static struct search find_id(struct j9t_context *context)
{
    struct search search = {0};
    J9T_FOR_EACH(candidate, context->incident->failure.registers) {
        const bool may_be_an_id =
            j9t_is(candidate->description, "native memory") || candidate->target == J9T_TARGET_NOTHING;
        if (!may_be_an_id || candidate->value % 8 || candidate->value == 0)
            continue;
        const enum j9t_method_id state = context->core->method_id(context, candidate->value);
        search.has_live_id |= state == J9T_METHOD_ID_LIVE;
        if (state == J9T_METHOD_ID_DANGLING ||
            (!search.stale && state != J9T_METHOD_ID_LIVE && leads_to_fault(context, candidate->value))) {
            search.stale = candidate;
            search.state = state;
        }
    }
    return search;
}

static void describe_id(struct j9t_context *context, const struct search *search)
{
    const struct j9t_number method =
        context->core->read_field(context, search->stale->value, "J9JNIMethodID", "method");
    J9T_EVIDENCE(context, "The ID is 0x%" PRIx64 ", in register %s. %s%s", search->stale->value, search->stale->name,
                 search->state == J9T_METHOD_ID_NOT_LISTED ? "No class loader has it among its IDs. " : "",
                 method.known ? J9T_FORMAT(context, "Its method pointer is 0x%" PRIx64 ", where there is no method.",
                                           method.value)
                              : "Its memory is unreadable.");
}

static void advise(struct j9t_context *context, struct j9t_finding *finding)
{
    const enum j9t_answer applies = context->host->is_older_than(context, FIXED_IN, FIX_DATE);
    finding->upstream = (struct j9t_upstream){URL, FIXED_IN, applies};
    const enum j9t_answer lacks_option = context->host->is_older_than(context, "0.44.0", KEEP_IDS_DATE);
    J9T_ADVISE(
        context,
        "%s with `-XX:+KeepJNIIDs`%s, which makes such a call return an error, at the cost of a little native memory.",
        lacks_option == J9T_YES ? "Upgrade to OpenJ9 0.44.0 or later and run" : "Run",
        lacks_option == J9T_UNKNOWN ? " (OpenJ9 0.44.0 and later)" : "");
    if (applies != J9T_NO)
        J9T_ADVISE(context,
                   "From OpenJ9 " FIXED_IN " on, IDs that come from JVMTI stack traces are kept without that option.");
    J9T_ADVISE(context,
               "In %s, hold a strong reference to the class for as long as its jmethodID is kept. Until then, "
               "`-Xnoclassgc` stops the crash too.",
               finding->culprit ?: "the agent");
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_native_frame *frame = find_faulting_frame(failure);
    const char *function = frame ? find_function_name(frame) : nullptr;
    /* A store that faults is a bad output pointer. */
    if (!function || !j9t_is(failure->signal, "SIGSEGV") || failure->access == J9T_ACCESS_WRITE)
        return;
    const struct search search = context->core ? find_id(context) : (struct search){0};
    if (!search.stale && search.has_live_id)
        return;
    const struct j9t_native_frame *caller = j9t_third_party_frame(failure);
    const enum j9t_confidence confidence =
        search.stale
            ? (search.state == J9T_METHOD_ID_UNKNOWN || !failure->fault_address.known ? J9T_LIKELY : J9T_CERTAIN)
        : frame->symbol_is_inferred ? J9T_POSSIBLE
                                    : J9T_LIKELY;
    struct j9t_finding *finding = J9T_REPORT(
        context, J9T_CAUSE, confidence,
        "%s passed JVMTI's %s a jmethodID that is no longer valid, as happens when its class has been unloaded.",
        caller ? caller->module : "An agent", function);
    finding->culprit = caller ? caller->module : nullptr;
    J9T_EVIDENCE(context, "The fault is in %s%s.", function,
                 frame->symbol_is_inferred ? ", according to the JVMTI function table" : "");
    if (search.stale)
        describe_id(context, &search);
    if (caller)
        J9T_EVIDENCE(context, "It was called from %s.", j9t_frame_label(context, caller));
    advise(context, finding);
}

static const struct j9t_signature signatures[] = {{
    .id = "jvmti-stale-jmethodid",
    .title = "An agent used a jmethodID after its class was unloaded",
    .explanation =
        "A SIGSEGV whose innermost frame is a JVMTI function that takes a jmethodID. With a core, it finds the "
        "stale ID in a register. Such a function deeper in the stack, a fault in the agent itself, a bad "
        "output pointer and an ID that is still live do not match.",
    .url = URL,
    .specificity = J9T_ONE_BUG,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
