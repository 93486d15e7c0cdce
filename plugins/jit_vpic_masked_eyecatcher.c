#include <j9triage/plugin.h>

#include <inttypes.h>

#define URL "https://github.com/eclipse-openj9/openj9/issues/11179"
#define FIXED_IN "0.24.0"
/* A J9Class starts with 0x99669966. Read as an object's header, that loses its low byte. */
#define MASKED_EYECATCHER UINT64_C(0x99669900)
enum { FIX_DATE = 20201208, MAX_VTABLE_SIZE = 1 << 19, STACK_WORDS = 96, HELPER_PUSHES = 5 };

static const struct j9t_register *find_masked_register(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(candidate, failure->registers)
        if (candidate->value == MASKED_EYECATCHER)
            return candidate;
    return nullptr;
}

/* The constant is a general symptom. The inline cache's helpers exist on x86 only, and run with no vmState. */
static bool has_matching_fault(const struct j9t_incident *incident)
{
    const struct j9t_failure *failure = &incident->failure;
    return j9t_is(failure->signal, "SIGSEGV") && failure->fault_address.known &&
           failure->fault_address.value - MASKED_EYECATCHER < MAX_VTABLE_SIZE && find_masked_register(failure) &&
           failure->vm_state.value == 0 && !failure->compiling && j9t_has(failure->module, "j9jit") &&
           (!incident->vm.arch || j9t_has(incident->vm.arch, "x86"));
}

/* An object in the frame whose reference field holds a class is proof. */
static bool describe_holder(struct j9t_context *context, uint64_t object)
{
    const j9t_references references = context->core->object_references(context, object);
    J9T_FOR_EACH(reference, references) {
        const char *name = context->core->class_name(context, reference->value);
        if (!name)
            continue;
        const char *holder = context->core->class_name(context, context->core->object_class(context, object));
        J9T_EVIDENCE(context,
                     "The class %s (0x%" PRIx64
                     ") was used as an object: it is in the reference field %s of the %s at 0x%" PRIx64 ".",
                     name, reference->value, reference->field, holder ?: "object", object);
        return true;
    }
    return false;
}

/* Registers hold unrelated classes. The receiver is among the words that the helper pushed. */
static bool describe_receiver(struct j9t_context *context)
{
    const struct j9t_number sp = context->core->stack_pointer(context);
    for (uint64_t i = 0; sp.known && i < STACK_WORDS; i++)
        if (describe_holder(context, context->core->read_word(context, sp.value + i * 8).value))
            return true;
    J9T_FOR_EACH(candidate, context->incident->failure.registers)
        if (describe_holder(context, candidate->value))
            return true;
    for (uint64_t i = 0; sp.known && i < HELPER_PUSHES; i++) {
        const uint64_t word = context->core->read_word(context, sp.value + i * 8).value;
        const char *name = context->core->class_name(context, word);
        if (name) {
            J9T_EVIDENCE(context,
                         "The class %s (0x%" PRIx64
                         ") is where the helper saves the receiver, so it was used as an object.",
                         name, word);
            return true;
        }
    }
    return false;
}

/* Returns the compiled method's frame, if the stack starts in one. */
static const struct j9t_java_frame *find_compiled_frame(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(frame, failure->java_stack)
        if (frame->mode != J9T_MODE_INLINED)
            return frame->mode == J9T_MODE_COMPILED && frame->class_name && !failure->java_stack_is_stale ? frame
                                                                                                          : nullptr;
    return nullptr;
}

static void describe_call(struct j9t_context *context, const struct j9t_java_frame *compiled)
{
    const char *chain = nullptr;
    for (const struct j9t_java_frame *frame = context->incident->failure.java_stack.items; frame <= compiled; frame++) {
        const char *line = frame->line.known ? J9T_FORMAT(context, " (line %" PRIu64 ")", frame->line.value) : "";
        const char *location = J9T_FORMAT(context, "%s.%s%s", frame->class_name ?: "?", frame->method ?: "?", line);
        chain = chain ? J9T_FORMAT(context, "%s, inlined into %s", chain, location) : location;
    }
    J9T_EVIDENCE(context, "The call is in compiled code of %s.", chain);
}

static void advise(struct j9t_context *context, struct j9t_finding *finding)
{
    const enum j9t_answer is_old = context->host->is_older_than(context, FIXED_IN, FIX_DATE);
    const enum j9t_answer has_cache = context->incident->vm.shared_cache;
    const enum j9t_answer applies = is_old == J9T_NO || has_cache == J9T_NO ? J9T_NO
                                    : is_old == has_cache                   ? is_old
                                                                            : J9T_UNKNOWN;
    finding->upstream = (struct j9t_upstream){URL, FIXED_IN, applies};
    if (applies != J9T_NO) {
        J9T_ADVISE(context,
                   "%s OpenJ9 " FIXED_IN " or later, or run with `-Xshareclasses:none`: stale profile data in "
                   "the shared class cache made the JIT inline the wrong method.",
                   applies == J9T_YES ? "Upgrade to"
                                      : "If this JVM is older and uses a shared class cache, upgrade to");
    } else {
        J9T_EVIDENCE(context, "It is not the known bug, which needs %s.",
                     is_old == J9T_NO ? "a release before " FIXED_IN : "a shared class cache");
        J9T_ADVISE(context,
                   "Look for Unsafe or JNI code that stores into the object. If there is none and `-Xint` stops "
                   "the crash, report it to OpenJ9 as a JIT bug.");
    }
    if (finding->culprit && !strchr(finding->culprit, '\''))
        J9T_ADVISE(context,
                   "To exclude the method from compilation, run with `'-Xjit:exclude={%s*},dontInline={%s*}'`.",
                   finding->culprit, finding->culprit);
}

static void examine(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (!has_matching_fault(context->incident))
        return;
    const struct j9t_java_frame *compiled = find_compiled_frame(failure);
    const char *method = compiled ? J9T_FORMAT(context, "%s.%s", compiled->class_name, compiled->method) : nullptr;
    struct j9t_finding *finding = J9T_REPORT(
        context, J9T_CAUSE, J9T_LIKELY,
        "JIT-compiled code%s%s made a virtual call with a class pointer as the receiver, instead of an object.",
        method ? " of " : "", method ?: "");
    finding->culprit = method;
    J9T_EVIDENCE(context,
                 "Register %s holds 0x99669900, a class's eyecatcher read as an object's header, and the fault address "
                 "is 0x%" PRIx64 " above it.",
                 find_masked_register(failure)->name, failure->fault_address.value - MASKED_EYECATCHER);
    if (compiled)
        describe_call(context, compiled);
    if (context->core && describe_receiver(context) && compiled)
        finding->confidence = J9T_CERTAIN;
    advise(context, finding);
}

static const struct j9t_signature signatures[] = {{
    .id = "jit-vpic-masked-eyecatcher",
    .title = "JIT-compiled code used a class pointer as the receiver of a virtual call",
    .explanation =
        "A SIGSEGV on x86 in a helper of the JIT library, with vmState 0, 0x99669900 in a register and the "
        "fault just above that. The same constant on a compilation thread or another CPU is something else, "
        "and the unmasked 0x99669966 is only a class check. The upstream bug also needs a shared class cache.",
    .url = URL,
    .specificity = J9T_ONE_BUG,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
