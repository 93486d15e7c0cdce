#include "model/dump_event.h"
#include "model/oom_message.h"
#include "model/release.h"
#include "support/suite.h"

START_TEST(oom_messages_are_normalized_to_english)
{
    static const struct {
        const char *text, *expected;
        enum oom_kind kind;
    } cases[] = {
        {"Java heap space\" at 2024/03/04 SECRET", "Java heap space", OOM_HEAP},
        {"Java-Heapspeicher", "Java heap space", OOM_HEAP},
        {"本机内存耗尽", "native memory exhausted", OOM_NATIVE},
        {"スレッドの作成に失敗しました: retVal -1、errno 11", "Failed to create a thread: retVal -1, errno 11",
         OOM_THREAD},
        {"Failed to create a thread: SECRET", "Failed to create a thread", OOM_THREAD},
        {"Unable to allocate 8 bytes", "Unable to allocate 8 bytes", OOM_NATIVE},
        {"Unable to allocate 8 bytes of direct memory", "Unable to allocate 8 bytes of direct memory",
         OOM_DIRECT_BUFFER},
        {"Requested array size exceeds VM limit", "Requested array size exceeds VM limit", OOM_ARRAY_SIZE},
        {"Unable to allocate SECRET", nullptr, OOM_UNKNOWN},
        {"Java heap spaces", nullptr, OOM_UNKNOWN},
        {nullptr, nullptr, OOM_UNKNOWN},
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        ck_assert_pstr_eq(parse_oom_message(&arena, cases[i].text), cases[i].expected);
        ck_assert_int_eq(get_oom_kind(cases[i].expected), cases[i].kind);
    }
}
END_TEST

START_TEST(only_a_known_event_can_be_harmless)
{
    ck_assert_int_eq(get_event_failure_kind("user", nullptr), J9T_FAILURE_NONE);
    ck_assert_int_eq(get_event_failure_kind("throw", "java/io/IOException"), J9T_FAILURE_NONE);
    ck_assert_int_eq(get_event_failure_kind("systhrow", "java/lang/OutOfMemoryError"), J9T_FAILURE_OOM);
    ck_assert_int_eq(get_event_failure_kind("systhrow", nullptr), J9T_FAILURE_UNDETERMINED);
    ck_assert_int_eq(get_event_failure_kind("gp", nullptr), J9T_FAILURE_UNDETERMINED);
    ck_assert_int_eq(get_event_failure_kind(nullptr, nullptr), J9T_FAILURE_UNDETERMINED);
}
END_TEST

START_TEST(a_milestone_is_not_a_release)
{
    SCOPED(arena_deinit) struct arena arena = {0};
    ck_assert_pstr_eq(parse_release(&arena, "openj9-0.24.0"), "0.24.0");
    ck_assert_pstr_eq(parse_release(&arena, "21.0.12+7-openj9-0.60.0"), "0.60.0");
    ck_assert_pstr_eq(parse_release(&arena, "(build v0.27.0-release-1851b0074,"), "0.27.0");
    ck_assert_ptr_null(parse_release(&arena, "openj9-0.24.0-m1"));
    ck_assert_ptr_null(parse_release(&arena, "openj9-0.12.0-rc2"));
    ck_assert_ptr_null(parse_release(&arena, "master-0.1a2b3c"));
    ck_assert_ptr_null(parse_release(&arena, "openj9-0."));
}
END_TEST

START_TEST(version_lines_of_every_vendor_are_parsed)
{
    static const struct {
        const char *line, *release, *os, *arch;
        uint64_t java_version, build_date;
    } cases[] = {
        {"Eclipse OpenJ9 VM 21.0.7.0 (build openj9-0.51.0, JRE 21 Mac OS X aarch64-64-Bit 20250415_458 (JIT", "0.51.0",
         "macOS", "aarch64", 21, 20250415},
        {"IBM J9 VM (build 2.9, JRE 1.8.0 z/OS s390-31-Bit 20250328_91206", nullptr, "z/OS", nullptr, 8, 20250328},
        {"IBM J9 VM (build 2.4, JRE 1.6.0 IBM J9 2.4 AIX ppc64-64 jvmap6460sr9-20110624_85526", nullptr, "AIX", "ppc64",
         6, 20110624},
        {"JRE 11 Windows Server 2012 amd64-64 (build 11.0.6+10)", nullptr, "Windows", "x86-64", 11, 0},
    };
    SCOPED(arena_deinit) struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct j9t_vm vm = {0};
        parse_version_line(&arena, cases[i].line, &vm);
        ck_assert_pstr_eq(vm.release, cases[i].release);
        ck_assert_pstr_eq(vm.os, cases[i].os);
        ck_assert_pstr_eq(vm.arch, cases[i].arch);
        ck_assert_uint_eq(vm.java_version.value, cases[i].java_version);
        ck_assert_uint_eq(vm.build_date.value, cases[i].build_date);
    }
}
END_TEST

SUITE("jvm_facts", oom_messages_are_normalized_to_english, only_a_known_event_can_be_harmless,
      a_milestone_is_not_a_release, version_lines_of_every_vendor_are_parsed)
