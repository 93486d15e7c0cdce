#include "model/tracepoints.h"
#include "support/suite.h"

START_TEST(default_tracepoints_are_described)
{
    static const char *const cases[][2] = {
        {"j9vm.682", "Start: walking a Java stack"},
        {"j9mm.94", "End: class unloading"},
        {"j9mm.90", "GC: global collection complete"},
        {"j9codertvm(j9jit).96", "Transferring a running loop from the interpreter to compiled code"},
        {"j9mm.61", "An event in the garbage collector"},
        {"j9vm.760", "An event in the VM core"},
        {"application.1", nullptr},
        {"j9vm", nullptr},
    };
    SCOPED(arena_deinit) struct arena arena = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        ck_assert_pstr_eq(describe_tracepoint(cases[i][0], &arena), cases[i][1]);
}
END_TEST

SUITE("tracepoints", default_tracepoints_are_described)
