/* A rule that passes validation must be safe to evaluate. */
#include "signatures/rules/rule.h"
#include "signatures/rules/validate.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct j9t_native_frame frames[] = {{.module = "libc.so.6"}, {.module = "libcodec-1.so", .symbol = "decode_frame"}};
    struct j9t_register registers[] = {{.name = "rcx", .value = 0x99669900}};
    const struct j9t_incident incident = {
        .vm = {.release = "0.51.0"},
        .failure = {.kind = J9T_FAILURE_SIGNAL,
                    .signal = "SIGSEGV",
                    .signal_code = J9T_KNOWN(0xfffffffa),
                    .fault_address = J9T_KNOWN(8),
                    .module = "libcodec-1.so",
                    .compiling = "a/B.it's`\xff\n()V",
                    .registers = {registers, COUNT_OF(registers)},
                    .native_stack = {frames, COUNT_OF(frames)}},
    };
    SCOPED(regex_matcher_deinit) struct regex_matcher matcher = {};
    struct error error;
    json_t *file = json_read_bytes((const char *)bytes, size, &error);
    const json_t *rules = file && validate_rules(file, &error) ? json_object_get(file, "rules") : nullptr;
    for (size_t i = 0; i < json_array_size(rules); i++) {
        SCOPED(arena_deinit) struct arena arena = {0};
        struct signature_context state = create_signature_context(&incident, nullptr, &arena);
        if (!get_rule_signature(json_array_get(rules, i)).id)
            abort();
        evaluate_rule(json_array_get(rules, i), &state, &matcher, &arena);
    }
    json_decref(file);
    return 0;
}
