#include "model/crash_text.h"
#include "model/derived_fields.h"
#include "model/vm_state.h"
#include "support/suite.h"

static struct j9t_incident parse_incident(const char *arch, const char *text, struct arena *arena)
{
    struct j9t_incident incident = {.vm = {.arch = arch}};
    const crash_values values = parse_crash_text(text, arena);
    apply_crash_values(arena, &values, &incident);
    return incident;
}

START_TEST(register_names_of_each_cpu)
{
    static const struct {
        const char *arch, *text, *first_register;
    } cases[] = {
        {"ppc64le", "R1=0000000000000100 NIP=0000000000002000 LINK=0000000000003000\nDAR=0000000000000020\n", "r1"},
        {"s390x", "gpr15=0000000000000100\npsw=0000000000002000 InaccessibleAddress=0000000000000020\n", "r15"},
        {"aarch64", "R30=0000000000000100 PC=0000000000002000 InaccessibleAddress=0000000000000020", "x30"},
        {"aarch64", "x30(LR)=0000000000000100 PC=0000000000002000 InaccessibleAddress=0000000000000020\n=", "x30"},
    };
    SCOPED(arena_deinit) struct arena arena = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *text = arena_printf(&arena, "Signal_Number=0000000b Signal_Code=00000001\n%s", cases[i].text);
        const struct j9t_failure failure = parse_incident(cases[i].arch, text, &arena).failure;
        ck_assert_uint_eq(failure.pc.value, 0x2000);
        ck_assert_uint_eq(failure.fault_address.value, 0x20);
        ck_assert_str_eq(failure.registers.items[0].name, cases[i].first_register);
    }
}
END_TEST

START_TEST(unknown_is_not_a_method)
{
    SCOPED(arena_deinit) struct arena arena = {};
    ck_assert_ptr_null(parse_incident("x86-64", "\nMethod_being_compiled=<unknown>\n", &arena).failure.compiling);
    ck_assert_str_eq(parse_incident("x86-64", "\nMethod_being_compiled=a/B.c d()V\n", &arena).failure.compiling,
                     "a/B.c d()V");
}
END_TEST

START_TEST(vm_state_numbers_depend_on_the_release)
{
    static const struct {
        uint64_t state;
        const char *release, *expected;
    } cases[] = {
        {0x20008, nullptr, "concurrent marking: clearing the new mark bits"},
        {0x20009, nullptr, "concurrent marking: scanning the remembered set"},
        {0x2000a, nullptr, "concurrent marking: cleaning cards"},
        {0x2001e, nullptr, "concurrent marking: completing"},
        {0x513ff, "0.14.0", "optimization 0x13, globalValuePropagation"},
        {0x513ff, "0.15.1", "optimization 0x13, explicitNewInitialization"},
        {0x513ff, "0.99.0", "optimization 0x13, explicitNewInitialization"},
        {0x513ff, "0.9.0", "optimization 0x13"},
        {0x5ff11, "0.17.0", "code generation phase 0x11"},
        {0x5ff11, "0.18.0", "code generation: expanding instructions"},
    };
    SCOPED(arena_deinit) struct arena arena = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_str_eq(describe_vm_state(cases[i].state, cases[i].release, &arena), cases[i].expected);
}
END_TEST

START_TEST(only_a_trap_raised_while_compiling_is_a_jit_assertion)
{
    static const struct {
        uint64_t state, code;
        enum j9t_failure_kind expected;
    } cases[] = {{0x507ff, 0xfffffffa, J9T_FAILURE_JIT_ASSERTION},
                 {0x507ff, 1, J9T_FAILURE_SIGNAL},
                 {0x40000, 0xfffffffa, J9T_FAILURE_SIGNAL}};
    SCOPED(arena_deinit) struct arena arena = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct j9t_incident incident = {.failure = {.kind = J9T_FAILURE_SIGNAL,
                                                    .signal = "SIGTRAP",
                                                    .signal_code = J9T_KNOWN(cases[i].code),
                                                    .vm_state = J9T_KNOWN(cases[i].state)}};
        incident_derive(&incident, &arena);
        ck_assert_int_eq(incident.failure.kind, cases[i].expected);
    }
}
END_TEST

SUITE("crash text", register_names_of_each_cpu, unknown_is_not_a_method, vm_state_numbers_depend_on_the_release,
      only_a_trap_raised_while_compiling_is_a_jit_assertion)
