#include "model/frame_roles.h"
#include "model/library_owner.h"
#include "support/suite.h"
#include "util/macros.h"

struct library_case {
    const char *path, *java_home;
};

static void assert_owners(const struct library_case *cases, size_t count, enum j9t_owner expected)
{
    for (size_t i = 0; i < count; i++)
        ck_assert_msg(get_library_owner(cases[i].path, cases[i].java_home) == expected, "wrong owner of %s",
                      cases[i].path);
}

START_TEST(jdk_libraries_of_every_release_and_platform)
{
    static const struct library_case cases[] = {
        {.path = "j9vm29.dll"},
        {.path = "J9THR29"},
        {.path = "libj9gc_full29.so"},
        {.path = "libj9jit26.so"},
        {.path = "libffi29.so"},
        {.path = "libzip.so"},
        {.path = "libjaas_unix.so"},
        {.path = "libjsoundalsa.so"},
        {.path = "/opt/8u/jre/lib/amd64/libnpt.so"},
        {.path = "/opt/8u/jre/lib/amd64/libfreetype.so.6"},
        {.path = "/usr/lib/jvm/java-17/lib/libnet.so"},
        {.path = "C:\\Program Files\\Semeru\\bin\\nio.dll"},
        {.path = "/Library/Java/x.jdk/Contents/Home/lib/libawt_lwawt.dylib"},
        {"/opt/java/lib/libnew.so", "/opt/java"},
        {"C:\\rt\\bin\\new.dll", "C:\\rt"},
        {"/usr/lib/jvm/java-17/lib/libnet.so", "/etc/alternatives/jre"},
    };
    assert_owners(cases, COUNT_OF(cases), J9T_OWNER_JDK);
}
END_TEST

START_TEST(system_libraries_of_every_platform)
{
    static const struct library_case cases[] = {
        {.path = "/lib64/libc-2.17.so"},           {.path = "C:\\Windows\\SYSTEM32\\NTDLL.dll"},
        {.path = "libsystem_kernel.dylib"},        {.path = "/usr/lib/system/libdispatch.dylib"},
        {.path = "/usr/lib/libpthreads.a"},        {.path = "[vdso]"},
        {.path = "/opt/conda/lib/libstdc++.so.6"}, {.path = "/nix/store/x-glibc/lib/libm.so.6"},
        {.path = "/lib/ld-musl-x86_64.so.1"},      {"C:\\rt\\bin\\msvcr100.dll", "C:\\rt"},
    };
    assert_owners(cases, COUNT_OF(cases), J9T_OWNER_SYSTEM);
}
END_TEST

START_TEST(path_overrides_an_ambiguous_name)
{
    static const struct library_case cases[] = {
        {.path = "/usr/lib/x86_64-linux-gnu/libzip.so.4"},
        {.path = "/usr/lib/libzip.so"},
        {.path = "libzip.so.4"},
        {.path = "/opt/app/libnet.so"},
        {.path = "/opt/app/libsystem_monitor.so"},
        {.path = "/opt/app/libutil.so"},
        {.path = "C:\\Windows\\System32\\atio6axx.dll"},
        {.path = "libcodec.so"},
        {"/opt/app/lib/libnet.so", "/opt/java"},
        {"/opt/javafx/libnew.so", "/opt/java"},
    };
    assert_owners(cases, COUNT_OF(cases), J9T_OWNER_THIRD_PARTY);
}
END_TEST

START_TEST(application_frame_is_below_the_forwarding_frames)
{
    struct j9t_java_frame frames[] = {
        {.class_name = "com/sun/jna/Native", .method = "invokeLong", .mode = J9T_MODE_NATIVE},
        {.class_name = "shop/$Proxy0"},
        {.class_name = "java/lang/String"},
        {.class_name = "com/ibm/ws/Server"},
    };
    j9t_java_stack stack = {frames, COUNT_OF(frames)};
    ck_assert_ptr_eq(find_application_frame(&stack), &frames[3]);
    ck_assert(is_in_foreign_call(&stack));
    stack = (j9t_java_stack){frames + 1, 2};
    ck_assert_ptr_null(find_application_frame(&stack));
    ck_assert(!is_in_foreign_call(&stack));
    ck_assert(is_ffi_library("/tmp/jna8812.tmp") && is_ffi_library("libffi.so.8"));
    ck_assert(!is_ffi_library("libffilter.so") && !is_ffi_library("jnative.dll"));
}
END_TEST

SUITE("library owners", jdk_libraries_of_every_release_and_platform, system_libraries_of_every_platform,
      path_overrides_an_ambiguous_name, application_frame_is_below_the_forwarding_frames)
