#include <j9triage/plugin.h>

static constexpr uint64_t NULL_PAGE_SIZE = 4096;

enum reason : uint8_t {
    REASON_UNKNOWN,
    REASON_AVX512,
    REASON_AVX,
    REASON_TRAP,
    REASON_ZEROS,
    REASON_NOT_CODE,
    REASON_PORTABLE_CODE, /* the pc is in code that runs on every supported CPU */
};

static const struct j9t_instruction *find_current_instruction(const struct j9t_failure *failure)
{
    J9T_FOR_EACH(instruction, failure->fault_code)
        if (instruction->is_current)
            return instruction;
    return nullptr;
}

/* The pc is past the instruction, which has 2, 4 or 6 bytes. */
static enum reason decode_s390x_instruction(struct j9t_context *context)
{
    constexpr uint32_t JUMP_INTO_OWN_OPERAND = 0xa7f40001;
    const struct j9t_failure *failure = &context->incident->failure;
    const struct j9t_number word = context->core->read_word(context, failure->pc.value - sizeof(uint64_t));
    const struct j9t_instruction *current = find_current_instruction(failure);
    if (!word.known)
        return REASON_UNKNOWN;
    if ((uint32_t)word.value == JUMP_INTO_OWN_OPERAND)
        return REASON_TRAP;
    return !(uint16_t)word.value && (!current || current->address == failure->pc.value - 2) ? REASON_ZEROS
                                                                                            : REASON_UNKNOWN;
}

/* Only the bytes at the pc can show a missing CPU feature: a wild jump raises the same signal. */
static enum reason decode_instruction(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const enum j9t_target target = context->core->describe(context, failure->pc.value).target;
    if (target != J9T_TARGET_CODE && !failure->compiled_method)
        return target == J9T_TARGET_OBJECT || target == J9T_TARGET_STACK || failure->module ? REASON_NOT_CODE
                                                                                            : REASON_UNKNOWN;
    const char *arch = context->incident->vm.arch;
    if (j9t_is(arch, "s390x"))
        return decode_s390x_instruction(context);
    const struct j9t_number word = context->core->read_word(context, failure->pc.value);
    if (!word.known)
        return REASON_UNKNOWN;
    if (!j9t_is(arch, "x86-64"))
        return (uint32_t)(j9t_is(arch, "ppc64") ? word.value >> 32 : word.value) ? REASON_UNKNOWN : REASON_ZEROS;
    const uint8_t first = (uint8_t)word.value;
    if ((uint16_t)word.value == 0x0b0f)
        return REASON_TRAP;
    return first == 0x62 ? REASON_AVX512 : first == 0xc4 || first == 0xc5 ? REASON_AVX : REASON_UNKNOWN;
}

static enum reason find_reason(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->pc.known && failure->pc.value < NULL_PAGE_SIZE)
        return REASON_NOT_CODE;
    const enum reason reason = context->core && failure->pc.known ? decode_instruction(context) : REASON_UNKNOWN;
    const bool is_portable = failure->module_owner == J9T_OWNER_SYSTEM ||
                             (!failure->compiled_method && failure->module_owner != J9T_OWNER_THIRD_PARTY &&
                              j9t_is(failure->vm_state_component, "gc"));
    return reason == REASON_UNKNOWN && is_portable ? REASON_PORTABLE_CODE : reason;
}

static const char *describe_location(struct j9t_context *context)
{
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->compiled_method)
        return j9t_is(failure->compiled_method, "unknown")
                   ? "the JIT's code cache"
                   : J9T_FORMAT(context, "the compiled method %s", failure->compiled_method);
    const struct j9t_native_frame *top = failure->native_stack.items;
    if (failure->native_stack.count && j9t_is(top->module, failure->module))
        return j9t_frame_label(context, top);
    return failure->module;
}

static void add_advice(struct j9t_context *context, enum reason reason)
{
    const struct j9t_failure *failure = &context->incident->failure;
    const bool lacks_feature = reason == REASON_AVX512 || reason == REASON_AVX;
    if (failure->module_owner == J9T_OWNER_THIRD_PARTY) {
        if (lacks_feature || reason == REASON_UNKNOWN)
            J9T_ADVISE(context, "Check that %s was built for this CPU.", failure->module);
        J9T_ADVISE(context, "Update %s, or send this report to its maintainer.", failure->module);
        return;
    }
    if (reason == REASON_AVX512 && failure->compiled_method) {
        J9T_ADVISE(context, "Run with `-Xjit:disableAVX512`.");
        if (context->host->is_older_than(context, "0.51.0", 0) == J9T_YES) {
            J9T_ADVISE(context, "Upgrade to OpenJ9 0.51.0 or later, whose JIT checks that the operating system has "
                                "enabled AVX-512.");
            J9T_ADVISE(context, "Until then, set the environment variable `TR_DisableAVX512=1`.");
        }
    }
    if (lacks_feature || (reason == REASON_UNKNOWN && !failure->module))
        J9T_ADVISE(context, "If the shared class cache or a checkpoint was created on another CPU, run "
                            "`java -Xshareclasses:destroyAll`, or run with `-Xnoaot`.");
    if (lacks_feature)
        J9T_ADVISE(context, "In a virtual machine, check that it advertises only features that the host supports.");
    if (reason == REASON_PORTABLE_CODE || reason == REASON_TRAP)
        J9T_ADVISE(context, "Look for an error message before the crash, and at the first caller outside the system's "
                            "libraries.");
    if (!failure->module)
        J9T_ADVISE(context, "Run with `-Xint` to rule out JIT-compiled code.");
    J9T_ADVISE(context, "Try the latest OpenJ9 release. If it also fails, report the crash.");
}

static void examine(struct j9t_context *context)
{
    static const char *const reasons[] = {
        [REASON_UNKNOWN] = "The thread may have jumped to data or reached a deliberate trap, or the CPU may lack the "
                           "instruction.",
        [REASON_AVX512] = "It is an AVX-512 instruction, which this CPU or operating system does not support.",
        [REASON_AVX] = "It is an AVX, AVX2 or BMI instruction, which this CPU or operating system does not support.",
        [REASON_TRAP] = "It is a trap that compilers emit for unreachable code. No CPU feature is missing.",
        [REASON_ZEROS] =
            "Its bytes are zeros: overwritten code, padding or unused memory, or a deliberate trap. No CPU "
            "feature is missing.",
        [REASON_NOT_CODE] = "The address contains no code, so the thread jumped through an invalid pointer.",
        [REASON_PORTABLE_CODE] = "This is probably a deliberate trap after a failed check, or a jump through an "
                                 "invalid pointer, rather than a missing CPU feature.",
    };
    const struct j9t_failure *failure = &context->incident->failure;
    if (failure->kind != J9T_FAILURE_SIGNAL || !j9t_is(failure->signal, "SIGILL"))
        return;
    const enum reason reason = find_reason(context);
    const char *location = describe_location(context);
    struct j9t_finding *finding =
        J9T_REPORT(context, J9T_CAUSE, reason == REASON_TRAP ? J9T_CERTAIN : J9T_LIKELY, "Illegal instruction%s%s. %s",
                   location ? " in " : "", location ?: "", reasons[reason]);
    finding->culprit = j9t_is(failure->compiled_method, "unknown") ? nullptr : failure->compiled_method ?: failure->module;
    J9T_EVIDENCE(context, "The signal is SIGILL.");
    const struct j9t_instruction *current = find_current_instruction(failure);
    if (current && current->text && !j9t_is(current->text, "(unknown)"))
        J9T_EVIDENCE(context, "The instruction is: %s", current->text);
    else if (current && current->bytes)
        J9T_EVIDENCE(context, "The instruction's bytes are %s.", current->bytes);
    add_advice(context, reason);
}

static const struct j9t_signature signatures[] = {{
    .id = "illegal-instruction",
    .title = "Illegal instruction (SIGILL)",
    .explanation = "SIGILL. A missing CPU feature is reported only where a core's bytes at the pc show one, on x86-64.",
    .url = "https://github.com/eclipse-openj9/openj9/issues/19408",
    .specificity = J9T_BY_SIGNAL,
    .examine = examine,
}};

J9T_PLUGIN(signatures);
